#include "cluster/capacity.h"

#include <inttypes.h>

#include "base/text.h"
#include "cluster/catalog.h"

static void add_to(json_t *object, const char *key, int64_t amount) {
    json_object_set_new(object, key, json_integer(json_integer_value(json_object_get(object, key)) + amount));
}

/* False if no quota is known to cover the group. */
static bool add_quotas(json_t *needs, const json_t *catalog, const json_t *group) {
    const char *type = json_text_at(group, "instanceType"), *key;
    bool counted = false;
    json_t *quota;
    json_object_foreach (json_at(catalog, "quotas"), key, quota) {
        const char *unit = json_text_or(quota, "unit", "vCPUs"), *name = json_text_or(quota, "onDemand", key);
        int64_t each = text_equal(unit, "GPUs") ? json_int_or(group, "gpuCount", 0) : catalog_vcpus(catalog, type);
        if (!each || !catalog_matches(json_at(quota, "types"), type))
            continue;
        name = json_true_at(group, "spot") ? json_text_or(quota, "spot", name) : name;
        if (!json_find(needs, "name", name))
            json_array_append_new(needs, json_pack("{s:s, s:s}", "name", name, "unit", unit));
        add_to(json_find(needs, "name", name), "needed", each * json_int_or(group, "max", 0));
        counted = true;
    }
    return counted;
}

json_t *capacity_of(const ClusterFile *file) {
    json_t *capacity = json_pack("{s:{}, s:[], s:[]}", "gpus", "quotas", "uncounted");
    JSON_EACH (group, file->groups) {
        if (json_at(group, "gpu"))
            add_to(json_at(capacity, "gpus"), json_text_at(group, "gpu"),
                   json_int_or(group, "gpuCount", 0) * json_int_or(group, "max", 0));
        if (!add_quotas(json_at(capacity, "quotas"), file->catalog, group) || json_at(group, "unknownGpus"))
            json_array_append(json_at(capacity, "uncounted"), json_at(group, "name"));
    }
    return capacity;
}

static void describe_group(GString *text, const json_t *group) {
    g_string_append_printf(text, "  %s: %d to %d x %s%s", json_text_at(group, "name"),
                           (int)json_int_or(group, "min", 0), (int)json_int_or(group, "max", 0),
                           json_text_at(group, "instanceType"), json_true_at(group, "spot") ? " (spot)" : "");
    if (json_at(group, "gpu"))
        g_string_append_printf(text, ", each with %d x %s", (int)json_int_or(group, "gpuCount", 0),
                               json_text_at(group, "gpu"));
    g_string_append_c(text, '\n');
}

char *capacity_describe(const ClusterFile *file, const json_t *capacity) {
    GString *text = g_string_new("Node groups:\n");
    JSON_EACH (group, file->groups)
        describe_group(text, group);

    g_autoptr(GString) models = g_string_new(NULL);
    const char *model;
    json_t *count;
    json_object_foreach (json_at(capacity, "gpus"), model, count)
        g_string_append_printf(models, "%s%d x %s", models->len ? ", " : "", (int)json_integer_value(count), model);
    g_string_append_printf(text, "The most GPUs that it can run: %s\n",
                           models->len                                       ? models->str
                           : json_array_size(json_at(capacity, "uncounted")) ? "none that mlt knows"
                                                                             : "none");

    g_string_append_printf(text, "The quota that it then needs in %s (%s):\n", file->region,
                           json_text_at(file->catalog, "quotaPage"));
    JSON_EACH (quota, json_at(capacity, "quotas"))
        g_string_append_printf(text, "  %5" PRId64 " %-5s  %s\n", json_int_or(quota, "needed", 0),
                               json_text_at(quota, "unit"), json_text_at(quota, "name"));
    JSON_EACH (name, json_at(capacity, "uncounted"))
        g_string_append_printf(text, "These figures lack some of the group %s, whose machine mlt does not know.\n",
                               json_string_value(name));
    return g_string_free(text, false);
}
