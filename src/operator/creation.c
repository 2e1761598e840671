/* Creates pods, in the order in which they were asked for. Each is built only when its turn has come. */
#include "base/text.h"
#include "operator/state.h"

/* Until the watch shows the new pod, the cache says that the seat has none. */
#define TIME_TO_SEE_POD SECONDS(30)

enum { MOST_AT_ONCE = 16 };

static void create_next(Operator *op);

/* Pod Security names its level in the refusal, whether the namespace or the whole cluster sets it. */
static bool learns_to_restrict(Seat *seat, const char *message) {
    if (seat->confinement.restricted || !strstr(message, "violates PodSecurity \"restricted"))
        return false;
    seat->job->confinement.restricted = true;
    seat->creations = 0;
    return true;
}

static void on_refused(Seat *seat, const KubeReply *reply) {
    Job *job = seat->job;
    const char *message = reply->error->message;
    if (learns_to_restrict(seat, message))
        return;
    /* A full quota frees up, and a new namespace gets its default account in a moment. */
    bool passing = text_contains_any(message, WORDS("exceeded quota", "status unknown for quota",
                                                    "serviceaccount \"default\" not found", "being terminated"));
    bool lasting = reply->status == 400 || reply->status == 403 || reply->status == 413 || reply->status == 422;
    if (lasting && !passing && !job_has_run(job)) {
        g_autoptr(Failure) failure =
            failure_new("PodRefused", FAULT_FATAL, seat->index, "the API server refused the job's pod: %s", message);
        gang_on_failure(host_gang(job->host), failure, clock_now());
        host_wake(job->host);
    }
    job->quota_block = block_of_refusal(message, job->spec->least_nodes);
    text_take(&seat->refusal, g_strdup_printf("a pod cannot be created yet: %s", message));
    seat->create_at = clock_now() + backoff_delay(seat->creations, 200, SECONDS(5));
    queue_wake(job->op);
}

static void on_created(void *data, const KubeReply *reply) {
    Seat *seat = data;
    Job *job = seat->job;
    seat->call = NULL;
    job->op->creating--;
    /* After a lost reply the same name is tried again, so a pod is never made twice. */
    bool exists = !reply->error || (reply->status == 409 && strstr(reply->error->message, "already exists"));
    g_clear_pointer(&seat->refusal, g_free);
    if (exists)
        seat->create_at = clock_now() + (reply->error ? SECONDS(1) : TIME_TO_SEE_POD);
    else
        on_refused(seat, reply);
    seat->next_generation += exists && seat->creations > 10 && reply->error;
    job_wake(job);
    create_next(job->op);
}

static void create_next(Operator *op) {
    while (op->creating < MOST_AT_ONCE && op->to_create.head) {
        Seat *seat = op->to_create.head->data;
        Job *job = seat->job;
        creation_withdraw(seat);
        if (clock_now() >= seat->avoid_until)
            g_clear_pointer(&seat->avoided_machine, g_free);
        seat->creations++;
        seat->confinement = job->confinement;
        op->creating++;
        g_autoptr(json_t) pod = job_pod(job, seat);
        /* Strict, so that a misspelt field of a pod template is an error rather than dropped. */
        g_autofree char *path = kube_with(kube_path("v1", "Pod", job->namespace, NULL), "fieldValidation", "Strict");
        seat->call = kube_send(op->kube, &(KubeRequest){"POST", path, pod, .urgent = true}, on_created, seat);
    }
}

void creation_ask(Seat *seat) {
    if (seat->call || seat->link.data || !storage_is_ready(seat))
        return;
    if (clock_now() < seat->create_at) {
        timer_within(seat->job->timer, seat->create_at - clock_now());
        return;
    }
    seat->link.data = seat;
    g_queue_push_tail_link(&seat->job->op->to_create, &seat->link);
    create_next(seat->job->op);
}

void creation_withdraw(Seat *seat) {
    if (g_steal_pointer(&seat->link.data))
        g_queue_unlink(&seat->job->op->to_create, &seat->link);
}

void creation_cancel(Seat *seat) {
    creation_withdraw(seat);
    if (!seat->call)
        return;
    g_clear_pointer(&seat->call, kube_cancel);
    seat->job->op->creating--;
    create_next(seat->job->op);
}
