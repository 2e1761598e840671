#include "cluster/kubeconfig.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"

#define LISTS WORDS("clusters", "users", "contexts")

enum { LARGEST_FILE = 16 * 1024 * 1024, LOCK_TRIES = 50, LOCK_PAUSE_MICROSECONDS = 100000 };

char *kubeconfig_path(const char *named) {
    const char *listed = g_getenv("KUBECONFIG");
    listed = listed ? listed + strspn(listed, ":") : "";
    return named     ? g_strdup(named)
           : *listed ? g_strndup(listed, strcspn(listed, ":"))
                     : g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
}

static bool has_lists(const json_t *config) {
    for (const char *const *name = LISTS; *name; name++) {
        const json_t *list = json_at(config, *name);
        if (list && !json_is_null(list) && !json_is_array(list))
            return false;
    }
    return json_is_object(config) && text_equal(json_text_or(config, "kind", "Config"), "Config");
}

json_t *kubeconfig_read(const char *path, GError **error) {
    g_autoptr(GString) text =
        g_file_test(path, G_FILE_TEST_EXISTS) ? file_read(path, LARGEST_FILE, error) : g_string_new(NULL);
    g_autoptr(GPtrArray) documents = text ? yaml_parse(path, text->str, text->len, error) : NULL;
    if (documents && !documents->len)
        return json_pack("{s:s, s:s}", "apiVersion", "v1", "kind", "Config");
    g_autoptr(json_t) config = documents ? yaml_to_json(documents->pdata[0], YAML_AS_KUBECTL) : NULL;
    if (config && documents->len == 1 && has_lists(config))
        return g_steal_pointer(&config);
    if (config)
        FAIL(error, ERROR_INPUT, "%s is not a kubeconfig; name another file with --kubeconfig", path);
    error_mark(error, ERROR_INPUT);
    return NULL;
}

static json_t *entry_named(json_t *config, const char *list, const char *name) {
    if (!json_is_array(json_at(config, list)))
        json_put(config, list, json_array());
    if (!json_find(json_at(config, list), "name", name))
        json_array_append_new(json_at(config, list), json_pack("{s:s}", "name", name));
    return json_find(json_at(config, list), "name", name);
}

void kubeconfig_add(json_t *config, const json_t *source, const char *name, const char *namespace) {
    json_put(entry_named(config, "clusters", name), "cluster",
             json_deep_copy(json_at(json_array_get(json_at(source, "clusters"), 0), "cluster")));
    json_put(entry_named(config, "users", name), "user",
             json_deep_copy(json_at(json_array_get(json_at(source, "users"), 0), "user")));
    json_t *context = entry_named(config, "contexts", name);
    json_put(context, "context",
             json_pack("{s:s, s:s, s:s}", "cluster", name, "user", name, "namespace",
                       json_text_or(context, "context.namespace", namespace)));
    json_put(config, "current-context", json_text(name));
}

void kubeconfig_remove(json_t *config, const char *name) {
    for (const char *const *key = LISTS; *key; key++) {
        json_t *list = json_at(config, *key);
        for (size_t i = json_array_size(list); i-- > 0;)
            if (text_equal(json_text_at(json_array_get(list, i), "name"), name))
                json_array_remove(list, i);
    }
    if (text_equal(json_text_at(config, "current-context"), name))
        json_put(config, "current-context", json_string(""));
}

static bool take_lock(const char *lock, GError **error) {
    if (!folder_create_parent(lock, error))
        return false;
    for (int tries = 0; tries < LOCK_TRIES; tries++, g_usleep(LOCK_PAUSE_MICROSECONDS)) {
        g_auto(Fd) fd = open(lock, O_CREAT | O_EXCL | O_CLOEXEC, 0);
        if (fd >= 0 || errno != EEXIST)
            return fd >= 0 || FAIL_ERRNO(error, "cannot create %s", lock);
    }
    return FAIL(error, ERROR_FAILED, "the kubeconfig is locked; if nothing is writing it, delete %s", lock);
}

static bool edit_locked(const char *path, KubeconfigEdit edit, void *data, GError **error) {
    g_autoptr(json_t) before = kubeconfig_read(path, error), config = json_deep_copy(before);
    if (!config)
        return false;
    edit(config, data);
    /* A link stays a link. */
    g_autofree char *text = yaml_from_json(config), *target = realpath(path, NULL);
    return json_equal(before, config) || file_write(target ? target : path, text, strlen(text), 0600, error);
}

bool kubeconfig_edit(const char *path, KubeconfigEdit edit, void *data, GError **error) {
    g_autofree char *lock = g_strconcat(path, ".lock", NULL);
    if (!take_lock(lock, error))
        return false;
    bool ok = edit_locked(path, edit, data, error);
    unlink(lock);
    return ok;
}
