#include "spec/merge.h"

#include "base/text.h"

/* The patchMergeKey tags of k8s.io/api/core/v1. */
static const char *merge_key(const char *list) {
    static const char *const KEYS[][2] = {
        {"containers", "name"},     {"initContainers", "name"},    {"env", "name"},
        {"volumes", "name"},        {"imagePullSecrets", "name"},  {"schedulingGates", "name"},
        {"resourceClaims", "name"}, {"volumeMounts", "mountPath"}, {"volumeDevices", "devicePath"},
        {"ports", "containerPort"}, {"hostAliases", "ip"},         {"topologySpreadConstraints", "topologyKey"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++)
        if (text_equal(list, KEYS[i][0]))
            return KEYS[i][1];
    return NULL;
}

static bool has_directive(const json_t *patch, const char *directive) {
    return text_equal(json_text_at(patch, "$patch"), directive);
}

static void merge_list(json_t *target, const json_t *patch, const char *list, const char *key) {
    if (json_find(patch, "$patch", "replace"))
        json_array_clear(target);
    JSON_EACH (item, (json_t *)patch) {
        size_t index = 0;
        while (index < json_array_size(target) &&
               !json_equal(json_at(json_array_get(target, index), key), json_at(item, key)))
            index++;
        /* A volume has one source, so a new one replaces the old. */
        if (has_directive(item, "delete") || text_equal(list, "volumes")) {
            json_array_remove(target, index);
            index = json_array_size(target);
        }
        if (has_directive(item, "delete") || (has_directive(item, "replace") && !json_at(item, key)))
            continue;
        if (index == json_array_size(target))
            json_array_append_new(target, json_object());
        merge_pod(json_array_get(target, index), item);
    }
}

void merge_pod(json_t *target, const json_t *patch) {
    if (has_directive(patch, "replace"))
        json_object_clear(target);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)patch, name, value) {
        bool keyed = json_is_array(value) && merge_key(name);
        if (json_is_null(value) || has_directive(value, "delete") || text_equal(name, "$patch")) {
            json_object_del(target, name);
        } else if (json_is_object(value) || keyed) {
            const json_t *old = json_object_get(target, name);
            if (!old || json_typeof(old) != json_typeof(value))
                json_object_set_new(target, name, keyed ? json_array() : json_object());
            if (keyed)
                merge_list(json_object_get(target, name), value, name, merge_key(name));
            else
                merge_pod(json_object_get(target, name), value);
        } else {
            json_object_set_new(target, name, json_deep_copy(value));
        }
    }
}
