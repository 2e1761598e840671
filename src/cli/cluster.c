#include "cli/cluster.h"

#include "base/text.h"
#include "cli/local_runs.h"
#include "operator/names.h"
#include "operator/pod_view.h"
#include "spec/schema.h"
#include "store/settings.h"

#define POLL_MICROSECONDS 100000
#define AS_TABLE "application/json;as=Table;v=v1;g=meta.k8s.io"

bool cluster_open(Cluster *cluster, const KubeFlags *flags, GError **error) {
    if (!cluster->loop)
        cluster->loop = loop_new();
    if (!cluster->kube)
        cluster->kube = kube_new(cluster->loop, flags, error);
    return cluster->kube != NULL;
}

bool cluster_open_for(Cluster *cluster, const Invocation *call, GError **error) {
    if (call->local)
        cluster->loop = loop_new();
    return call->local || cluster_open(cluster, &call->kube, error);
}

json_t *cluster_open_job(Cluster *cluster, const Invocation *call, GError **error) {
    const char *name = call->words[1];
    if (!cluster_open_for(cluster, call, error))
        return NULL;
    return call->local ? local_runs_find(name, error) : cluster_job(cluster, name, error);
}

void cluster_close(Cluster *cluster) {
    g_clear_pointer(&cluster->tunnel, tunnel_close);
    json_take(&cluster->store_secret, NULL);
    g_clear_pointer(&cluster->kube, kube_free);
    g_clear_pointer(&cluster->loop, event_base_free);
}

void cluster_explain_missing(GError **error) {
    if (error && error_is(*error, ERROR_NOT_FOUND) && !strstr((*error)->message, "\" not found"))
        text_take(&(*error)->message, g_strdup("mlt is not installed on this cluster; run `mlt install`"));
}

json_t *cluster_job_request(const Cluster *cluster, const char *name, const char *query, KubeRequest request,
                            GError **error) {
    const char *namespace = kube_namespace(cluster->kube);
    if (name && !text_matches(name, "^[a-z0-9][-a-z0-9.]*$")) {
        FAIL(error, ERROR_INPUT, "\"%s\" is not a job's name", name);
        return NULL;
    }
    g_autofree char *base = kube_path(API_VERSION, JOB_KIND, namespace, name), *path = g_strconcat(base, query, NULL);
    request.path = path;
    json_t *reply = kube_request(cluster->kube, &request, error);
    cluster_explain_missing(error);
    if (name && error && error_is(*error, ERROR_NOT_FOUND) && strstr((*error)->message, name) &&
        strstr((*error)->message, "mltrainings"))
        text_take(&(*error)->message, g_strdup_printf("there is no job \"%s\" in the namespace %s", name, namespace));
    return reply;
}

json_t *cluster_job(const Cluster *cluster, const char *name, GError **error) {
    return cluster_job_request(cluster, name, "", (KubeRequest){0}, error);
}

json_t *cluster_list(const Cluster *cluster, const char *path, const char *accept, GError **error) {
    g_autofree char *first_page = kube_page_path(path, NULL),
                    *cached = kube_with(g_strdup(path), "resourceVersion", "0");
    json_t *list = kube_request(cluster->kube, &(KubeRequest){.path = first_page, .accept = accept}, error);
    if (*json_text_or(list, "metadata.continue", ""))
        json_take(&list, kube_request(cluster->kube, &(KubeRequest){.path = cached, .accept = accept}, error));
    return list;
}

json_t *cluster_table(const Cluster *cluster, const char *path, bool with_metadata, GError **error) {
    g_autofree char *asked = kube_with(g_strdup(path), "includeObject", with_metadata ? "Metadata" : "None");
    return cluster_list(cluster, asked, AS_TABLE, error);
}

bool cluster_delete_job(const Cluster *cluster, const char *name, bool and_wait, GError **error) {
    g_autoptr(json_t) options = json_pack("{s:s}", "propagationPolicy", and_wait ? "Foreground" : "Background");
    g_autoptr(json_t) deleted = cluster_job_request(cluster, name, "", (KubeRequest){"DELETE", .body = options}, error);
    while (deleted && and_wait) {
        g_autoptr(GError) gone = NULL;
        g_autoptr(json_t) job = cluster_job(cluster, name, &gone);
        if (gone && !error_is(gone, ERROR_NOT_FOUND))
            return FAIL(error, ERROR_FAILED, "%s", gone->message);
        if (!json_equal(json_at(job, "metadata.uid"), json_at(deleted, "metadata.uid")))
            break;
        g_usleep(POLL_MICROSECONDS);
    }
    return deleted != NULL;
}

bool cluster_reach_store(Cluster *cluster, const char *name, StoreAccess *access, GError **error) {
    g_autoptr(json_t) secret = kube_get(cluster->kube, "v1", "Secret", name, error);
    if (error_is(*error, ERROR_TRANSIENT))
        return false;
    g_clear_error(error);
    g_auto(GStrv) keys = json_to_strv(json_at(secret, "data"));
    g_clear_pointer(&cluster->tunnel, tunnel_close);
    json_take(&cluster->store_secret, json_object());
    for (GStrv key = keys; *key; key++) {
        g_autofree char *value = kube_secret_value(secret, *key);
        json_object_set_new(cluster->store_secret, *key, json_text(value));
    }
    g_autofree char *endpoint =
        settings_choose(cluster->store_secret, WORDS("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), NULL, "");
    bool ok = tunnel_open(cluster->kube, endpoint, &cluster->tunnel, error);
    *access = (StoreAccess){.secret = cluster->store_secret, .tunnel = tunnel_socket(cluster->tunnel)};
    return ok;
}

bool cluster_reach_store_if_named(Cluster *cluster, const KubeFlags *flags, StoreAccess *access, GError **error) {
    return !(flags->namespace || flags->context || flags->kubeconfig) ||
           (cluster_open(cluster, flags, error) && cluster_reach_store(cluster, NAMESPACE_STORE, access, error));
}

const char *job_store_secret(const json_t *job) {
    return json_at(job, "spec.checkpoints.store") ? json_text_or(job, "spec.storeCredentials", NAMESPACE_STORE)
                                                  : NAMESPACE_STORE;
}

char *job_pods_path(const json_t *job) {
    g_autofree char *selector = g_strconcat(JOB_LABEL "=", json_text_at(job, "metadata.name"), NULL);
    return kube_with(kube_path("v1", "Pod", json_text_at(job, "metadata.namespace"), NULL), "labelSelector", selector);
}

char *job_log_path(const json_t *job, const char *pod, int last) {
    g_autofree char *base = kube_path("v1", "Pod", json_text_at(job, "metadata.namespace"), pod),
                    *lines = last ? g_strdup_printf("%d", last) : NULL;
    return kube_with(g_strconcat(base, "/log?container=" TRAINER, NULL), "tailLines", lines);
}

static int by_node(const void *a, const void *b) {
    const PodView *first = *(PodView *const *)a, *second = *(PodView *const *)b;
    return first->node != second->node ? first->node - second->node : first->generation - second->generation;
}

GPtrArray *cluster_started_pods(const Cluster *cluster, const json_t *job, GError **error) {
    g_autofree char *path = job_pods_path(job);
    g_autoptr(json_t) pods = kube_list(cluster->kube, path, error);
    GPtrArray *views = pods ? g_ptr_array_new_with_free_func((GDestroyNotify)pod_view_free) : NULL;
    JSON_EACH (pod, pods) {
        g_autoptr(PodView) view = pod_view_read(pod);
        /* A job can be running a second before the kubelet reports its containers. */
        bool started = view && (view->agent_started || (view->machine && job_phase(job) == PHASE_RUNNING));
        if (started && text_equal(view->job_uid, json_text_at(job, "metadata.uid")))
            g_ptr_array_add(views, g_steal_pointer(&view));
    }
    if (views)
        g_ptr_array_sort(views, by_node);
    return views;
}

char *cluster_running_pod(const Cluster *cluster, const json_t *job, int node, GError **error) {
    g_autoptr(GPtrArray) pods = cluster_started_pods(cluster, job, error);
    const PodView *chosen = NULL;
    int running = 0;
    for (guint i = 0; pods && i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        running += !pod->agent_done;
        if (!pod->agent_done && (pod->node == node || (node == ANY_NODE && (!chosen || chosen->node == pod->node))))
            chosen = pod;
    }
    const char *name = json_text_at(job, "metadata.name");
    if (pods && !running)
        FAIL(error, ERROR_FAILED, "%s has no running pod; `mlt status %s` says why", name, name);
    else if (pods && !chosen)
        FAIL(error, ERROR_FAILED, "%s has %d running pod%s, but none is node %d; nodes are counted from 0", name,
             running, running > 1 ? "s" : "", node);
    return chosen ? kube_path("v1", "Pod", chosen->namespace, chosen->name) : NULL;
}

bool job_has_ended(const json_t *job) {
    return phase_is_final(job_phase(job)) || (job_is_local(job) && job_phase(job) == PHASE_SUSPENDED);
}

Phase job_phase(const json_t *job) {
    int phase = text_index(json_text_at(job, "status.phase"), PHASE_NAMES);
    bool current = json_int_or(job, "status.observedGeneration", 0) >= json_int_or(job, "metadata.generation", 0);
    return phase >= 0 && current ? (Phase)phase : PHASE_QUEUED;
}
