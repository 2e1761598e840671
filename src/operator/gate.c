/* Lets an agent in: its token must be bound to a pod that one of the jobs controls. */
#include <netdb.h>
#include <unistd.h>

#include "base/text.h"
#include "operator/names.h"
#include "operator/state.h"

#define TIME_TO_ENTER SECONDS(6)
#define RETRY_SEAT_EVERY 20

enum { LARGEST_HELLO = 16 * 1024, MOST_FROM_ONE_ADDRESS = 64 };

typedef enum { ADMITTED, BUSY, DISMISSED } Admission;

typedef struct {
    Operator *op;
    Channel *channel;
    KubeCall *review;
    Trigger *deadline, *retry;
    bool greeted;
    char *address, *pod_uid;
} Visitor;

static int count_visitors(const Operator *op, const char *address, int change) {
    int count = GPOINTER_TO_INT(g_hash_table_lookup(op->visitors, address)) + change;
    if (count)
        g_hash_table_insert(op->visitors, g_strdup(address), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(op->visitors, address);
    return count;
}

static void visitor_free(void *data) {
    Visitor *visitor = data;
    count_visitors(visitor->op, visitor->address, -1);
    g_free(visitor->address);
    channel_free(visitor->channel);
    kube_cancel(visitor->review);
    trigger_free(visitor->deadline);
    trigger_free(visitor->retry);
    g_free(visitor->pod_uid);
    g_free(visitor);
}

/* Takes over the channel if the agent is ADMITTED. */
static Admission seat_agent(Job *job, const PodView *pod, Channel *channel) {
    if (job->retired || job->refusal)
        return DISMISSED;
    if (!job->host)
        return BUSY;
    Seat *seat = job_seat(job, pod->node);
    if (!seat || (!job_has_run(job) && !text_equal(pod->digest, job->pod_digest)))
        return DISMISSED;
    bool seated = text_equal(seat->pod_uid, pod->uid);
    /* A pod that is being replaced keeps its seat until it has saved, and never takes one from its successor. */
    bool on_its_way_out = pod->terminating || pod->deletion.at;
    if (on_its_way_out && (seated ? seat->vacated : seat->pod_uid != NULL))
        return DISMISSED;
    if (!seated && host_is_attached(job->host, pod->node))
        return BUSY;
    text_take(&seat->pod_uid, g_strdup(pod->uid));
    seat->vacated = false;
    seat->creations = 0;
    host_attach(job->host, pod->node, channel);
    return ADMITTED;
}

static void take_seat(void *data) {
    Visitor *visitor = data;
    const PodView *pod = g_hash_table_lookup(visitor->op->pods, visitor->pod_uid);
    Job *job = pod ? g_hash_table_lookup(visitor->op->jobs, pod->job_uid) : NULL;
    Admission admission = !pod                                                ? BUSY
                          : job && text_equal(job->namespace, pod->namespace) ? seat_agent(job, pod, visitor->channel)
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

/* Unverified, so that only a token that might do costs a review. */
static bool claims_a_known_pod(const Operator *op, const char *token) {
    g_auto(GStrv) parts = g_strsplit(token, ".", 3);
    if (g_strv_length(parts) < 3)
        return false;
    g_autofree char *padded = g_strconcat(g_strdelimit(g_strdelimit(parts[1], "-", '+'), "_", '/'), "==", NULL),
                    *text = text_from_base64(padded);
    g_autoptr(json_t) claims = json_loads(text, 0, NULL);
    return g_hash_table_contains(op->pods, json_text_or(json_object_get(claims, "kubernetes.io"), "pod.uid", ""));
}

static void on_hello(void *data, json_t *message) {
    Visitor *visitor = data;
    const char *token = json_text_at(message, "hello.token");
    if (visitor->greeted || !token || json_int_or(message, "hello.protocol", 0) != PROTOCOL_VERSION ||
        !claims_a_known_pod(visitor->op, token)) {
        visitor_free(visitor);
        return;
    }
    visitor->greeted = true;
    g_autofree char *path = kube_path("authentication.k8s.io/v1", "TokenReview", NULL, NULL);
    g_autoptr(json_t) review = json_pack("{s:{s:s, s:[s]}}", "spec", "token", token, "audiences", TOKEN_AUDIENCE);
    visitor->review = kube_send(visitor->op->reviewer, &(KubeRequest){"POST", path, review}, on_reviewed, visitor);
}

static void on_close(void *visitor, G_GNUC_UNUSED const char *why) {
    visitor_free(visitor);
}

void gate_on_connection(void *data, int fd) {
    Operator *op = data;
    struct sockaddr_storage peer = {0};
    socklen_t length = sizeof peer;
    char address[NI_MAXHOST] = "";
    getpeername(fd, (struct sockaddr *)&peer, &length);
    getnameinfo((struct sockaddr *)&peer, length, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    if (count_visitors(op, address, 0) == MOST_FROM_ONE_ADDRESS) {
        close(fd);
        return;
    }
    count_visitors(op, address, 1);
    Visitor *visitor = g_memdup2(&(Visitor){op, .address = g_strdup(address)}, sizeof(Visitor));
    visitor->channel =
        channel_adopt(op->loop, fd, op->tls, &(ChannelHandler){on_hello, on_close, visitor, LARGEST_HELLO, 0});
    visitor->deadline = timer_new(op->loop, visitor_free, visitor);
    visitor->retry = timer_new(op->loop, take_seat, visitor);
    timer_reset(visitor->deadline, TIME_TO_ENTER);
}
