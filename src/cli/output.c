/* output_read. The feed is in output_feed.c. */
#include "cli/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/local_runs.h"
#include "cli/log_file.h"
#include "operator/pod_view.h"

/* Stored pieces are fetched side by side, into a scratch folder that holds this much at a time. */
enum { BATCH_PIECES = 512, BATCH_BYTES = 128 * 1024 * 1024 };

typedef struct {
    Store *store;
    char *folder; /* the store's own if it is local, else the scratch folder */
    bool is_scratch;
    StoreFiles *pieces;
} StoredLog;

static void stored_log_clear(StoredLog *log) {
    if (log->is_scratch && log->folder)
        folder_remove(log->folder, NULL);
    g_free(log->folder);
    g_clear_pointer(&log->pieces, g_ptr_array_unref);
    store_close(log->store);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoredLog, stored_log_clear)

static bool read_file(const char *path, int64_t offset, const OutputQuery *query, GError **error) {
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    LineReader lines = {query->on_line, query->data, LONGEST_LOG_LINE};
    bool ok = (fd >= 0 && log_file_feed(fd, &offset, &lines)) || FAIL_ERRNO(error, "cannot read %s", path);
    lines_finish(&lines);
    return ok;
}

static int64_t find_last(const char *path, int *lines) {
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return log_file_find_last(fd, lines);
}

static char *path_of(const StoredLog *log, guint piece) {
    return g_build_filename(log->folder, ((StoreFile *)log->pieces->pdata[piece])->key, NULL);
}

static bool fetch(const StoredLog *log, guint first, guint end, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = first; i < end; i++)
        g_ptr_array_add(files, log->pieces->pdata[i]);
    return !log->is_scratch || store_download(log->store, &(Batch){files, log->folder}, error);
}

static bool read_pieces(const StoredLog *log, guint first, guint end, int64_t offset, const OutputQuery *query,
                        GError **error) {
    for (guint i = first; i < end; i++) {
        g_autofree char *path = path_of(log, i);
        if (!read_file(path, i == first ? offset : 0, query, error))
            return false;
        if (log->is_scratch)
            unlink(path);
    }
    return true;
}

static bool read_whole(const StoredLog *log, const OutputQuery *query, GError **error) {
    for (guint first = 0, end = 0; first < log->pieces->len; first = end) {
        for (int64_t bytes = 0; end < log->pieces->len && end - first < BATCH_PIECES && bytes < BATCH_BYTES; end++)
            bytes += ((StoreFile *)log->pieces->pdata[end])->size;
        if (!fetch(log, first, end, error) || !read_pieces(log, first, end, 0, query, error))
            return false;
    }
    return true;
}

static bool read_end(const StoredLog *log, const OutputQuery *query, GError **error) {
    guint first = log->pieces->len;
    int64_t offset = 0;
    for (int missing = query->last; missing > 0 && first > 0;) {
        g_autofree char *path = path_of(log, --first);
        if (!fetch(log, first, first + 1, error))
            return false;
        offset = find_last(path, &missing);
    }
    return read_pieces(log, first, log->pieces->len, offset, query, error);
}

static bool read_stored(Cluster *cluster, const json_t *job, const OutputQuery *query, GError **error) {
    const char *home = json_text_at(job, "status.store");
    if (!home)
        return FAIL(error, ERROR_NOT_FOUND, "the job has no store, so only its present pods hold logs");
    StoreAccess access = {0};
    if (!job_is_local(job) && !cluster_reach_store(cluster, job_store_secret(job), &access, error))
        return false;
    g_autofree char *prefix = g_strconcat("logs/", json_text_at(job, "metadata.uid"), NULL),
                    *wanted = g_strdup_printf("/attempt-%06d_", query->attempt);
    g_auto(StoredLog) log = {store_open(home, &access, error), store_local_path(home, &access)};
    if (!log.store || !(log.pieces = store_list(log.store, prefix, error)))
        return false;
    g_autofree bool *unwanted = g_new(bool, log.pieces->len);
    for (guint i = 0; i < log.pieces->len; i++)
        unwanted[i] = query->one_attempt && !strstr(((StoreFile *)log.pieces->pdata[i])->key, wanted);
    store_files_drop(log.pieces, unwanted);
    if (!log.pieces->len)
        return FAIL(error, ERROR_NOT_FOUND, "no output is stored%s: %s", query->one_attempt ? " for that attempt" : "",
                    json_text_or(job, "status.message", ""));
    log.is_scratch = !log.folder;
    if (log.is_scratch && !(log.folder = g_dir_make_tmp("mlt-logs-XXXXXX", error)))
        return false;
    return query->last ? read_end(&log, query, error) : read_whole(&log, query, error);
}

typedef struct {
    const OutputQuery *query;
    bool done;
    GError **error;
} Reading;

static void on_line(void *data, const char *line, size_t length, char end) {
    const OutputQuery *query = ((Reading *)data)->query;
    query->on_line(query->data, line, length, end);
}

static void on_read(void *data, const KubeReply *reply) {
    Reading *reading = data;
    reading->done = true;
    /* 400 is a container that has not started. */
    if (reply->error && reply->status != 400)
        g_propagate_error(reading->error, g_error_copy(reply->error));
}

static bool read_pods(const Cluster *cluster, const json_t *job, const GPtrArray *pods, const OutputQuery *query,
                      GError **error) {
    for (guint i = 0; i < pods->len && !*error; i++) {
        g_autofree char *path = job_log_path(job, ((PodView *)pods->pdata[i])->name, query->last);
        Reading reading = {query, false, error};
        kube_send(cluster->kube, &(KubeRequest){.path = path, .on_line = on_line, .stall_timeout = MINUTES(1)}, on_read,
                  &reading);
        loop_run_until(cluster->loop, &reading.done);
    }
    return !*error;
}

bool output_read(Cluster *cluster, const json_t *job, const OutputQuery *query, GError **error) {
    if (query->stored || query->one_attempt)
        return read_stored(cluster, job, query, error);
    if (job_is_local(job)) {
        g_autofree char *path = local_run_console(job);
        return read_file(path, query->last ? find_last(path, &(int){query->last}) : 0, query, error);
    }
    g_autoptr(GPtrArray) pods = cluster_started_pods(cluster, job, error);
    if (!pods)
        return false;
    if (!pods->len && !json_at(job, "status.attempt"))
        return FAIL(error, ERROR_NOT_FOUND, "there is no output yet. %s", json_text_or(job, "status.message", ""));
    return pods->len ? read_pods(cluster, job, pods, query, error) : read_stored(cluster, job, query, error);
}
