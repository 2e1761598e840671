#include "spec/schema.h"

#include "base/embedded.h"
#include "base/text.h"

const json_t *schema_of_job(void) {
    static json_t *schema;
    if (schema)
        return schema;
    g_autoptr(json_t) crd = embedded_document("deploy/crd.yaml");
    schema = json_incref(json_at(json_array_get(json_at(crd, "spec.versions"), 0), "schema.openAPIV3Schema"));

    /* A CRD may say next to nothing about metadata, so what the API server would check is added here. */
    json_t *name = json_at(schema, "properties.spec.properties.serviceAccountName");
    json_t *metadata = json_at(schema, "properties.metadata");
    json_object_update_missing(json_at(metadata, "properties.name"), name);
    json_object_update_new(json_at(metadata, "properties"),
                           json_pack("{s:O, s:{s:s, s:{s:s}}, s:{s:s, s:{s:s}}}", "namespace", name, "labels", "type",
                                     "object", "additionalProperties", "type", "string", "annotations", "type",
                                     "object", "additionalProperties", "type", "string"));
    json_put(metadata, "required", json_pack("[s]", "name"));
    json_array_append_new(json_at(schema, "required"), json_string("metadata"));
    return schema;
}

const json_t *schema_of_member(const json_t *schema, const char *key) {
    const json_t *member = json_object_get(json_at(schema, "properties"), key);
    return member ? member : json_at(schema, "additionalProperties");
}

/* What a value of this type is called, if `value` is not one. */
static const char *unmet_type(const char *type, const json_t *value) {
    const struct {
        const char *type, *name;
        bool met;
    } types[] = {
        {"object", "a mapping (key: value)", json_is_object(value)},
        {"array", "a list, such as [a, b]", json_is_array(value)},
        {"string", "text", json_is_string(value)},
        {"integer", "a whole number", json_is_integer(value)},
        {"number", "a number", json_is_number(value)},
        {"boolean", "true or false", json_is_boolean(value)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (text_equal(type, types[i].type) && !types[i].met)
            return types[i].name;
    return NULL;
}

static void check_size(const json_t *schema, const char *kind, const char *unit, int64_t size, const char *const *path,
                       Problems *problems) {
    g_autofree char *least = g_strconcat("min", kind, NULL), *most = g_strconcat("max", kind, NULL);
    if (size < json_int_or(schema, least, 0))
        problem_add(problems, path, "cannot be empty");
    if (size > json_int_or(schema, most, size))
        problem_add(problems, path, "has %d %s; the limit is %d", (int)size, unit, (int)json_int_or(schema, most, 0));
}

static void check_string(const json_t *schema, const char *text, const char *const *path, Problems *problems) {
    check_size(schema, "Length", "characters", g_utf8_strlen(text, -1), path, problems);
    const char *pattern = json_text_at(schema, "pattern");
    if (pattern && !text_matches(text, pattern))
        problem_add(problems, path, "\"%.80s\" is not %s", text, json_text_or(schema, "title", pattern));
    g_auto(GStrv) choices = json_to_strv(json_at(schema, "enum"));
    if (*choices && text_index(text, (const char *const *)choices) < 0) {
        g_autofree char *hint = text_suggest(text, (const char *const *)choices);
        problem_add(problems, path, "unknown value \"%.80s\"; %s", text, hint);
    }
}

static void check_number(const json_t *schema, double number, const char *const *path, Problems *problems) {
    const json_t *minimum = json_at(schema, "minimum"), *maximum = json_at(schema, "maximum");
    bool exclusive = json_true_at(schema, "exclusiveMinimum");
    if (minimum && (exclusive ? number <= json_number_value(minimum) : number < json_number_value(minimum)))
        problem_add(problems, path, "must be %s %.15g", exclusive ? "more than" : "at least",
                    json_number_value(minimum));
    if (maximum && number > json_number_value(maximum))
        problem_add(problems, path, "must be at most %.15g", json_number_value(maximum));
}

static void check_object(const json_t *schema, const json_t *object, const char *const *path, Problems *problems) {
    check_size(schema, "Properties", "entries", (int64_t)json_object_size(object), path, problems);
    g_auto(GStrv) known = json_to_strv(json_at(schema, "properties"));
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)object, key, member) {
        g_auto(GStrv) member_path = field_path(path, key);
        const json_t *member_schema = schema_of_member(schema, key);
        if (member_schema) {
            schema_check(member_schema, member, (const char *const *)member_path, problems);
        } else if (*known && problems->len < PROBLEMS_MAX) {
            const char *nearest = text_nearest(key, (const char *const *)known);
            g_autofree char *all = g_strjoinv(", ", known);
            g_autofree char *hint = nearest ? g_strdup_printf("; did you mean \"%s\"?", nearest) : g_strdup(".");
            problem_add(problems, (const char *const *)member_path, "unknown name%s Valid here: %s", hint, all);
        }
    }
    JSON_EACH (required, json_at(schema, "required")) {
        g_auto(GStrv) required_path = field_path(path, json_string_value(required));
        if (!json_object_get(object, json_string_value(required)))
            problem_add(problems, (const char *const *)required_path, "is required");
    }
}

void schema_check(const json_t *schema, const json_t *value, const char *const *path, Problems *problems) {
    const char *wanted = unmet_type(json_text_at(schema, "type"), value);
    if (wanted) {
        g_autofree char *given = json_to_text(value);
        problem_add(problems, path, "must be %s, not %.80s", wanted, given);
    } else if (json_is_string(value)) {
        check_string(schema, json_string_value(value), path, problems);
    } else if (json_is_number(value)) {
        check_number(schema, json_number_value(value), path, problems);
    } else if (json_is_object(value)) {
        check_object(schema, value, path, problems);
    } else if (json_is_array(value)) {
        check_size(schema, "Items", "items", (int64_t)json_array_size(value), path, problems);
        for (size_t i = 0; i < json_array_size(value); i++) {
            g_auto(GStrv) child = item_path(path, i);
            schema_check(json_at(schema, "items"), json_array_get(value, i), (const char *const *)child, problems);
        }
    }
}
