#include "cluster/state.h"

#include "base/text.h"

static const json_t *find_resource(const json_t *resources, const char *mode, const char *type) {
    JSON_EACH (resource, (json_t *)resources)
        if (text_equal(json_text_at(resource, "mode"), mode) && text_equal(json_text_at(resource, "type"), type) &&
            (json_at(resource, "values") || json_array_size(json_at(resource, "instances"))))
            return resource;
    return NULL;
}

static const json_t *attributes_of(const json_t *resource) {
    return json_at(json_array_get(json_at(resource, "instances"), 0), "attributes");
}

const json_t *state_resource(const json_t *state, const char *type) {
    return attributes_of(find_resource(json_at(state, "resources"), "managed", type));
}

json_t *state_output(const json_t *state, const char *name) {
    return json_at(json_object_get(json_at(state, "outputs"), name), "value");
}

json_t *state_addresses(const json_t *state) {
    json_t *addresses = json_array();
    JSON_EACH (resource, json_at(state, "resources")) {
        const char *type = json_text_at(resource, "type");
        if (text_equal(json_text_at(resource, "mode"), "managed") && !text_equal(type, "terraform_data") &&
            attributes_of(resource))
            json_array_append_new(addresses, json_format("%s.%s", type, json_text_at(resource, "name")));
    }
    return addresses;
}

bool state_has_history(const json_t *state) {
    /* Some backends store an empty first state as they are set up. */
    return json_array_size(json_at(state, "resources")) || json_int_or(state, "serial", 0) > 1;
}

bool state_adopt(const json_t *state, ClusterFile *file, GError **error) {
    const json_t *identity =
        json_at(attributes_of(json_find(json_at(state, "resources"), "name", "identity")), "input.value");
    g_autoptr(json_t) addresses = state_addresses(state);
    if (!identity)
        return !json_array_size(addresses) || FAIL(error, ERROR_INPUT, "it holds resources that mlt did not make");
    for (const char *const *key = WORDS("name", "region", "project"); *key; key++)
        if (!text_equal(json_text_at(identity, *key), json_text_at(file->variables, *key)))
            return FAIL(error, ERROR_INPUT, "it is of a cluster whose %s is %s, not %s", *key,
                        json_text_or(identity, *key, "none"), json_text_or(file->variables, *key, "none"));
    json_put(file->variables, "account", json_incref(json_at(identity, "account")));
    /* A newer mlt has a newer default, which must not upgrade a cluster unasked. */
    if (!json_at(file->spec, "version"))
        json_put(file->variables, "kubernetes_version",
                 json_incref(json_at(state_resource(state, file->cloud->cluster_type), "version")));
    return true;
}

bool state_misses_cluster(const json_t *plan, const Cloud *cloud) {
    const json_t *resources = json_at(plan, "prior_state.values.root_module.resources");
    return find_resource(resources, "data", cloud->cluster_type) &&
           !find_resource(resources, "managed", cloud->cluster_type);
}
