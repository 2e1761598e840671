#include "cli/uploads.h"

#include "base/digest.h"
#include "base/text.h"
#include "cli/code.h"
#include "cli/local_job.h"
#include "cli/transfer.h"
#include "operator/names.h"
#include "spec/place.h"
#include "store/pack.h"
#include "store/upload_index.h"

/* No job has this name, so no job's home is here. */
#define UPLOADS_FOLDER "_uploads"

typedef struct {
    Cluster *cluster;
    const KubeFlags *flags;
    char *root;
    StoreAccess access;
    const char *folder;
    const char *const *paths;
} Uploader;

static void uploader_clear(Uploader *uploader) {
    g_free(uploader->root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Uploader, uploader_clear)

static bool find_store(Uploader *uploader, const char *why, GError **error) {
    Cluster *cluster = uploader->cluster;
    if (uploader->root)
        return true;
    if (!cluster_open(cluster, uploader->flags, error))
        return false;
    g_autoptr(json_t) settings = kube_get(cluster->kube, "v1", "ConfigMap", NAMESPACE_STORE, error);
    g_autofree char *store = g_strstrip(g_strdup(json_text_or(settings, "data.uri", "")));
    if (*error && !error_is(*error, ERROR_NOT_FOUND))
        return false;
    g_clear_error(error);
    if (!place_is_bucket(place_kind(store)))
        return FAIL(error, ERROR_INPUT, "%s, and the namespace %s has no s3:// or gs:// store to upload it to", why,
                    kube_namespace(cluster->kube));
    g_autofree char *below = g_strconcat(kube_namespace(cluster->kube), "/" UPLOADS_FOLDER, NULL);
    uploader->root = place_join(store, below);
    return cluster_reach_store(cluster, NAMESPACE_STORE, &uploader->access, error);
}

static json_t *upload(G_GNUC_UNUSED const json_t *arguments, void *context, Meter *meter, GError **error) {
    Uploader *uploader = context;
    uploader->access.meter = meter;
    g_autofree char *uri =
        upload_index_create(uploader->root, &uploader->access, uploader->folder, uploader->paths, error);
    return json_text(uri);
}

/* `place` is the manifest's own string. */
static bool send_to_store(Uploader *uploader, json_t *place, const char *folder, const char *const *paths,
                          const char *why, GError **error) {
    uploader->folder = folder;
    uploader->paths = paths;
    g_autoptr(json_t) uri =
        find_store(uploader, why, error) ? transfer_run("Looking for what has changed", upload, uploader, error) : NULL;
    return uri && json_string_set(place, json_string_value(uri)) == 0;
}

static json_t *config_map_of(const json_t *object, GBytes *pack) {
    size_t size = 0;
    const void *bytes = g_bytes_get_data(pack, &size);
    const char *job = json_text_at(object, "metadata.name");
    g_autofree char *digest = sha256_hex(bytes, size), *encoded = g_base64_encode(bytes, size);
    return json_pack("{s:s, s:s, s:{s:o, s:O*, s:{s:s}}, s:b, s:{s:s}}", "apiVersion", "v1", "kind", "ConfigMap",
                     "metadata", "name", json_format("%s-code-%.10s", job, digest), "namespace",
                     json_at(object, "metadata.namespace"), "labels", JOB_LABEL, job, "immutable", true, "binaryData",
                     PACK_KEY, encoded);
}

static bool send_code(Uploader *uploader, json_t *object, const char *folder, json_t **config_map, GError **error) {
    g_auto(GStrv) files = code_files(folder, error);
    if (!files)
        return false;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GBytes) pack = pack_create(folder, (const char *const *)files, &refusal);
    if (error_is(refusal, ERROR_TOO_LARGE))
        return send_to_store(uploader, json_at(object, "spec.code"), folder, (const char *const *)files,
                             refusal->message, error);
    if (refusal) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    *config_map = config_map_of(object, pack);
    json_put(object, "spec.code", json_format("configmap://%s", json_text_at(*config_map, "metadata.name")));
    return true;
}

static bool send_data(Uploader *uploader, json_t *place, const char *path, GError **error) {
    g_autofree char *why = g_strdup_printf("%s is on this machine", path);
    return !path || strstr(path, "://") || send_to_store(uploader, place, path, NULL, why, error);
}

bool uploads_send(Manifest *manifest, const char *file, Cluster *cluster, const KubeFlags *flags, json_t **config_map,
                  GError **error) {
    g_auto(Uploader) uploader = {cluster, flags};
    json_t *object = manifest->object, *inputs = json_at(object, "spec.inputs");
    const json_t *local = manifest->spec->json;
    local_paths_resolve(manifest->spec, file);
    const char *code = json_text_at(local, "code");
    bool ok = local_paths_check(manifest, error) &&
              (!code || strstr(code, "://") || send_code(&uploader, object, code, config_map, error)) &&
              send_data(&uploader, json_at(object, "spec.trainingData"), json_text_at(local, "trainingData"), error);
    for (size_t i = 0; ok && i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(json_at(local, "inputs"), i);
        ok = text_equal(json_text_at(input, "mode"), "stream") ||
             send_data(&uploader, json_at(json_array_get(inputs, i), "uri"), json_text_at(input, "uri"), error);
    }
    return ok;
}
