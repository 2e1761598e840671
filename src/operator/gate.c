/* Lets an agent in: its token must be bound to a pod that one of the jobs controls. */
#include "base/text.h"
#include "operator/names.h"
#include "operator/state.h"

#define TIME_TO_ENTER SECONDS(6)
#define RETRY_SEAT_EVERY 20

enum { LARGEST_HELLO = 16 * 1024 };

typedef struct {
    Operator *op;
    Channel *channel;
    KubeCall *review;
    Trigger *deadline, *retry;
    bool greeted;
    char *pod_uid;
} Visitor;

static void visitor_free(void *data) {
    Visitor *visitor = data;
    channel_free(visitor->channel);
    kube_cancel(visitor->review);
    trigger_free(visitor->deadline);
    trigger_free(visitor->retry);
    g_free(visitor->pod_uid);
    g_free(visitor);
}

static void take_seat(void *data) {
    Visitor *visitor = data;
    const PodView *pod = g_hash_table_lookup(visitor->op->pods, visitor->pod_uid);
    Job *job = pod ? g_hash_table_lookup(visitor->op->jobs, pod->job_uid) : NULL;
    Admission admission = !pod                                                ? BUSY
                          : job && text_equal(job->namespace, pod->namespace) ? job_admit(job, pod, visitor->channel)
                                                                              : DISMISSED;
    if (admission == BUSY) {
        timer_reset(visitor->retry, RETRY_SEAT_EVERY);
        return;
    }
    if (admission == DISMISSED)
        host_dismiss(visitor->channel);
    visitor->channel = NULL;
    visitor_free(visitor);
}

static void on_reviewed(void *data, const KubeReply *reply) {
    Visitor *visitor = data;
    visitor->review = NULL;
    const json_t *status = json_at(reply->body, "status");
    const char *pod_uid = json_string_value(
        json_array_get(json_object_get(json_at(status, "user.extra"), "authentication.kubernetes.io/pod-uid"), 0));
    /* A refusal only closes the stream: the fault may be the API server's, and the agent's workers should go on. */
    if (reply->error || !json_true_at(status, "authenticated") ||
        !json_has_text(json_at(status, "audiences"), TOKEN_AUDIENCE) || !pod_uid) {
        visitor_free(visitor);
        return;
    }
    visitor->pod_uid = g_strdup(pod_uid);
    take_seat(visitor);
}

static void on_hello(void *data, json_t *message) {
    Visitor *visitor = data;
    const char *token = json_text_at(message, "hello.token");
    if (visitor->greeted || !token || json_int_or(message, "hello.protocol", 0) != PROTOCOL_VERSION) {
        visitor_free(visitor);
        return;
    }
    visitor->greeted = true;
    g_autofree char *path = kube_path("authentication.k8s.io/v1", "TokenReview", NULL, NULL);
    g_autoptr(json_t) review = json_pack("{s:{s:s, s:[s]}}", "spec", "token", token, "audiences", TOKEN_AUDIENCE);
    visitor->review = kube_send(visitor->op->kube, &(KubeRequest){"POST", path, review}, on_reviewed, visitor);
}

static void on_close(void *visitor, G_GNUC_UNUSED const char *why) {
    visitor_free(visitor);
}

void gate_on_connection(void *data, int fd) {
    Operator *op = data;
    Visitor *visitor = g_new0(Visitor, 1);
    visitor->op = op;
    visitor->channel =
        channel_adopt(op->loop, fd, op->tls, &(ChannelHandler){on_hello, on_close, visitor, LARGEST_HELLO, 0});
    visitor->deadline = timer_new(op->loop, visitor_free, visitor);
    visitor->retry = timer_new(op->loop, take_seat, visitor);
    timer_reset(visitor->deadline, TIME_TO_ENTER);
}
