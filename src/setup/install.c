#include "setup/install.h"

#include "base/embedded.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/yaml.h"
#include "operator/digests.h"
#include "operator/names.h"
#include "setup/addons.h"
#include "setup/blueprint.h"
#include "setup/helm.h"
#include "setup/keys.h"
#include "setup/readiness.h"
#include "spec/manifest.h"

#define POLL_MICROSECONDS 200000

static bool is_kind(const json_t *object, const char *kind) {
    return text_equal(json_text_at(object, "kind"), kind);
}

static json_t *read_versions(const char *file, GError **error) {
    g_autoptr(json_t) versions = embedded_document("deploy/versions.yaml");
    g_autoptr(GString) text = file ? file_read(file, MANIFEST_MAX_BYTES, error) : NULL;
    g_autoptr(YamlNode) source = text ? yaml_parse_one(file, text->str, text->len, error) : NULL;
    g_autoptr(json_t) overrides = source ? yaml_to_json(source, YAML_AS_TEXT) : NULL;
    for (const char *const *part = WORDS("images", "charts"); *part && !*error; part++) {
        g_auto(GStrv) names = json_to_strv(json_at(overrides, *part)), known = json_to_strv(json_at(versions, *part));
        for (GStrv name = names; *name && !*error; name++) {
            g_autofree char *hint = text_suggest(*name, (const char *const *)known);
            if (text_index(*name, (const char *const *)known) < 0)
                FAIL(error, ERROR_INPUT, "%s: %s.%s is unknown; %s", file, *part, *name, hint);
        }
        json_object_update_recursive(json_at(versions, *part), json_at(overrides, *part));
    }
    error_mark(error, ERROR_INPUT);
    return *error ? NULL : g_steal_pointer(&versions);
}

static json_t *with_default_team(const json_t *request, const char *namespace) {
    json_t *whole = json_deep_copy(request);
    bool has_store = json_at(request, "store") != NULL;
    JSON_EACH (addon, json_at(request, "addons")) {
        g_autofree char *name = g_strndup(json_string_value(addon), strcspn(json_string_value(addon), ":"));
        has_store |= addon_is_store(name);
    }
    if (has_store && !json_array_size(json_at(request, "teams")))
        json_put(whole, "teams", json_pack("[s]", namespace));
    return whole;
}

bool setup_check_addon(const char *text, GError **error) {
    g_autofree char *name = NULL;
    g_autoptr(json_t) given = addon_parse(text, &name, error),
                      settings = given ? addon_merge(name, NULL, given, error) : NULL;
    return settings != NULL;
}

bool setup_write_chart(const json_t *request, const char *folder, GError **error) {
    g_autoptr(json_t) settings = blueprint_settings(NULL, request, error);
    return settings && helm_write_own_chart(settings, folder, error);
}

char *setup_print(const json_t *given, const KubeFlags *flags, GError **error) {
    g_autoptr(KubeConfig) config = flags->namespace ? NULL : kube_config_load(flags, NULL);
    g_autoptr(json_t) request = with_default_team(given, flags->namespace ? flags->namespace
                                                         : config         ? config->namespace
                                                                          : "default");
    g_autoptr(json_t) versions = read_versions(json_text_at(request, "versions"), error),
                      settings = versions ? blueprint_settings(NULL, request, error) : NULL;
    if (!settings)
        return NULL;
    g_autoptr(json_t) objects = blueprint_objects(settings, request, versions);
    json_array_append_new(objects, blueprint_record(settings));
    g_autoptr(GString) text = g_string_new(NULL);
    JSON_EACH (object, objects) {
        g_autoptr(json_t) parts = is_kind(object, "Chart")  ? helm_render(object, error)
                                  : is_kind(object, "Keys") ? json_array()
                                                            : json_pack("[O]", object);
        if (!parts)
            return NULL;
        if (is_kind(object, "Keys"))
            g_string_append(text, "# The store's credentials are left out. The same command with --keys-only makes "
                                  "them in the cluster.\n");
        JSON_EACH (part, parts) {
            g_autofree char *document = yaml_from_json(part);
            g_string_append_printf(text, "---\n%s", document);
        }
    }
    return g_string_free(g_steal_pointer(&text), false);
}

json_t *setup_read_settings(Kube *kube, GError **error) {
    g_autofree char *path = kube_path("v1", "ConfigMap", OPERATOR_NAMESPACE, SETTINGS_NAME);
    g_autoptr(json_t) record = kube_request(kube, &(KubeRequest){.path = path}, error);
    if (!record && !error_is(*error, ERROR_NOT_FOUND))
        return NULL;
    g_clear_error(error);
    const char *text = json_text_or(record, "data.settings", "{}");
    return json_parse(text, strlen(text), error);
}

static bool check_claim(Kube *kube, const json_t *claim, const json_t *objects, GError **error) {
    const char *class = json_text_at(claim, "spec.storageClassName"), *server = json_text_at(claim, "metadata.name");
    g_autofree char *path = kube_path("storage.k8s.io/v1", "StorageClass", NULL, NULL);
    g_autoptr(json_t) classes = kube_list(kube, path, error), existing = fetch_current(kube, claim);
    json_array_extend(classes, (json_t *)objects);
    JSON_EACH (candidate, classes) {
        g_autoptr(json_t) digest = digest_class(candidate);
        if (existing ||
            (class ? text_equal(class, json_text_at(candidate, "metadata.name")) : json_true_at(digest, "default")))
            return true;
    }
    if (classes && class)
        return FAIL(error, ERROR_INPUT, "%s.storageClass: the cluster has no storage class \"%s\"", server, class);
    return classes && FAIL(error, ERROR_INPUT,
                           "%s needs a disk, and the cluster has no default storage class; give it storageClass=NAME, "
                           "or node=NAME,path=FOLDER, or add --with openebs",
                           server);
}

static bool check_node(Kube *kube, const char *hostname, GError **error) {
    g_autofree char *selector = g_strconcat("kubernetes.io/hostname=", hostname, NULL),
                    *path = kube_with(kube_path("v1", "Node", NULL, NULL), "labelSelector", selector);
    g_autoptr(json_t) nodes = kube_list(kube, path, error);
    return nodes && (json_array_size(nodes) || FAIL(error, ERROR_INPUT, "no node has the label %s", selector));
}

/* Jobs find their checkpoints through it, so it is never replaced unasked. */
static bool check_store_is_free(Kube *kube, const json_t *config_map, GError **error) {
    g_autoptr(json_t) present = fetch_current(kube, config_map);
    const char *uri = json_text_at(present, "data.uri"), *namespace = json_text_at(config_map, "metadata.namespace");
    return !uri || !json_at(config_map, "data.uri") || text_equal(uri, json_text_at(config_map, "data.uri")) ||
           FAIL(error, ERROR_INPUT,
                "the namespace %s has the store %s already; to switch, first delete its ConfigMap and "
                "Secret " NAMESPACE_STORE,
                namespace, uri);
}

/* Before anything is changed. */
static bool check(Kube *kube, const json_t *installed, const json_t *settings, const json_t *objects, GError **error) {
    JSON_EACH (object, (json_t *)objects) {
        const char *name = json_text_at(object, "metadata.name");
        bool is_store = is_kind(object, "ConfigMap") && text_equal(name, NAMESPACE_STORE);
        const char *node =
            is_kind(object, "Keys") ? json_text_at(json_object_get(json_at(settings, "addons"), name), "node") : NULL;
        if ((is_kind(object, "Chart") && !helm_check(error)) ||
            (is_store && !check_store_is_free(kube, object, error)) ||
            (is_kind(object, "PersistentVolumeClaim") && !check_claim(kube, object, objects, error)) ||
            (node && !check_node(kube, node, error)))
            return false;
        /* Two servers give a team's bucket the same name. */
        const char *team = is_store ? json_text_at(object, "metadata.namespace") : "";
        const json_t *was = json_object_get(json_at(installed, "teams"), team);
        g_autoptr(json_t) present =
            json_string_length(was) && !json_equal(was, json_object_get(json_at(settings, "teams"), team))
                ? fetch_current(kube, object)
                : NULL;
        if (present)
            return FAIL(
                error, ERROR_INPUT,
                "the namespace %s uses %s already; to switch, first delete its ConfigMap and Secret " NAMESPACE_STORE,
                team, json_string_value(was));
    }
    return true;
}

static bool apply(Kube *kube, const json_t *object, const KubeFlags *flags, Millis deadline, GError **error) {
    if (is_kind(object, "Keys"))
        return keys_provide(kube, object, error);
    if (is_kind(object, "Chart"))
        return helm_install(object, flags, deadline - clock_now(), error);
    g_autoptr(json_t) applied = kube_apply(kube, object, error);
    return applied != NULL;
}

/* The right to serve a namespace that it no longer does. */
static void revoke_bindings(Kube *kube, const json_t *installed, const json_t *objects) {
    g_autoptr(json_t) earlier = json_at(installed, "image") ? blueprint_core(installed) : NULL;
    JSON_EACH (binding, earlier) {
        bool stays = !g_str_has_suffix(json_text_at(binding, "kind"), "RoleBinding");
        JSON_EACH (object, (json_t *)objects)
            stays |= json_equal(object, binding);
        g_autofree char *path = kube_path_of(binding);
        if (!stays)
            json_decref(kube_request(kube, &(KubeRequest){"DELETE", path}, NULL));
    }
}

static bool wait_until_ready(Kube *kube, const json_t *object, Millis deadline, GError **error) {
    for (;; g_usleep(POLL_MICROSECONDS)) {
        g_autofree char *why = readiness_obstacle(kube, object);
        if (!why)
            return true;
        if (clock_now() > deadline)
            return FAIL(error, ERROR_FAILED, "%s is not ready: %s", json_text_at(object, "metadata.name"), why);
    }
}

static bool carry_out(Kube *kube, const json_t *objects, const json_t *request, const KubeFlags *flags,
                      GError **error) {
    Millis deadline = clock_now() + duration_parse(json_text_or(request, "timeout", "10m"));
    bool keys_only = json_true_at(request, "keysOnly");
    JSON_EACH (object, (json_t *)objects)
        if ((!keys_only || is_kind(object, "Namespace") || is_kind(object, "Keys")) &&
            !apply(kube, object, flags, deadline, error))
            return false;
    JSON_EACH (object, keys_only ? NULL : (json_t *)objects)
        if (!wait_until_ready(kube, object, deadline, error))
            return false;
    return true;
}

bool setup_install(const json_t *given, const KubeFlags *flags, GError **error) {
    g_autoptr(json_t) versions = read_versions(json_text_at(given, "versions"), error);
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Kube) kube = versions ? kube_new(loop, flags, error) : NULL;
    if (!kube)
        return false;
    g_autoptr(json_t) request = with_default_team(given, kube_namespace(kube)),
                      installed = setup_read_settings(kube, error),
                      settings = installed ? blueprint_settings(installed, request, error) : NULL;
    g_autoptr(json_t) objects = settings ? blueprint_objects(settings, request, versions) : NULL;
    if (!objects || (!json_true_at(request, "keysOnly") && !check(kube, installed, settings, objects, error)))
        return false;
    /* Right after its namespace, so that a run which breaks off is remembered. */
    size_t position = 0;
    while (!is_kind(json_array_get(objects, position++), "Namespace"))
        continue;
    json_array_insert_new(objects, position, blueprint_record(settings));
    bool done = carry_out(kube, objects, request, flags, error);
    if (done && !json_true_at(request, "keysOnly"))
        revoke_bindings(kube, installed, objects);
    JSON_EACH (team, done ? json_at(request, "teams") : NULL) {
        g_autofree char *uri = blueprint_store_uri(settings, json_string_value(team));
        log_line("the namespace %s has %s%s", json_string_value(team),
                 uri ? "the store " : "been given no store; add one with --with seaweedfs or --store", uri ? uri : "");
    }
    return done;
}
