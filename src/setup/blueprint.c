#include "setup/blueprint.h"

#include "base/digest.h"
#include "base/embedded.h"
#include "base/text.h"
#include "operator/names.h"
#include "setup/addons.h"
#include "spec/place.h"
#include "spec/template.h"

#define DEFAULT_IMAGE "mlt.test/mlt:dev"

enum { LONGEST_BUCKET = 63 };

/* Each of OpenEBS's engines has settings of its own. */
static char *instance_name(const char *addon, const json_t *given) {
    return text_equal(addon, "openebs") ? g_strconcat("openebs-", json_text_or(given, "engine", "hostpath"), NULL)
                                        : g_strdup(addon);
}

/* Adds the add-on's instance to `touched`, as instance to add-on. */
static bool add_addon(json_t *settings, const char *text, json_t *touched, GError **error) {
    g_autofree char *name = NULL;
    g_autoptr(json_t) given = addon_parse(text, &name, error);
    g_autofree char *instance = instance_name(name, given);
    json_t *addons = json_at(settings, "addons"),
           *merged = given ? addon_merge(name, json_object_get(addons, instance), given, error) : NULL;
    json_object_set_new(touched, instance, json_text(name));
    return json_object_set_new(addons, instance, merged) == 0;
}

static bool check_namespaces(const json_t *names, GError **error) {
    JSON_EACH (item, (json_t *)names) {
        const char *name = json_string_value(item);
        if (!text_matches(name, "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"))
            return FAIL(error, ERROR_INPUT, "\"%s\" is not a namespace's name", name);
        if (text_index(name, WORDS(OPERATOR_NAMESPACE, STORAGE_NAMESPACE)) >= 0)
            return FAIL(error, ERROR_INPUT, "%s is mlt's own namespace; name a team's with --team", name);
    }
    return true;
}

/* `teams` maps each to a store add-on's name, a URI or "". */
static bool assign_teams(json_t *settings, const json_t *request, const json_t *touched, GError **error) {
    const char *store = json_text_at(request, "store"), *instance;
    g_auto(Place) place = {0};
    if (store && (!place_parse(store, &place, error) || !place_is_bucket(place.kind)))
        return *error ? false : FAIL(error, ERROR_INPUT, "--store takes an s3:// or gs:// URI");
    json_t *addon;
    json_object_foreach ((json_t *)touched, instance, addon) {
        if (addon_is_store(instance) && store)
            return FAIL(error, ERROR_INPUT, "%s and %s cannot both be a team's store; install one at a time", store,
                        instance);
        store = addon_is_store(instance) ? instance : store;
    }
    json_put(settings, "store", json_text(store));
    json_t *teams = json_at(settings, "teams");
    JSON_EACH (team, json_at(request, "teams")) {
        const char *present = json_string_value(json_object_get(teams, json_string_value(team)));
        if (store || !present || !*present)
            json_object_set_new(teams, json_string_value(team), json_string(json_text_or(settings, "store", "")));
        if (json_array_size(json_at(settings, "namespaces")) &&
            !json_has_text(json_at(settings, "namespaces"), json_string_value(team)))
            json_array_append(json_at(settings, "namespaces"), team);
    }
    return true;
}

/* A new server takes the class that is installed with it, since the cluster may have no other. */
static void choose_store_class(json_t *settings, const json_t *installed, const json_t *touched) {
    const char *store = json_text_or(settings, "store", ""), *instance;
    json_t *server = json_object_get(json_at(settings, "addons"), store), *addon;
    json_object_foreach ((json_t *)touched, instance, addon)
        if (g_str_has_prefix(instance, "openebs-") && !json_object_get(json_at(installed, "addons"), store) &&
            !json_at(server, "node") && !json_at(server, "storageClass"))
            json_put(server, "storageClass", json_string(instance));
}

json_t *blueprint_settings(const json_t *installed, const json_t *request, GError **error) {
    g_autoptr(json_t) settings =
                          json_pack("{s:i, s:s, s:{}, s:{}}", "version", 1, "image", DEFAULT_IMAGE, "addons", "teams"),
                      earlier = json_deep_copy(installed), touched = json_object();
    json_object_update(settings, earlier);
    for (const char *const *key = WORDS("image", "runtimeImage", "runtimePodTemplate", "namespaces", "gangPatience");
         *key; key++)
        json_put(settings, *key, json_deep_copy(json_at(request, *key)));
    if (!text_matches(json_text_or(settings, "image", ""), "^[A-Za-z0-9][-A-Za-z0-9._:/@\\[\\]]*$")) {
        FAIL(error, ERROR_INPUT, "\"%s\" is not an image's name", json_text_or(settings, "image", ""));
        return NULL;
    }
    JSON_EACH (addon, json_at(request, "addons"))
        if (!add_addon(settings, json_string_value(addon), touched, error))
            return NULL;
    if (!check_namespaces(json_at(request, "teams"), error) ||
        !check_namespaces(json_at(settings, "namespaces"), error) || !assign_teams(settings, request, touched, error))
        return NULL;
    choose_store_class(settings, installed, touched);
    return g_steal_pointer(&settings);
}

static void add_filled(json_t *objects, const json_t *templates, const json_t *values) {
    g_autoptr(json_t) filled = template_fill(templates, values);
    json_array_extend(objects, filled);
}

json_t *blueprint_core(const json_t *settings) {
    g_autoptr(json_t) overrides = json_pack("{s:O*, s:O*}", "image", json_at(settings, "runtimeImage"), "podTemplate",
                                            json_at(settings, "runtimePodTemplate"));
    g_autofree char *text = json_dumps(overrides, JSON_SORT_KEYS | JSON_COMPACT);
    /* The kubelet would expand $(NAME) in it. */
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "$", "$$", 0);
    g_auto(GStrv) namespaces = json_to_strv(json_at(settings, "namespaces"));
    g_autofree char *list = g_strjoinv(",", namespaces);
    g_autoptr(json_t) values = json_pack(
        "{s:O, s:s?, s:O?, s:s?, s:b, s:O?}", "image", json_at(settings, "image"), "runtimeOverrides",
        json_object_size(overrides) ? escaped->str : NULL, "namespaces", json_at(settings, "namespaces"),
        "namespaceList", *list ? list : NULL, "everywhere", !*list, "gangPatience", json_at(settings, "gangPatience"));
    g_autoptr(json_t) templates = embedded_documents("deploy/operator.yaml");
    json_t *objects = embedded_documents("deploy/crd.yaml");
    add_filled(objects, templates, values);
    return objects;
}

static char *bucket_of(const char *team) {
    g_autofree char *digest = sha256_hex(team, strlen(team));
    return strlen(team) + strlen("mlt-") <= LONGEST_BUCKET ? g_strconcat("mlt-", team, NULL)
                                                           : g_strdup_printf("mlt-%.50s-%.8s", team, digest);
}

char *blueprint_store_uri(const json_t *settings, const char *team) {
    const char *store = json_string_value(json_object_get(json_at(settings, "teams"), team));
    g_autofree char *bucket = bucket_of(team);
    return !store || !*store ? NULL : addon_is_store(store) ? g_strconcat("s3://", bucket, NULL) : g_strdup(store);
}

static void add_store_values(json_t *values, const json_t *settings, const json_t *request, const char *store) {
    json_t *teams = json_array();
    g_auto(GStrv) names = json_to_strv(json_at(settings, "teams"));
    strings_sort(names);
    g_autoptr(GString) summary = g_string_new(json_text_at(values, "image"));
    for (GStrv team = names; *team; team++) {
        g_autofree char *bucket = bucket_of(*team);
        if (!text_equal(json_string_value(json_object_get(json_at(settings, "teams"), *team)), store))
            continue;
        json_array_append_new(teams, json_pack("{s:s, s:s, s:b}", "namespace", *team, "bucket", bucket, "named",
                                               json_has_text(json_at(request, "teams"), *team)));
        g_string_append_printf(summary, " %s", bucket);
    }
    g_autofree char *digest = sha256_hex(summary->str, summary->len);
    json_put(values, "teams", teams);
    json_put(values, "teamsDigest", json_format("%.8s", digest));
}

static void add_instance(json_t *objects, const char *instance, const json_t *settings, const json_t *request,
                         const json_t *versions) {
    const json_t *addons = json_at(settings, "addons");
    g_autofree char *name = g_strndup(instance, strcspn(instance, "-"));
    g_autoptr(json_t) values = addon_values(name, json_object_get(addons, instance), versions);
    json_object_update_new(values, json_pack("{s:b, s:b, s:b}", "hasLvm", json_at(addons, "openebs-lvm") != NULL,
                                             "hasZfs", json_at(addons, "openebs-zfs") != NULL, "hasReplicated",
                                             json_at(addons, "openebs-replicated") != NULL));
    if (addon_is_store(name))
        add_store_values(values, settings, request, name);
    g_autoptr(json_t) filled = template_fill(json_at(addon_definition(name), "objects"), values);
    JSON_EACH (object, filled) {
        if (text_equal(json_text_at(object, "kind"), "Chart"))
            json_object_update(object,
                               json_object_get(json_at(versions, "charts"), json_text_at(object, "metadata.name")));
        bool known = false;
        JSON_EACH (other, objects)
            known |= json_equal(other, object);
        if (!known)
            json_array_append(objects, object);
    }
}

json_t *blueprint_objects(const json_t *settings, const json_t *request, const json_t *versions) {
    json_t *objects = blueprint_core(settings), *unused;
    g_autoptr(json_t) touched = json_object(), scratch = json_deep_copy(settings),
                      templates = embedded_documents("deploy/team.yaml");
    JSON_EACH (addon, json_at(request, "addons"))
        add_addon(scratch, json_string_value(addon), touched, NULL);
    JSON_EACH (team, json_at(request, "teams")) {
        g_autofree char *uri = blueprint_store_uri(settings, json_string_value(team));
        g_autoptr(json_t) values = json_pack("{s:O, s:s?}", "team", team, "uri", uri);
        add_filled(objects, templates, values);
        const char *store = json_string_value(json_object_get(json_at(settings, "teams"), json_string_value(team)));
        if (addon_is_store(store))
            json_object_set_new(touched, store, json_true());
    }
    /* The stores last, since they need a storage class. */
    const char *instance;
    for (int stores = 0; stores < 2; stores++)
        json_object_foreach (touched, instance, unused)
            if (addon_is_store(instance) == stores)
                add_instance(objects, instance, settings, request, versions);
    return objects;
}

json_t *blueprint_record(const json_t *settings) {
    g_autofree char *text = json_dumps(settings, JSON_SORT_KEYS | JSON_INDENT(1));
    return json_pack("{s:s, s:s, s:{s:s, s:s}, s:{s:s}}", "apiVersion", "v1", "kind", "ConfigMap", "metadata", "name",
                     SETTINGS_NAME, "namespace", OPERATOR_NAMESPACE, "data", "settings", text);
}
