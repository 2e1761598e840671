/* Carries out a plan. */
#include "base/text.h"
#include "operator/state.h"

#define REPEAT_DELETE_AFTER SECONDS(5)
/* A new machine may show in the cache later than its first pod. */
#define CHECK_MACHINE_AFTER SECONDS(5)

static void delete_pod(Job *job, const PodView *pod, bool at_once) {
    Deletion *asked = &((PodView *)g_hash_table_lookup(job->op->pods, pod->uid))->deletion;
    timer_within(job->timer, REPEAT_DELETE_AFTER);
    if (clock_now() - asked->at < REPEAT_DELETE_AFTER && asked->at_once == at_once)
        return;
    *asked = (Deletion){clock_now(), at_once};
    queue_wake(job->op);
    g_autofree char *path = kube_path("v1", "Pod", job->namespace, pod->name);
    g_autoptr(json_t) options = json_pack("{s:{s:s}, s:o*}", "preconditions", "uid", pod->uid, "gracePeriodSeconds",
                                          at_once ? json_integer(0) : NULL);
    kube_send(job->op->kube, &(KubeRequest){"DELETE", path, options}, NULL, NULL);
}

static void vacate(Seat *seat) {
    if (!seat->vacated)
        host_remove(seat->job->host, seat->index);
    seat->vacated = true;
}

/* A pod that the cache shows has used up its name, and ends the wait for it. */
static void note_generations(Job *job) {
    const GPtrArray *pods = pods_of(job);
    for (guint i = 0; i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        Seat *seat = job_seat(job, pod->node);
        if (!seat || pod->generation < seat->next_generation || seat->call)
            continue;
        seat->next_generation = pod->generation + 1;
        /* Pods that keep ending before their agent joins are replaced ever more slowly. */
        seat->create_at = clock_now() + (seat->creations > 1 ? backoff_delay(seat->creations, 200, MINUTES(1)) : 0);
    }
}

static void take_step(Job *job, const Step *step) {
    Seat *seat = job_seat(job, step->node);
    switch (step->kind) {
    case STEP_CREATE:
        creation_ask(seat);
        break;
    case STEP_DELETE:
    case STEP_DELETE_NOW:
        delete_pod(job, step->pod, step->kind == STEP_DELETE_NOW);
        break;
    case STEP_AVOID:
        operator_log("warning", job, "pod %s on %s is lost", step->pod->name, step->pod->machine);
        text_take(&seat->avoided_machine, g_strdup(step->pod->machine));
        seat->avoid_until = clock_now() + AVOID_FOR;
        break;
    case STEP_VACATE:
        vacate(seat);
        break;
    case STEP_FAIL:
        if (!phase_is_final(gang_record(host_gang(job->host))->phase) &&
            !gang_is_spare(host_gang(job->host), step->node)) {
            gang_on_failure(host_gang(job->host), step->pod->pull_failure, clock_now());
            host_wake(job->host);
        }
        break;
    case STEP_GIVE_USER:
        job->confinement.needs_user = true;
        break;
    }
}

/* Drops what was asked for a seat that the plan no longer wants a pod for. */
static void forget_unwanted(Job *job, const Plan *plan) {
    g_autofree bool *wanted = g_new0(bool, job->seats->len);
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *step = &g_array_index(plan->steps, Step, i);
        if (step->kind == STEP_CREATE)
            wanted[step->node] = true;
    }
    bool refused = false;
    EACH_SEAT (seat, job) {
        if (!wanted[seat->index])
            creation_withdraw(seat);
        if (!wanted[seat->index] && !seat->claims.obstacle)
            g_clear_pointer(&seat->refusal, g_free);
        /* Pods that were given up for the queue's sake have not failed. */
        if (job->standing.turn > TURN_GO && !wanted[seat->index])
            seat->creations = 0;
        refused |= seat->refusal != NULL;
    }
    job->quota_block = refused ? job->quota_block : BLOCK_NONE;
}

void steps_take(Job *job, const Plan *plan) {
    forget_unwanted(job, plan);
    note_generations(job);
    for (guint i = 0; i < plan->steps->len; i++)
        take_step(job, &g_array_index(plan->steps, Step, i));
}

static void check_machine(Job *job, const PodView *pod) {
    Gang *gang = host_gang(job->host);
    if (json_true_at(json_object_get(operator_sees(job->op, MACHINES, ""), pod->machine), "ready") ||
        gang_is_lost(gang, pod->node))
        return;
    Millis now = clock_now(), silence = MIN(gang_silence(gang, pod->node, now), now - pod->created_at);
    if (silence < CHECK_MACHINE_AFTER) {
        timer_within(job->timer, CHECK_MACHINE_AFTER - silence);
        return;
    }
    Seat *seat = job_seat(job, pod->node);
    text_take(&seat->pod_uid, g_strdup(pod->uid));
    seat->vacated = false;
    gang_on_machine_down(gang, pod->node);
    host_wake(job->host);
}

void steps_inform_gang(Job *job) {
    const GPtrArray *pods = pods_of(job);
    g_autofree bool *stuck = g_new0(bool, job->seats->len);
    bool watches = job->host && job->want != WANT_ENDED && gang_record(host_gang(job->host))->phase != PHASE_SUSPENDED;
    for (guint i = 0; watches && i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        if (!job_seat(job, pod->node))
            continue;
        stuck[pod->node] |= pod->unschedulable && !pod->terminating;
        if (pod->terminating && text_equal(job_seat(job, pod->node)->pod_uid, pod->uid) &&
            gang_on_leaving(host_gang(job->host), pod->node))
            host_wake(job->host);
        if (pod->machine && !pod->over && !pod->deletion.at_once && !host_is_attached(job->host, pod->node))
            check_machine(job, pod);
    }
    EACH_SEAT (seat, job) {
        bool absent = stuck[seat->index] || seat->refusal || job->standing.turn == TURN_NO_GROWTH;
        if (gang_set_absent(host_gang(job->host), seat->index, absent))
            host_wake(job->host);
    }
}
