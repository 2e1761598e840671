#include "setup/keys.h"

#include "base/digest.h"
#include "operator/names.h"

enum { PASSWORD_BYTES = 20 };

/* Adds those of `values` that the Secret lacks, and returns it. Two installers at once cannot both succeed. */
static json_t *complete_secret(Kube *kube, const char *name, json_t *values, GError **error) {
    g_autofree char *path = kube_path("v1", "Secret", STORAGE_NAMESPACE, name),
                    *all = kube_path("v1", "Secret", STORAGE_NAMESPACE, NULL);
    g_autoptr(json_t) present = kube_request(kube, &(KubeRequest){.path = path}, error);
    if (!present && !error_is(*error, ERROR_NOT_FOUND))
        return NULL;
    g_clear_error(error);
    g_auto(GStrv) known = json_to_strv(json_at(present, "data"));
    for (GStrv key = known; *key; key++)
        json_object_del(values, *key);
    g_autoptr(json_t) secret = json_pack("{s:{s:s, s:O*}, s:O}", "metadata", "name", name, "resourceVersion",
                                         json_at(present, "metadata.resourceVersion"), "stringData", values);
    return kube_request(
        kube, present ? &(KubeRequest){"PATCH", path, secret, MERGE_PATCH} : &(KubeRequest){"POST", all, secret},
        error);
}

static bool hand_over(Kube *kube, const char *server, const json_t *team, const json_t *passwords, GError **error) {
    g_autofree char *password = kube_secret_value(passwords, json_text_at(team, "bucket"));
    g_autoptr(json_t) secret =
        json_pack("{s:s, s:s, s:{s:s, s:O}, s:{s:o, s:O, s:s}}", "apiVersion", "v1", "kind", "Secret", "metadata",
                  "name", NAMESPACE_STORE, "namespace", json_at(team, "namespace"), "stringData", "AWS_ENDPOINT_URL",
                  json_format("http://%s." STORAGE_NAMESPACE ".svc", server), "AWS_ACCESS_KEY_ID",
                  json_at(team, "bucket"), "AWS_SECRET_ACCESS_KEY", password);
    g_autoptr(json_t) applied = kube_apply(kube, secret, error);
    return applied != NULL;
}

bool keys_provide(Kube *kube, const json_t *keys, GError **error) {
    const char *server = json_text_at(keys, "metadata.name");
    g_autofree char *root_name = g_strconcat(server, "-root", NULL), *teams_name = g_strconcat(server, "-teams", NULL),
                    *user = random_hex(PASSWORD_BYTES / 2), *password = random_hex(PASSWORD_BYTES);
    /* config.env is what the MinIO operator reads. */
    g_autoptr(json_t) root = json_pack(
                          "{s:s, s:s, s:o}", "user", user, "password", password, "config.env",
                          json_format(
                              "export MINIO_ROOT_USER=%s\nexport MINIO_ROOT_PASSWORD=%s\nexport MINIO_BROWSER=off\n",
                              user, password)),
                      fresh = json_object();
    JSON_EACH (team, json_at(keys, "teams")) {
        g_autofree char *own = random_hex(PASSWORD_BYTES);
        json_object_set_new(fresh, json_text_at(team, "bucket"), json_string(own));
    }
    g_autoptr(json_t) stored = complete_secret(kube, root_name, root, error),
                      passwords = stored ? complete_secret(kube, teams_name, fresh, error) : NULL;
    JSON_EACH (team, json_at(keys, "teams"))
        if (!passwords || (json_true_at(team, "named") && !hand_over(kube, server, team, passwords, error)))
            return false;
    return passwords != NULL;
}
