#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "operator/names.h"
#include "setup/blueprint.h"
#include "setup/install.h"
#include "spec/runtime.h"
#include "spec/schema.h"

/* An empty list where the kind does not exist. */
static json_t *list_all(Kube *kube, const char *api_version, const char *kind, const char *namespace, GError **error) {
    g_autofree char *path = kube_path(api_version, kind, namespace, NULL);
    json_t *items = *error ? NULL : kube_list(kube, path, error);
    if (!error_is(*error, ERROR_NOT_FOUND))
        return items;
    g_clear_error(error);
    return json_array();
}

static bool check_none_runs(const json_t *jobs, GError **error) {
    JSON_EACH (job, (json_t *)jobs)
        if (!phase_is_final(job_phase(job)) && job_phase(job) != PHASE_SUSPENDED)
            return FAIL(error, ERROR_FAILED,
                        "%s/%s is %s; let the jobs end, or suspend or delete them (`mlt list -A` shows all)",
                        json_text_at(job, "metadata.namespace"), json_text_at(job, "metadata.name"),
                        PHASE_NAMES[job_phase(job)]);
    return true;
}

static bool remove_object(Kube *kube, const json_t *object, GError **error) {
    g_autofree char *path = kube_path_of(object);
    json_decref(kube_request(kube, &(KubeRequest){"DELETE", path}, error));
    if (error_is(*error, ERROR_NOT_FOUND))
        g_clear_error(error);
    return !*error;
}

bool uninstall_command(Invocation *call, GError **error) {
    g_auto(Cluster) cluster = {0};
    if (!command_parse(call, NULL, error) || !cluster_open(&cluster, &call->kube, error))
        return false;
    g_autoptr(json_t) installed = setup_read_settings(cluster.kube, error),
                      jobs = list_all(cluster.kube, API_VERSION, JOB_KIND, NULL, error),
                      runtimes = list_all(cluster.kube, API_VERSION, RUNTIME_KIND, NULL, error),
                      claims = list_all(cluster.kube, "v1", "PersistentVolumeClaim", OPERATOR_NAMESPACE, error);
    g_autoptr(json_t) settings =
        !*error && check_none_runs(jobs, error) ? blueprint_settings(installed, NULL, error) : NULL;
    if (!settings)
        return false;
    /* A CRD takes its objects along, and they their claims if they were told to. */
    size_t records = json_array_size(jobs) + json_array_size(runtimes);
    g_auto(GStrv) addons = json_to_strv(json_at(settings, "addons"));
    g_autoptr(json_t) objects = blueprint_core(settings);
    for (size_t i = json_array_size(objects); i-- > 0;) {
        const json_t *object = json_array_get(objects, i);
        const char *kind = json_text_at(object, "kind");
        bool stays = text_equal(kind, "Namespace")
                         ? *addons || json_array_size(claims) ||
                               !text_equal(json_text_at(object, "metadata.name"), OPERATOR_NAMESPACE)
                         : records && text_equal(kind, "CustomResourceDefinition");
        if (!stays && !remove_object(cluster.kube, object, error))
            return false;
    }
    g_autofree char *names = g_strjoinv(", ", addons);
    if (records)
        log_line("%zu jobs and runtimes stay, with their CRDs; delete them and run this again to remove those too",
                 records);
    if (*addons)
        log_line("the add-ons stay, with their data, and their settings in " OPERATOR_NAMESPACE ": %s", names);
    puts("mlt is removed; no store, volume or claim was touched");
    return true;
}
