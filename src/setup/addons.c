#include "setup/addons.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/yaml.h"
#include "spec/schema.h"

static json_t *definitions(void) {
    static json_t *all;
    if (!all)
        all = embedded_document("deploy/addons.yaml");
    return all;
}

const json_t *addon_definition(const char *name) {
    return json_object_get(definitions(), name);
}

bool addon_is_store(const char *name) {
    return json_find(json_at(addon_definition(name), "objects"), "kind", "Keys") != NULL;
}

static bool check(const char *name, const json_t *settings, bool whole, GError **error) {
    const json_t *definition = addon_definition(name);
    g_autoptr(json_t) schema = json_pack("{s:O, s:O*}", "properties", json_at(definition, "settings"), "required",
                                         whole ? json_at(definition, "required") : NULL);
    g_autoptr(Problems) problems = problems_new();
    schema_check(schema, settings, WORDS(name), problems);
    if (json_object_size(settings) && !json_object_size(json_at(definition, "settings")))
        problem_add(problems, WORDS(name), "takes no settings");
    g_autofree char *problem = problems->len ? problem_describe(problems->pdata[0]) : NULL;
    return !problem || FAIL(error, ERROR_INPUT, "%s", problem);
}

json_t *addon_parse(const char *text, char **name, GError **error) {
    *name = g_strndup(text, strcspn(text, ":"));
    const json_t *definition = addon_definition(*name);
    if (!definition) {
        g_auto(GStrv) names = json_to_strv(definitions());
        g_autofree char *hint = text_suggest(*name, (const char *const *)names);
        FAIL(error, ERROR_INPUT, "unknown add-on \"%s\"; %s", *name, hint);
        return NULL;
    }
    g_autoptr(json_t) settings = json_object();
    g_auto(GStrv) pairs = g_strsplit(text + strlen(*name) + (strchr(text, ':') != NULL), ",", 0);
    for (GStrv pair = pairs; *pair; pair++) {
        char *equals = strchr(*pair, '=');
        if (!equals || !g_utf8_validate(*pair, -1, NULL)) {
            FAIL(error, ERROR_INPUT, "%s: \"%s\" is not key=value", *name, *pair);
            return NULL;
        }
        *equals = '\0';
        const char *type = json_text_at(json_object_get(json_at(definition, "settings"), g_strstrip(*pair)), "type");
        YamlNode value = {.kind = YAML_SCALAR, .text = g_strstrip(equals + 1), .plain = true};
        json_object_set_new(settings, *pair,
                            yaml_to_json(&value, text_equal(type, "string") ? YAML_AS_TEXT : YAML_AS_KUBECTL));
    }
    return check(*name, settings, false, error) ? g_steal_pointer(&settings) : NULL;
}

static bool check_engine(const json_t *settings, GError **error) {
    const char *engine = json_text_or(settings, "engine", "hostpath"), *key;
    json_t *schema;
    json_object_foreach (json_at(addon_definition("openebs"), "settings"), key, schema)
        if (json_at(settings, key) && json_at(schema, "engines") && !json_has_text(json_at(schema, "engines"), engine))
            return FAIL(error, ERROR_INPUT, "openebs.%s: does not apply to the %s engine", key, engine);
    if (text_equal(json_text_at(settings, "fsType"), "zfs") && !text_equal(engine, "zfs"))
        return FAIL(error, ERROR_INPUT, "openebs.fsType: zfs needs engine=zfs");
    return json_at(settings, "pool") || text_index(engine, WORDS("lvm", "zfs")) < 0 ||
           FAIL(error, ERROR_INPUT, "openebs.pool: is required; name the %s that the nodes have",
                text_equal(engine, "lvm") ? "volume group" : "ZFS pool");
}

static bool check_store(const char *name, const json_t *in_force, const json_t *settings, GError **error) {
    const char *key;
    json_t *schema;
    json_object_foreach (in_force ? json_at(addon_definition(name), "settings") : NULL, key, schema)
        if (json_true_at(schema, "fixed") && json_at(settings, key) &&
            !json_equal(json_at(settings, key), json_at(in_force, key)))
            return FAIL(error, ERROR_INPUT, "%s.%s: cannot change, because the server's data would stay behind", name,
                        key);
    if (!json_at(settings, "node") != !json_at(settings, "path"))
        return FAIL(error, ERROR_INPUT, "%s: node and path go together, for a folder on that node's disk", name);
    return !json_at(settings, "node") || !(json_at(settings, "storageClass") || json_at(settings, "tenant")) ||
           FAIL(error, ERROR_INPUT, "%s: node goes with neither storageClass nor tenant", name);
}

json_t *addon_merge(const char *name, const json_t *in_force, const json_t *given, GError **error) {
    g_autoptr(json_t) settings = in_force ? json_deep_copy(in_force) : json_object();
    json_object_update(settings, (json_t *)given);
    bool ok = check(name, settings, true, error) && (!text_equal(name, "openebs") || check_engine(settings, error)) &&
              (!addon_is_store(name) || check_store(name, in_force, settings, error));
    return ok ? g_steal_pointer(&settings) : NULL;
}

static void default_to(json_t *values, const char *key, json_t *value) {
    if (json_is_null(json_at(values, key)))
        json_object_set(values, key, value);
    json_decref(value);
}

static json_t *as_yaml(json_t *value) {
    g_autoptr(json_t) owned = value;
    g_autofree char *text = yaml_from_json(owned);
    return json_string(text);
}

static void derive_for_openebs(json_t *values) {
    const char *engine = json_text_at(values, "engine");
    json_put(values, engine, json_true());
    default_to(values, "fsType", json_string(text_equal(engine, "zfs") ? "zfs" : "ext4"));
    json_put(values, "isDefault", json_true_at(values, "default") ? json_string("true") : json_null());
    json_put(values, "replicasText", json_format("%d", (int)json_int_or(values, "replicas", 3)));
    json_put(values, "hostpathConfig",
             as_yaml(json_pack("[{s:s, s:s}, {s:s, s:s}]", "name", "StorageType", "value", "hostpath", "name",
                               "BasePath", "value", json_text_or(values, "path", "/var/openebs/local"))));
}

json_t *addon_values(const char *name, const json_t *settings, const json_t *versions) {
    json_t *values = json_object(), *schema;
    const char *key;
    json_object_foreach (json_at(addon_definition(name), "settings"), key, schema)
        json_object_set_new(values, key, json_pack("O?", json_at(schema, "default")));
    json_object_update(values, (json_t *)settings);
    if (text_equal(name, "openebs"))
        derive_for_openebs(values);
    if (text_equal(name, "nvidia"))
        json_put(values, "timeSlicing",
                 as_yaml(json_pack("{s:s, s:{s:{s:[{s:s, s:O}]}}}", "version", "v1", "sharing", "timeSlicing",
                                   "resources", "name", "nvidia.com/gpu", "replicas", json_at(values, "timeSlices"))));
    if (addon_is_store(name)) {
        json_put(values, "server", json_string(name));
        json_put(values, "single", json_boolean(!json_at(settings, "tenant")));
        default_to(values, "image", json_incref(json_at(json_at(versions, "images"), name)));
        default_to(values, "storageClass", json_at(settings, "node") ? json_format("mlt-%s-local", name) : NULL);
    }
    return values;
}
