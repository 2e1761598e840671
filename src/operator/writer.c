/* Stores a job's status, one write at a time, each conditional on the version that it was based on. */
#include <inttypes.h>

#include "operator/state.h"
#include "operator/status.h"
#include "spec/schema.h"

#define PROGRESS_EVERY SECONDS(2)

/* The watch may deliver an object that is older than the reply to our own write. */
void writer_note_version(Job *job, const json_t *object) {
    job->resource_version =
        MAX(job->resource_version, g_ascii_strtoull(json_text_or(object, "metadata.resourceVersion", "0"), NULL, 10));
}

static void mark_saved(Job *job, int64_t revision) {
    if (!job->host || gang_is_saved(host_gang(job->host)))
        return;
    gang_on_saved(host_gang(job->host), revision);
    host_wake(job->host);
}

static void on_written(void *data, const KubeReply *reply) {
    Job *job = data;
    job->write = NULL;
    job->written_at = clock_now();
    if (reply->error) {
        if (reply->status != 409 && !job->write_failures)
            operator_log("warning", job, "cannot write the status: %s", reply->error->message);
        timer_reset(job->write_timer, backoff_delay(job->write_failures++, 10, SECONDS(2)));
        return;
    }
    telemetry_on_status(job, job->writing);
    /* Agents that join from now on are told that it has run. */
    job->briefed &= json_at(job->status, "attempt") || !json_at(job->writing, "attempt");
    job->write_failures = 0;
    writer_note_version(job, reply->body);
    json_take(&job->status, g_steal_pointer(&job->writing));
    mark_saved(job, job->writing_revision);
    job_wake(job);
}

void writer_write(void *data) {
    Job *job = data;
    if (job->write || !job->next_status)
        return;
    json_take(&job->writing, json_incref(job->next_status));
    job->writing_revision = job->next_revision;
    g_autofree char *object_path = kube_path(API_VERSION, JOB_KIND, job->namespace, job->name),
                    *path = g_strconcat(object_path, "/status", NULL);
    g_autoptr(json_t) object = json_pack("{s:s, s:s, s:{s:s, s:s, s:o}, s:O}", "apiVersion", API_VERSION, "kind",
                                         JOB_KIND, "metadata", "name", job->name, "uid", job->uid, "resourceVersion",
                                         json_format("%" PRIu64, job->resource_version), "status", job->writing);
    /* A running job's restart does not wait behind other jobs' pods. */
    job->write =
        kube_send(job->op->kube, &(KubeRequest){"PUT", path, object, .urgent = job_has_run(job)}, on_written, job);
}

/* Most of a status is as it was, and need not be held twice while the new one waits for its turn. */
static void share_unchanged(json_t *status, const json_t *stored) {
    const char *field;
    json_t *value;
    json_object_foreach (status, field, value)
        if (json_equal(value, json_object_get(stored, field)))
            json_object_set(status, field, json_object_get(stored, field));
}

void writer_submit(Job *job, json_t *status) {
    share_unchanged(status, job->writing ? job->writing : job->status);
    json_take(&job->next_status, status);
    job->next_revision = job->host ? gang_revision(host_gang(job->host)) : 0;
    if (job->write || job->write_failures)
        return;
    if (json_equal(status, job->status)) {
        json_take(&job->next_status, NULL);
        mark_saved(job, job->next_revision);
        return;
    }
    bool awaited = status_is_news(job->status, status) || (job->host && !gang_is_saved(host_gang(job->host)));
    timer_within(job->write_timer, awaited ? 0 : job->written_at + PROGRESS_EVERY - clock_now());
}
