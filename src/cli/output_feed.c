/* The following half of output.h. */
#include <fcntl.h>

#include "base/text.h"
#include "cli/local_runs.h"
#include "cli/log_file.h"
#include "cli/output.h"
#include "kube/watch.h"
#include "operator/pod_view.h"

#define LOOK_AGAIN_AFTER 200

typedef struct {
    OutputFeed *feed;
    char *pod;
    KubeCall *call;
    int last;
    bool readable, over, finished;
    char *last_time; /* of the last line, so that a reopened stream repeats none */
    bool catching_up;
    Millis reopen_at;
} Tail;

struct OutputFeed {
    Kube *kube;
    json_t *job;
    OutputQuery query;
    Callback on_change;
    Trigger *step;
    GError *error;

    Watch *pods;
    GHashTable *tails; /* pod UID -> Tail */

    int file; /* of a local run */
    int64_t offset;
    LineReader lines;
};

static void tail_free(void *data) {
    Tail *tail = data;
    kube_cancel(tail->call);
    g_free(tail->pod);
    g_free(tail->last_time);
    g_free(tail);
}

static void on_log_line(void *data, const char *line, size_t length, char end) {
    Tail *tail = data;
    /* The kubelet's timestamps all have the same width, so they compare as text. */
    size_t width = strcspn(line, " ");
    if (width >= length || (tail->catching_up && strncmp(line, tail->last_time, width) <= 0))
        return;
    tail->catching_up = false;
    text_take(&tail->last_time, g_strndup(line, width));
    tail->feed->query.on_line(tail->feed->query.data, line + width + 1, length - width - 1, end);
    timer_within(tail->feed->step, 0);
}

static void on_error(void *data, const GError *error) {
    OutputFeed *feed = data;
    if (!feed->error && !error_is(error, ERROR_TRANSIENT))
        feed->error = g_error_copy(error);
    timer_within(feed->step, 0);
}

static void on_log_end(void *data, const KubeReply *reply) {
    Tail *tail = data;
    tail->call = NULL;
    tail->finished = reply->status == 404 || (tail->over && !reply->error);
    tail->reopen_at = clock_now() + LOOK_AGAIN_AFTER;
    if (reply->status == 403)
        on_error(tail->feed, reply->error);
    timer_within(tail->feed->step, 0);
}

static void open_tail(Tail *tail) {
    tail->catching_up = tail->last_time != NULL;
    char *log = job_log_path(tail->feed->job, tail->pod, tail->catching_up ? 0 : tail->last);
    g_autofree char *path =
        kube_with(kube_with(kube_with(log, "follow", "true"), "timestamps", "true"), "sinceTime", tail->last_time);
    tail->call = kube_send(tail->feed->kube, &(KubeRequest){.path = path, .on_line = on_log_line}, on_log_end, tail);
}

static void step(void *data) {
    OutputFeed *feed = data;
    if (feed->file >= 0)
        log_file_feed(feed->file, &feed->offset, &feed->lines);
    GHashTableIter tails;
    void *value;
    g_hash_table_iter_init(&tails, feed->tails);
    while (g_hash_table_iter_next(&tails, NULL, &value)) {
        Tail *tail = value;
        if (tail->readable && !tail->call && !tail->finished && clock_now() >= tail->reopen_at)
            open_tail(tail);
    }
    timer_within(feed->step, LOOK_AGAIN_AFTER);
    if (feed->on_change)
        feed->on_change(feed->query.data);
}

static void on_pod(void *data, json_t *pod) {
    OutputFeed *feed = data;
    g_autoptr(PodView) view = pod_view_read(pod);
    if (!view || !text_equal(view->job_uid, json_text_at(feed->job, "metadata.uid")))
        return;
    Tail *tail = g_hash_table_lookup(feed->tails, view->uid);
    if (!tail) {
        /* All that a later pod prints is new. */
        int last = watch_has_synced(feed->pods) ? 0 : feed->query.last;
        tail = g_memdup2(&(Tail){feed, g_strdup(view->name), .last = last}, sizeof(Tail));
        g_hash_table_insert(feed->tails, g_strdup(view->uid), tail);
    }
    tail->readable |= view->agent_started;
    tail->over = view->agent_done;
    timer_within(feed->step, 0);
}

OutputFeed *output_feed_start(const Cluster *cluster, const json_t *job, const OutputQuery *query, Callback on_change) {
    OutputFeed *feed = g_new(OutputFeed, 1);
    *feed = (OutputFeed){
        .kube = cluster->kube,
        .job = json_incref((json_t *)job),
        .query = *query,
        .on_change = on_change,
        .step = timer_new(cluster->loop, step, feed),
        .tails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tail_free),
        .file = -1,
        .lines = {query->on_line, query->data, LONGEST_LOG_LINE},
    };
    g_autofree char *path = job_is_local(job) ? local_run_console(job) : job_pods_path(job);
    if (!job_is_local(job))
        feed->pods = watch_start(feed->kube, path, &(WatchHandler){on_pod, .on_error = on_error, .data = feed});
    else if ((feed->file = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        FAIL_ERRNO(&feed->error, "cannot read %s", path);
    else if (query->last)
        feed->offset = log_file_find_last(feed->file, &(int){query->last});
    timer_within(feed->step, 0);
    return feed;
}

void output_feed_free(OutputFeed *feed) {
    if (!feed)
        return;
    watch_free(feed->pods);
    g_hash_table_unref(feed->tails);
    trigger_free(feed->step);
    lines_clear(&feed->lines);
    fd_close(&feed->file);
    g_clear_error(&feed->error);
    json_decref(feed->job);
    g_free(feed);
}

static gboolean has_more(G_GNUC_UNUSED void *uid, void *value, void *all_ran) {
    const Tail *tail = value;
    return !tail->finished && (tail->readable || *(bool *)all_ran);
}

bool output_feed_is_drained(const OutputFeed *feed, bool all_ran) {
    struct stat status;
    if (!feed->pods)
        return fstat(feed->file, &status) < 0 || status.st_size <= feed->offset;
    return watch_has_synced(feed->pods) && !g_hash_table_find(feed->tails, has_more, &all_ran);
}

const GError *output_feed_error(const OutputFeed *feed) {
    return feed->error;
}
