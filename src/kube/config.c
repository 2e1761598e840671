#include "kube/config.h"

#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "net/socket.h"

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

enum { LARGEST_FILE = 16 * 1024 * 1024 };

static void make_paths_absolute(json_t *entry, const char *folder) {
    for (const char *const *key =
             WORDS("certificate-authority", "client-certificate", "client-key", "tokenFile", "exec.command");
         *key; key++) {
        const char *path = json_text_or(entry, *key, "");
        /* A bare command is looked up on PATH. */
        if (!*path || (text_equal(*key, "exec.command") && !strchr(path, '/')))
            continue;
        g_autofree char *absolute = g_canonicalize_filename(path, folder);
        json_put(entry, *key, json_text(absolute));
    }
}

/* Across files, the first to set a name or the current context wins. */
static bool merge_file(json_t *merged, const char *path, GError **error) {
    g_autoptr(GString) text = file_read(path, LARGEST_FILE, error);
    g_autoptr(GPtrArray) documents = text ? yaml_parse(path, text->str, text->len, error) : NULL;
    if (!documents)
        return error_mark(error, ERROR_INPUT);
    /* As text, so that a context named 123 or a token of digits stays as it is. */
    g_autoptr(json_t) file = documents->len ? yaml_to_json(documents->pdata[0], YAML_AS_TEXT) : NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL), *folder = g_path_get_dirname(absolute);
    if (!json_at(merged, "current") && *json_text_or(file, "current-context", ""))
        json_put(merged, "current", json_incref(json_at(file, "current-context")));
    for (const char *const *kind = WORDS("cluster", "user", "context"); *kind; kind++) {
        g_autofree char *list = g_strconcat(*kind, "s", NULL);
        JSON_EACH (item, json_at(file, list)) {
            const char *name = json_text_or(item, "name", "");
            make_paths_absolute(json_at(item, *kind), folder);
            if (!json_object_get(json_at(merged, *kind), name))
                json_object_set(json_at(merged, *kind), name, json_at(item, *kind));
        }
    }
    return true;
}

static json_t *merge_files(const char *named, GError **error) {
    g_autoptr(json_t) merged = json_pack("{s:{}, s:{}, s:{}}", "cluster", "user", "context");
    if (named)
        return merge_file(merged, named, error) ? g_steal_pointer(&merged) : NULL;
    const char *listed = g_getenv("KUBECONFIG"), *home = g_getenv("HOME");
    g_autofree char *usual = g_build_filename(home ? home : "/", ".kube", "config", NULL);
    g_auto(GStrv) paths = g_strsplit(listed && *listed ? listed : usual, ":", 0);
    for (GStrv path = paths; *path; path++)
        if (g_file_test(*path, G_FILE_TEST_EXISTS) && !merge_file(merged, *path, error))
            return NULL;
    return g_steal_pointer(&merged);
}

static bool use_context(KubeConfig *config, const json_t *merged, const char *name, GError **error) {
    const json_t *context = json_object_get(json_at(merged, "context"), name);
    if (!context) {
        g_auto(GStrv) names = json_to_strv(json_at(merged, "context"));
        g_autofree char *hint = text_suggest(name, (const char *const *)names);
        return FAIL(error, ERROR_INPUT, "the kubeconfig has no context \"%s\"; %s", name,
                    *names ? hint : "it has none");
    }
    const char *user = json_text_or(context, "user", "");
    config->cluster = json_incref(json_object_get(json_at(merged, "cluster"), json_text_or(context, "cluster", "")));
    config->user = json_incref(json_object_get(json_at(merged, "user"), user));
    config->namespace = g_strdup(json_text_at(context, "namespace"));
    if (!json_text_at(config->cluster, "server"))
        return FAIL(error, ERROR_INPUT, "the kubeconfig's context \"%s\" names no cluster that has a server", name);
    if (*user && !config->user)
        return FAIL(error, ERROR_INPUT, "the kubeconfig has no user \"%s\"", user);
    if (json_at(config->user, "auth-provider") || json_at(config->user, "username"))
        return FAIL(error, ERROR_INPUT,
                    "the kubeconfig's user \"%s\" signs in with auth-provider or a password; use an exec plugin, a "
                    "token or a certificate",
                    user);
    return true;
}

static bool use_service_account(KubeConfig *config, GError **error) {
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST"), *port = g_getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return FAIL(error, ERROR_FAILED,
                    "no cluster is configured: set KUBECONFIG, or choose a context with --context");
    g_autofree char *address = socket_address(host, port);
    config->cluster = json_pack("{s:o, s:s}", "server", json_format("https://%s", address), "certificate-authority",
                                ACCOUNT_FOLDER "/ca.crt");
    config->user = json_pack("{s:s}", "tokenFile", ACCOUNT_FOLDER "/token");
    config->namespace = file_read_value(ACCOUNT_FOLDER "/namespace");
    return true;
}

KubeConfig *kube_config_load(const KubeFlags *flags, GError **error) {
    g_autoptr(json_t) merged = merge_files(flags->kubeconfig, error);
    if (!merged)
        return NULL;
    g_autoptr(KubeConfig) config = g_new0(KubeConfig, 1);
    const char *context = flags->context ? flags->context : json_text_at(merged, "current");
    if (!(context ? use_context(config, merged, context, error) : use_service_account(config, error)))
        return NULL;
    if (flags->namespace || !config->namespace || !*config->namespace)
        text_take(&config->namespace, g_strdup(flags->namespace ? flags->namespace : "default"));
    const char *server = json_text_at(config->cluster, "server");
    config->server = g_strconcat(strstr(server, "://") ? "" : "https://", server, NULL);
    if (g_str_has_suffix(config->server, "/"))
        *strrchr(config->server, '/') = '\0';
    return g_steal_pointer(&config);
}

void kube_config_free(KubeConfig *config) {
    if (!config)
        return;
    g_free(config->server);
    g_free(config->namespace);
    json_decref(config->cluster);
    json_decref(config->user);
    g_free(config);
}

bool kube_config_pem(const json_t *entry, const char *name, char **pem, GError **error) {
    g_autofree char *data_key = g_strconcat(name, "-data", NULL);
    const char *data = json_text_or(entry, data_key, ""), *path = json_text_or(entry, name, "");
    g_clear_pointer(pem, g_free);
    if (*data)
        *pem = text_from_base64(data);
    return *data || !*path || g_file_get_contents(path, pem, NULL, error);
}
