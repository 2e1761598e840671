#include "cluster/changes.h"

#include "base/text.h"

enum { LONGEST_VALUE = 70 };

static const char *action_of(const json_t *change) {
    const json_t *actions = json_at(change, "actions");
    if (json_array_size(actions) > 1)
        return "replace";
    const char *action = json_string_value(json_array_get(actions, 0));
    return text_index(action, WORDS("create", "update", "delete")) >= 0 ? action
           : json_at(change, "importing")                               ? "update"
                                                                        : NULL;
}

static char *value_text(const json_t *value) {
    g_autofree char *text = value && !json_is_null(value) ? json_to_text(value) : g_strdup("none");
    return text_printable(text, LONGEST_VALUE);
}

/* An attribute before and after, and the same part of the trees that mark what is unknown and what is secret. */
typedef struct {
    const json_t *before, *after, *unknown, *secret;
} Difference;

static Difference member_of(Difference at, const char *key) {
    return (Difference){json_object_get(at.before, key), json_object_get(at.after, key),
                        json_object_get(at.unknown, key), json_object_get(at.secret, key)};
}

static Difference item_of(Difference at, size_t index) {
    return (Difference){json_array_get(at.before, index), json_array_get(at.after, index),
                        json_array_get(at.unknown, index), json_array_get(at.secret, index)};
}

static void add_details(json_t *details, const char *path, Difference at) {
    if (json_equal(at.before, at.after) || json_is_true(at.secret) || text_equal(path, "tags_all"))
        return;
    /* Nested blocks are lists of objects, mostly of one. */
    if (json_array_size(at.before) && json_array_size(at.before) == json_array_size(at.after)) {
        for (size_t i = 0; i < json_array_size(at.before); i++)
            add_details(details, path, item_of(at, i));
    } else if (json_is_object(at.before) && json_is_object(at.after)) {
        g_autoptr(json_t) both = json_copy((json_t *)at.before);
        json_object_update(both, (json_t *)at.after);
        g_auto(GStrv) keys = json_to_strv(both);
        for (GStrv key = keys; *key; key++) {
            g_autofree char *below = g_strconcat(path, *path ? "." : "", *key, NULL);
            add_details(details, below, member_of(at, *key));
        }
    } else {
        g_autofree char *before = value_text(at.before), *after = value_text(at.after);
        json_array_append_new(
            details, json_format("%s: %s -> %s", path, before, json_is_true(at.unknown) ? "(not known yet)" : after));
    }
}

static json_t *details_of(const json_t *resource, const char *action) {
    const json_t *change = json_at(resource, "change");
    Difference whole = {json_at(change, "before"), json_at(change, "after"), json_at(change, "after_unknown"),
                        json_at(change, "after_sensitive")};
    json_t *details = json_array();
    if (json_at(change, "importing"))
        json_array_append_new(details, json_string("taken over from an interrupted run"));
    if (text_equal(action, "update"))
        add_details(details, "", whole);
    JSON_EACH (path, json_at(change, "replace_paths")) {
        const char *attribute = json_string_value(json_array_get(path, 0));
        add_details(details, attribute, member_of(whole, attribute));
    }
    if (text_equal(json_text_at(resource, "action_reason"), "replace_because_tainted"))
        json_array_append_new(details, json_string("its creation was cut short"));
    return details;
}

json_t *changes_of(const json_t *plan) {
    json_t *changes = json_array();
    JSON_EACH (resource, json_at(plan, "resource_changes")) {
        const char *action = action_of(json_at(resource, "change")), *type = json_text_at(resource, "type");
        /* That type exists only in the state. */
        if (action && !text_equal(type, "terraform_data"))
            json_array_append_new(changes,
                                  json_pack("{s:O, s:s, s:s, s:o}", "address", json_at(resource, "address"), "type",
                                            type, "action", action, "details", details_of(resource, action)));
    }
    return changes;
}

char *changes_describe(const json_t *changes) {
    const char *const *actions = WORDS("create", "update", "replace", "delete");
    int counts[4] = {0};
    bool ends_nodes = false;
    GString *text = g_string_new(NULL);
    JSON_EACH (change, (json_t *)changes) {
        const char *action = json_text_at(change, "action"), *type = json_text_at(change, "type");
        counts[text_index(action, actions)]++;
        ends_nodes |= text_matches(type, "_(cluster|node_group|node_pool)$") && text_matches(action, "replace|delete");
        ends_nodes |= text_equal(type, "aws_launch_template") && text_equal(action, "update");
        g_string_append_printf(text, "  %-8s%s\n", action, json_text_at(change, "address"));
        JSON_EACH (detail, json_at(change, "details"))
            g_string_append_printf(text, "            %s\n", json_string_value(detail));
    }
    if (text->len)
        g_string_append_printf(text, "%d to create, %d to update, %d to replace, %d to delete.\n", counts[0], counts[1],
                               counts[2], counts[3]);
    else
        g_string_append(text, "No changes to the cloud's resources.\n");
    if (ends_nodes)
        g_string_append(text, "This ends nodes, with the jobs that run there and what is on their own disks.\n");
    return g_string_free(text, false);
}

bool changes_are_none(const json_t *plan) {
    JSON_EACH (resource, json_at(plan, "resource_changes"))
        if (!json_has_text(json_at(resource, "change.actions"), "no-op") || json_at(resource, "change.importing"))
            return false;
    const char *name;
    json_t *output;
    json_object_foreach (json_at(plan, "output_changes"), name, output)
        if (action_of(output))
            return false;
    return true;
}
