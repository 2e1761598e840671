#include "base/text.h"
#include "cli/follow.h"
#include "operator/names.h"
#include "operator/pod_view.h"

enum { LONGEST_LINE = 2 * 1024 * 1024 };

static bool print_stored_logs(Cluster *cluster, const json_t *job, int attempt, LogFilter *filter, GError **error) {
    const char *home = json_text_at(job, "status.store");
    if (!home)
        return FAIL(error, ERROR_FAILED, "the job has no store, so only its present pods hold logs");
    StoreAccess access;
    g_autoptr(Store) store =
        cluster_reach_store(cluster, job_store_secret(job), &access, error) ? store_open(home, &access, error) : NULL;
    g_autofree char *folder = g_strconcat("logs/", json_text_at(job, "metadata.uid"), NULL),
                    *wanted = g_strdup_printf("/attempt-%06d_", attempt);
    g_autoptr(StoreFiles) pieces = store ? store_list(store, folder, error) : NULL;
    bool found = false;
    for (guint i = 0; pieces && i < pieces->len; i++) {
        const char *key = ((StoreFile *)pieces->pdata[i])->key;
        if (attempt >= 0 && !strstr(key, wanted))
            continue;
        g_autoptr(GString) text = store_read(store, key, error);
        if (!text)
            return false;
        LineReader lines = {log_filter_print, filter, LONGEST_LINE};
        lines_feed(&lines, text->str, text->len);
        lines_finish(&lines);
        found = true;
    }
    return found || (pieces && FAIL(error, ERROR_FAILED, "no output is stored%s: %s",
                                    attempt >= 0 ? " for that attempt" : "", json_text_or(job, "status.message", "")));
}

typedef struct {
    LogFilter filter; /* first, because the lines go to log_filter_print */
    bool done;
    GError **error;
} Reading;

static void on_read(void *data, const KubeReply *reply) {
    Reading *reading = data;
    reading->done = true;
    if (reply->error)
        g_propagate_error(reading->error, g_error_copy(reply->error));
}

static int by_node(const void *a, const void *b) {
    const PodView *first = *(PodView *const *)a, *second = *(PodView *const *)b;
    return first->node != second->node ? first->node - second->node : first->generation - second->generation;
}

/* The job's pods that have any output, in order. */
static GPtrArray *started_pods(const Cluster *cluster, const json_t *job, GError **error) {
    g_autofree char *selector = g_strconcat(JOB_LABEL "=", json_text_at(job, "metadata.name"), NULL);
    g_autofree char *path =
        kube_with(kube_path("v1", "Pod", kube_namespace(cluster->kube), NULL), "labelSelector", selector);
    g_autoptr(json_t) pods = kube_list(cluster->kube, path, error);
    GPtrArray *views = pods ? g_ptr_array_new_with_free_func((GDestroyNotify)pod_view_free) : NULL;
    JSON_EACH (pod, pods) {
        g_autoptr(PodView) view = pod_view_read(pod);
        if (view && view->agent_started && text_equal(view->job_uid, json_text_at(job, "metadata.uid")))
            g_ptr_array_add(views, g_steal_pointer(&view));
    }
    if (views)
        g_ptr_array_sort(views, by_node);
    return views;
}

static bool print_pod_logs(const Cluster *cluster, const GPtrArray *pods, const LogFilter *filter, GError **error) {
    for (guint i = 0; i < pods->len && !*error; i++) {
        g_autofree char *pod = kube_path("v1", "Pod", kube_namespace(cluster->kube), ((PodView *)pods->pdata[i])->name);
        g_autofree char *path = g_strconcat(pod, "/log?container=" TRAINER, NULL);
        Reading reading = {*filter, false, error};
        kube_send(cluster->kube, &(KubeRequest){.path = path, .on_line = log_filter_print, .stall_timeout = MINUTES(1)},
                  on_read, &reading);
        loop_run_until(cluster->loop, &reading.done);
    }
    return !*error;
}

bool logs_command(Invocation *call, GError **error) {
    gboolean follow = false, stored = false;
    int attempt = -1;
    LogFilter filter = {-1};
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("follow", 'f', &follow, "Go on until the job has ended"),
                NUMBER_OPTION("rank", &filter.rank, "Only this rank's lines"),
                FLAG_OPTION("stored", 0, &stored, "Read the store's copy, which has the pods that are gone too"),
                NUMBER_OPTION("attempt", &attempt, "Only this attempt's lines, from the store"));
    g_auto(Cluster) cluster = {0};
    if (!command_parse(call, options, error) || !cluster_open(&cluster, &call->kube, error))
        return false;
    g_autoptr(json_t) job = cluster_job(&cluster, call->words[1], error);
    g_autoptr(GPtrArray) pods = job ? started_pods(&cluster, job, error) : NULL;
    if (!pods)
        return false;
    if (follow && !stored && attempt < 0 && !phase_is_final(job_phase(job))) {
        g_autoptr(json_t) last =
            follow_job(&cluster, job, &(FollowPlan){.until = PHASE_SUCCEEDED, .logs = &filter}, error);
        return last != NULL;
    }
    if (!pods->len && !json_at(job, "status.attempt"))
        return FAIL(error, ERROR_FAILED, "there is no output yet. %s", json_text_or(job, "status.message", ""));
    return stored || attempt >= 0 || !pods->len ? print_stored_logs(&cluster, job, attempt, &filter, error)
                                                : print_pod_logs(&cluster, pods, &filter, error);
}
