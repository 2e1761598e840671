#include "cluster/access.h"

#include "cluster/kubeconfig.h"
#include "cluster/state.h"
#include "store/settings.h"

char *access_context_name(const ClusterFile *file) {
    return g_strdup_printf("mlt-%s-%s", file->name, file->region);
}

typedef struct {
    const ClusterFile *file;
    json_t *source;
} Addition;

static void add_cluster(json_t *config, void *data) {
    const Addition *addition = data;
    g_autofree char *name = access_context_name(addition->file);
    kubeconfig_add(config, addition->source, name,
                   json_string_value(json_array_get(json_at(addition->file->spec, "teams"), 0)));
}

bool access_add(const Workspace *workspace, const char *kubeconfig, GError **error) {
    const json_t *output = state_output(workspace->state, "kubeconfig");
    if (!output)
        return FAIL(error, ERROR_FAILED, "the state does not say how to reach the cluster");
    g_autoptr(json_t) source = json_parse(json_string_value(output), json_string_length(output), error);
    /* Only who made an EKS cluster may use it at first, so later shells must sign in as the same. */
    const char *profile = workspace->file->cloud == &CLOUD_EKS ? settings_variable("AWS_PROFILE") : NULL;
    if (source && profile)
        json_put(json_array_get(json_at(source, "users"), 0), "user.exec.env",
                 json_pack("[{s:s, s:o}]", "name", "AWS_PROFILE", "value", json_text(profile)));
    return source && kubeconfig_edit(kubeconfig, add_cluster, &(Addition){workspace->file, source}, error);
}

static void remove_cluster(json_t *config, void *name) {
    kubeconfig_remove(config, name);
}

bool access_remove(const ClusterFile *file, const char *kubeconfig, GError **error) {
    g_autofree char *name = access_context_name(file);
    return !g_file_test(kubeconfig, G_FILE_TEST_EXISTS) || kubeconfig_edit(kubeconfig, remove_cluster, name, error);
}

char *access_private(const Workspace *workspace, GError **error) {
    g_autofree char *path = g_build_filename(workspace->folder, "kubeconfig", NULL);
    return access_add(workspace, path, error) ? g_steal_pointer(&path) : NULL;
}
