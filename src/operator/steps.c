/* Carries out a plan. */
#include "base/log.h"
#include "base/text.h"
#include "operator/pod.h"
#include "operator/state.h"

#define REPEAT_DELETE_AFTER SECONDS(5)
#define CHECK_MACHINE_EVERY SECONDS(5)
/* Until the watch shows the new pod, the cache says that the node has none. */
#define TIME_TO_SEE_POD SECONDS(30)

void seat_clear(Seat *seat) {
    kube_cancel(seat->call);
    kube_cancel(seat->machine_call);
    json_decref(seat->to_create);
    g_free(seat->pod_uid);
    g_free(seat->avoided_machine);
}

static void send_creation(Seat *seat);

static void on_refused(Seat *seat, const KubeReply *reply) {
    Job *job = seat->job;
    const char *message = reply->error->message;
    /* A full quota frees up, and a new namespace gets its default account in a moment. */
    bool passing = text_contains_any(message, WORDS("exceeded quota", "status unknown for quota",
                                                    "serviceaccount \"default\" not found", "being terminated"));
    bool lasting = reply->status == 400 || reply->status == 403 || reply->status == 413 || reply->status == 422;
    if (lasting && !passing && !job_has_run(job)) {
        g_autoptr(Failure) failure = failure_new("PodRefused", FAULT_FATAL, (int)(seat - job->seats),
                                                 "the API server refused the job's pod: %s", message);
        gang_on_failure(host_gang(job->host), failure, clock_now());
    }
    text_take(&job->create_problem, g_strdup_printf("a pod cannot be created yet: %s", message));
    seat->create_at = clock_now() + backoff_delay(seat->creations, 200, SECONDS(10));
}

static void on_created(void *data, const KubeReply *reply) {
    Seat *seat = data;
    Job *job = seat->job;
    seat->call = NULL;
    bool exists = !reply->error || reply->status == 409;
    json_array_remove(seat->to_create, 0);
    if (exists && json_array_size(seat->to_create)) {
        send_creation(seat);
        return;
    }
    json_take(&seat->to_create, NULL);
    if (!reply->error)
        g_clear_pointer(&job->create_problem, g_free);
    /* After a lost reply the same name is tried again, so a pod is never made twice. */
    if (exists)
        seat->create_at = clock_now() + (reply->error ? SECONDS(1) : TIME_TO_SEE_POD);
    else
        on_refused(seat, reply);
    seat->next_generation += exists && seat->creations > 10;
    job_wake(job);
}

static void send_creation(Seat *seat) {
    const json_t *object = json_array_get(seat->to_create, 0);
    /* Strict, so that a misspelt field of a pod template is an error rather than dropped. */
    g_autofree char *path = kube_with(kube_path("v1", json_text_at(object, "kind"), seat->job->namespace, NULL),
                                      "fieldValidation", "Strict");
    seat->call = kube_send(seat->job->op->kube, &(KubeRequest){"POST", path, object}, on_created, seat);
}

static void create_pod(Job *job, int node) {
    Seat *seat = &job->seats[node];
    if (seat->call)
        return;
    if (clock_now() < seat->create_at) {
        timer_within(job->timer, seat->create_at - clock_now());
        return;
    }
    if (clock_now() >= seat->avoid_until)
        g_clear_pointer(&seat->avoided_machine, g_free);
    const Operator *op = job->op;
    PodRequest request = {
        job->spec,        job->namespace, job->name,       job->uid, job->pod_digest,       &job->places,
        job->agent_image, op->address,    op->certificate, node,     seat->next_generation, seat->avoided_machine};
    seat->creations++;
    seat->to_create = pod_build_claims(&request);
    json_array_append_new(seat->to_create, pod_build(&request));
    send_creation(seat);
}

static void delete_pod(Job *job, const PodView *pod, bool at_once) {
    Deletion *asked = &((PodView *)g_hash_table_lookup(job->op->pods, pod->uid))->deletion;
    timer_within(job->timer, REPEAT_DELETE_AFTER);
    if (clock_now() - asked->at < REPEAT_DELETE_AFTER && asked->at_once == at_once)
        return;
    *asked = (Deletion){clock_now(), at_once};
    g_autofree char *path = kube_path("v1", "Pod", job->namespace, pod->name);
    g_autoptr(json_t) options = json_pack("{s:{s:s}, s:o*}", "preconditions", "uid", pod->uid, "gracePeriodSeconds",
                                          at_once ? json_integer(0) : NULL);
    kube_send(job->op->kube, &(KubeRequest){"DELETE", path, options}, NULL, NULL);
}

static void vacate(Job *job, int node) {
    Seat *seat = &job->seats[node];
    if (!seat->vacated)
        host_remove(job->host, node);
    seat->vacated = true;
}

/* A pod that the cache shows has used up its name, and ends the wait for it. */
static void note_generations(Job *job) {
    const GPtrArray *pods = pods_of(job);
    for (guint i = 0; i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        Seat *seat = pod->node < job->nodes ? &job->seats[pod->node] : NULL;
        if (!seat || pod->generation < seat->next_generation || seat->call)
            continue;
        seat->next_generation = pod->generation + 1;
        /* Pods that keep ending before their agent joins are replaced ever more slowly. */
        seat->create_at = clock_now() + (seat->creations > 1 ? backoff_delay(seat->creations, 200, MINUTES(1)) : 0);
    }
}

void steps_take(Job *job, const Plan *plan) {
    note_generations(job);
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *step = &g_array_index(plan->steps, Step, i);
        switch (step->kind) {
        case STEP_CREATE:
            create_pod(job, step->node);
            break;
        case STEP_DELETE:
        case STEP_DELETE_NOW:
            delete_pod(job, step->pod, step->kind == STEP_DELETE_NOW);
            break;
        case STEP_AVOID:
            log_line("%s/%s: pod %s on %s is lost", job->namespace, job->name, step->pod->name, step->pod->machine);
            text_take(&job->seats[step->node].avoided_machine, g_strdup(step->pod->machine));
            job->seats[step->node].avoid_until = clock_now() + AVOID_FOR;
            break;
        case STEP_VACATE:
            vacate(job, step->node);
            break;
        case STEP_FAIL:
            if (!phase_is_final(gang_record(host_gang(job->host))->phase)) {
                gang_on_failure(host_gang(job->host), step->pod->pull_failure, clock_now());
                host_wake(job->host);
            }
            break;
        }
    }
}

static void on_machine(void *data, const KubeReply *reply) {
    Seat *seat = data;
    seat->machine_call = NULL;
    const json_t *ready = json_find(json_at(reply->body, "status.conditions"), "type", "Ready");
    if (reply->status == 404 || (ready && !text_equal(json_text_at(ready, "status"), "True"))) {
        text_take(&seat->pod_uid, g_strdup(seat->checked_pod_uid));
        seat->vacated = false;
        gang_on_machine_down(host_gang(seat->job->host), (int)(seat - seat->job->seats));
        job_wake(seat->job);
    }
}

void steps_check_machines(Job *job) {
    const GPtrArray *pods = pods_of(job);
    Millis now = clock_now();
    for (guint i = 0; i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        if (pod->node >= job->nodes || !pod->machine || pod->over || host_is_attached(job->host, pod->node))
            continue;
        Seat *seat = &job->seats[pod->node];
        timer_within(job->timer, CHECK_MACHINE_EVERY);
        Millis silence = MIN(gang_silence(host_gang(job->host), pod->node, now), now - pod->created_at);
        if (seat->machine_call || now < seat->next_machine_check || silence < CHECK_MACHINE_EVERY)
            continue;
        seat->next_machine_check = now + CHECK_MACHINE_EVERY;
        g_strlcpy(seat->checked_pod_uid, pod->uid, sizeof seat->checked_pod_uid);
        g_autofree char *path = kube_path("v1", "Node", NULL, pod->machine);
        seat->machine_call = kube_send(job->op->kube, &(KubeRequest){.path = path}, on_machine, seat);
    }
}
