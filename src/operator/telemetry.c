/* What the operator tells of itself: its log, Kubernetes events, health and metrics. */
#include <event2/buffer.h>
#include <event2/http.h>
#include <stdio.h>

#include "base/text.h"
#include "net/socket.h"
#include "operator/names.h"
#include "operator/state.h"
#include "spec/schema.h"

enum { TELEMETRY_PORT = 8080, IDLE_SECONDS = 5, LARGEST_REQUEST = 8192 };

/* However often they are asked for, the metrics are worked out at most this often. */
#define METRICS_KEEP_FOR 250

void operator_log(const char *level, const Job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments), *time = timestamp_format(clock_now());
    va_end(arguments);
    g_autoptr(json_t) entry =
        json_pack("{s:s, s:s, s:s*, s:s*, s:o}", "time", time, "level", level, "namespace", job ? job->namespace : NULL,
                  "job", job ? job->name : NULL, "message", json_text(message));
    g_autofree char *line = json_to_text(entry);
    fprintf(stderr, "%s\n", line);
}

static void announce(const Job *job, const char *phase, const char *message) {
    bool bad = text_index(phase, WORDS("Restarting", "Failed")) >= 0;
    operator_log(bad ? "warning" : "info", job, "%s", message);
    if (text_equal(phase, PHASE_NAMES[PHASE_STARTING]))
        return;
    g_autofree char *now = timestamp_format(clock_now()), *path = kube_path("v1", "Event", job->namespace, NULL);
    g_autoptr(json_t) event =
        json_pack("{s:{s:o}, s:{s:s, s:s, s:s, s:s, s:s}, s:s, s:s, s:s, s:{s:s}, s:s, s:s, s:i}", "metadata",
                  "generateName", json_format("%s-", job->name), "involvedObject", "apiVersion", API_VERSION, "kind",
                  JOB_KIND, "namespace", job->namespace, "name", job->name, "uid", job->uid, "type",
                  bad ? "Warning" : "Normal", "reason", phase, "message", message, "source", "component", OPERATOR_NAME,
                  "firstTimestamp", now, "lastTimestamp", now, "count", 1);
    kube_send(job->op->kube, &(KubeRequest){"POST", path, event}, NULL, NULL);
}

void telemetry_on_status(const Job *job, const json_t *status) {
    if (!json_equal(json_at(job->status, "phase"), json_at(status, "phase")))
        announce(job, json_text_at(status, "phase"), json_text_at(status, "message"));
    const json_t *history = json_at(status, "history");
    size_t count = json_array_size(history);
    if (!count || json_equal(json_at(job->status, "attempt"), json_at(status, "attempt")))
        return;
    Millis started = json_int_or(json_array_get(history, count - 1), "startedAt", 0);
    const json_t *before = json_array_get(history, count - 2);
    if (!before)
        histogram_observe(&job->op->queue_waits, (double)(started - job->created_at) / 1000);
    else if (json_at(before, "reason"))
        histogram_observe(&job->op->recoveries, (double)(started - json_int_or(before, "endedAt", started)) / 1000);
}

static void add_job_gauge(GString *text, const Operator *op, const char *name, const char *help, const char *field) {
    prometheus_declare(text, name, "gauge", help);
    EACH_JOB (job, op)
        if (!job->retired && json_at(job->status, field))
            g_string_append_printf(text, "%s{namespace=\"%s\",name=\"%s\"} %g\n", name, job->namespace, job->name,
                                   json_number_value(json_at(job->status, field)));
}

static char *describe(const Operator *op) {
    GString *text = g_string_new(NULL);
    prometheus_declare(text, "mlt_leader", "gauge", "1 on the replica that runs the jobs.");
    g_string_append_printf(text, "mlt_leader %d\n", op->synced);
    int counts[PHASE_FAILED + 1] = {0};
    EACH_JOB (job, op) {
        int phase = text_index(json_text_at(job->status, "phase"), PHASE_NAMES);
        counts[MAX(phase, PHASE_QUEUED)]++;
    }
    prometheus_declare(text, "mlt_jobs", "gauge", "Jobs, by phase.");
    for (int phase = 0; phase <= PHASE_FAILED; phase++)
        g_string_append_printf(text, "mlt_jobs{phase=\"%s\"} %d\n", PHASE_NAMES[phase], counts[phase]);
    prometheus_histogram(text, "mlt_queue_wait_seconds", "From a job's creation to its first attempt.",
                         &op->queue_waits);
    prometheus_histogram(text, "mlt_recovery_seconds", "From a failure to the next attempt.", &op->recoveries);
    add_job_gauge(text, op, "mlt_job_goodput_ratio", "The share of a job's time that went into steps that were kept.",
                  "progress.goodput");
    add_job_gauge(text, op, "mlt_job_checkpoint_lag_seconds",
                  "The age of a job's oldest checkpoint that is not stored yet.", "checkpoint.lagSeconds");
    return g_string_free(text, false);
}

static void on_metrics(struct evhttp_request *request, void *op) {
    static char *text;
    static Millis made_at;
    if (!text || clock_now() - made_at > METRICS_KEEP_FOR) {
        text_take(&text, describe(op));
        made_at = clock_now();
    }
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain; version=0.0.4");
    evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

/* It comes from the one loop, so an answer shows that the loop turns. */
static void on_health(struct evhttp_request *request, G_GNUC_UNUSED void *op) {
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

/* A leader is ready once it knows the cluster; one that stands by, at once. */
static void on_readiness(struct evhttp_request *request, void *data) {
    const Operator *op = data;
    evhttp_send_reply(request, op->synced || !op->renewal ? HTTP_OK : HTTP_SERVUNAVAIL, NULL, NULL);
}

bool telemetry_serve(Operator *op, GError **error) {
    struct evhttp *http = evhttp_new(op->loop);
    evhttp_set_cb(http, "/metrics", on_metrics, op);
    evhttp_set_cb(http, "/healthz", on_health, op);
    evhttp_set_cb(http, "/readyz", on_readiness, op);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, LARGEST_REQUEST);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_SECONDS);
    int fd = socket_bind(TELEMETRY_PORT, false, error);
    return fd >= 0 && ((listen(fd, SOMAXCONN) == 0 && evhttp_accept_socket(http, fd) == 0) ||
                       FAIL_ERRNO(error, "cannot listen on port %d", TELEMETRY_PORT));
}
