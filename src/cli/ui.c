#include <stdio.h>

#include "base/log.h"
#include "cli/cluster.h"
#include "cli/local_runs.h"
#include "cli/transcriber.h"
#include "kube/watch.h"
#include "spec/schema.h"
#include "ui/dashboard.h"

/* Listing the local runs takes at most one part in this many of the time, however many runs and pages there are. */
enum { LISTING_SHARE = 10 };

typedef struct {
    const KubeFlags *flags;
    Board *board;
    Millis list_again_at;

    Kube *kube; /* NULL without a cluster */
    const char *path;
    Watch *watch;
    bool troubled;
    KubeCall *probe;
} Sources;

static void on_job(void *sources, json_t *job) {
    board_put(((Sources *)sources)->board, job);
}

static void on_job_delete(void *sources, const char *uid, G_GNUC_UNUSED json_t *job) {
    board_remove(((Sources *)sources)->board, uid);
}

static void on_synced(void *data) {
    Sources *sources = data;
    sources->troubled = false;
    board_set_problem(sources->board, NULL);
}

static void on_watch_error(void *data, const GError *cause) {
    Sources *sources = data;
    g_autoptr(GError) error = g_error_copy(cause);
    cluster_explain_missing(&error);
    g_prefix_error(&error, "The cluster's jobs are missing or out of date: ");
    sources->troubled = true;
    board_set_problem(sources->board, error->message);
}

static void on_probed(void *data, const KubeReply *reply) {
    Sources *sources = data;
    sources->probe = NULL;
    if (!reply->error)
        on_synced(sources);
}

/* A watch that goes on where it was interrupted does not say so. */
static void probe_cluster(Sources *sources) {
    if (!sources->troubled || sources->probe || !watch_has_synced(sources->watch))
        return;
    g_autofree char *path = kube_with(g_strdup(sources->path), "limit", "1");
    sources->probe = kube_send(sources->kube, &(KubeRequest){.path = path}, on_probed, sources);
}

static void refresh(void *data) {
    Sources *sources = data;
    probe_cluster(sources);
    Millis start = clock_now();
    if (start < sources->list_again_at)
        return;
    g_autoptr(json_t) runs = local_runs_list();
    board_set_local_runs(sources->board, runs);
    sources->list_again_at = start + (clock_now() - start) * LISTING_SHARE;
}

static void transcribe(void *sources, const json_t *job, Transcript *transcript) {
    transcriber_start(((Sources *)sources)->flags, job, transcript);
}

static bool serve(const Cluster *cluster, const KubeFlags *flags, bool everywhere, int port, GError **error) {
    const char *namespace = cluster->kube && !everywhere ? kube_namespace(cluster->kube) : NULL;
    g_autofree char *path = kube_path(API_VERSION, JOB_KIND, namespace, NULL);
    g_autofree char *scope = g_strconcat(namespace ? namespace : "all namespaces", " and this machine", NULL);
    g_autoptr(Board) board = board_new(cluster->kube ? scope : "this machine");
    Sources sources = {flags, board, .kube = cluster->kube, path};
    g_autoptr(Dashboard) dashboard =
        dashboard_open(cluster->loop, port, &(DashboardSource){board, refresh, transcribe, &sources}, error);
    if (!dashboard)
        return false;
    board_set_problem(board, cluster->kube ? "The cluster has not answered yet." : NULL);
    WatchHandler handler = {on_job, on_job_delete, on_synced, on_watch_error, &sources};
    g_autoptr(Watch) watch = sources.watch = cluster->kube ? watch_start(cluster->kube, path, &handler) : NULL;

    g_autofree char *address = dashboard_address(dashboard);
    log_line("Open this address in a browser. Ctrl-C stops the dashboard.");
    puts(address);
    fflush(stdout);
    return event_base_dispatch(cluster->loop) >= 0 || FAIL_ERRNO(error, "the dashboard stopped");
}

/* Someone who names no cluster, and has none, still gets the local runs. */
static bool open_cluster_if_any(Cluster *cluster, const KubeFlags *flags, bool named, GError **error) {
    if (cluster_open(cluster, flags, error) || named)
        return !*error;
    log_line("Showing only local runs: %s", (*error)->message);
    g_clear_error(error);
    return true;
}

bool ui_command(Invocation *call, GError **error) {
    gboolean everywhere = false, local = false;
    int port = 0;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("all-namespaces", 'A', &everywhere, "The jobs of every namespace"),
                FLAG_OPTION("local", 0, &local, "Only the runs on this machine"),
                NUMBER_OPTION("port", &port, "The port on 127.0.0.1 (default any free one)"));
    if (!command_parse(call, options, error))
        return false;
    bool named = everywhere || call->kube.namespace || call->kube.context || call->kube.kubeconfig;
    if (port < 0 || port > G_MAXUINT16)
        return FAIL(error, ERROR_INPUT, "--port takes a number up to %d, not %d", G_MAXUINT16, port);
    if (local && named)
        return FAIL(error, ERROR_INPUT, "--local leaves the cluster out, so it takes no namespace or context");
    g_auto(Cluster) cluster = {.loop = local ? loop_new() : NULL};
    return (local || open_cluster_if_any(&cluster, &call->kube, named, error)) &&
           serve(&cluster, &call->kube, everywhere, port, error);
}
