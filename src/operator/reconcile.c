/* Brings a job's gang, claims and pods together, and works out its status. */
#include "base/text.h"
#include "operator/fixtures.h"
#include "operator/names.h"
#include "operator/state.h"
#include "operator/status.h"
#include "spec/runtime.h"

#define NEEDS_A_PLACE                                                                                                  \
    "its model would be lost; set spec.output, or give the namespace a store with `mlt install --team`"

static bool lacks_place_for_model(const Job *job) {
    return job->spec->runtime && runtime_find(job->spec->runtime, NULL) && !job->places.output &&
           !places_on_volume(&job->places, job->spec);
}

static bool is_elastic(const Job *job) {
    return job->spec && job->spec->least_nodes < job->spec->nodes;
}

static Want gangs_want(const Job *job) {
    const Gang *gang = host_gang(job->host);
    Phase phase = gang_record(gang)->phase;
    if (gang_is_dismissed(gang))
        return phase == PHASE_SUSPENDED ? WANT_NONE : WANT_ENDED;
    if (phase_is_final(phase) || job->spec->suspend || phase == PHASE_SUSPENDED)
        return WANT_NO_MORE;
    return lacks_place_for_model(job) ? WANT_NONE : WANT_PODS;
}

static void contend(Job *job, bool contends) {
    if (contends != job->contends || (contends && job->standing.turn == TURN_UNDECIDED))
        queue_wake(job->op);
    job->contends = contends;
    if (!contends) {
        job->standing = (Standing){0};
        g_clear_pointer(&job->queue_reason, g_free);
    }
}

/* Also sets about what must exist before its pods. */
static Want want_of(Job *job) {
    Want want = job->host ? gangs_want(job) : WANT_NONE;
    if (want == WANT_PODS) {
        storage_prepare(job);
        if (job->lacks_shared_claim || (job->claims_problem && !is_elastic(job)))
            want = job_has_run(job) ? WANT_NO_MORE : WANT_NONE;
    }
    contend(job, want == WANT_PODS && !is_admitted_by_others(job->spec));
    if (want != WANT_PODS || job->standing.turn > TURN_NO_GROWTH)
        return want == WANT_PODS ? WANT_NONE : want;
    furnish(job);
    bool unfurnished = job->fixtures && !job_has_run(job);
    return unfurnished || (job->contends && job->standing.turn == TURN_UNDECIDED) ? WANT_NO_MORE : WANT_PODS;
}

static bool is_unwanted(const Seat *seat) {
    const Job *job = seat->job;
    /* Without a store, the next attempt may have to get its checkpoint from a node that has been scaled away. */
    bool may_hold_files = job_has_run(job) && !job->places.home && host_is_attached(job->host, seat->index);
    return gang_is_spare(host_gang(job->host), seat->index) &&
           (seat->index >= job->spec->nodes ? !may_hold_files : job->standing.turn == TURN_NO_GROWTH);
}

static Plan make_plan(Job *job) {
    Want want = want_of(job);
    if (want != job->want)
        job->wanted_since = clock_now();
    job->want = want;
    g_autofree SeatView *seats = g_new(SeatView, job->seats->len);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    EACH_SEAT (seat, job) {
        const Gang *gang = host_gang(job->host);
        char *claims = pod_claims_text(seat->claims.names);
        g_ptr_array_add(texts, claims);
        seats[seat->index] = (SeatView){seat->pod_uid,
                                        host_is_attached(job->host, seat->index),
                                        gang_is_lost(gang, seat->index),
                                        is_unwanted(seat),
                                        seat->claims.obstacle || seat->index >= job->spec->nodes,
                                        claims};
    }
    bool has_run = job_has_run(job);
    return plan_pods(&(PlanInput){want, job->wanted_since, has_run || want == WANT_ENDED ? NULL : job->pod_digest,
                                  has_run, (int)job->seats->len, seats, pods_of(job), clock_now(), is_elastic(job),
                                  job->spec && json_at(job->spec->json, "queue"), job->standing.humble});
}

static void find_obstacle(const Job *job, const Plan *plan, StatusFacts *facts) {
    const char *refusal = NULL;
    EACH_SEAT (seat, job)
        refusal = refusal ? refusal : seat->refusal;
    const PodView *pod = plan->blocker;
    const Seat *seat = pod && !pod->machine ? job_seat(job, pod->node) : NULL;
    const char *const reasons[] = {lacks_place_for_model(job) ? NEEDS_A_PLACE : NULL,
                                   job->queue_reason,
                                   refusal,
                                   job->claims_problem,
                                   job->fixture_problem,
                                   seat && (pod->lacks_volume || !pod->unschedulable) ? seat->claims.delay : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons) && !facts->obstacle; i++)
        facts->obstacle = reasons[i];
    facts->queued = facts->obstacle || (pod && pod->unschedulable);
    facts->requeued = job->queue_reason || (pod && pod->block == BLOCK_ROOM && !is_elastic(job));
    if (!facts->obstacle && pod)
        facts->obstacle = pod->waiting;
}

static json_t *status_of(const Job *job, const Plan *plan) {
    json_t *status = job->host ? gang_status(host_gang(job->host), clock_now()) : status_of_refusal(job->refusal);
    StatusFacts facts = {.generation = job->generation, .previous = job->status, .now = clock_now()};
    g_autofree char *with_gpus = NULL;
    if (job->host) {
        json_object_update_new(status, places_to_json(&job->places));
        json_put(status, "agentImage", json_text(job->agent_image));
        json_put(status, "runtime", json_incref(job->runtimes));
        facts.durable = job_is_durable(job);
        find_obstacle(job, plan, &facts);
        int gpus = job->spec->gpus * job->spec->least_nodes;
        if (gpus && (job->queue_reason || (plan->blocker && plan->blocker->block)))
            facts.obstacle = with_gpus = g_strdup_printf("it needs %d GPU%s (%d x %d); %s", gpus, gpus > 1 ? "s" : "",
                                                         job->spec->least_nodes, job->spec->gpus, facts.obstacle);
    }
    json_put(status, "specDigest", json_text(job->digest));
    status_complete(status, &facts);
    return status;
}

/* Only where the admission policy has been removed. Going on would mix two specs in one job. */
static void refuse_late_edit(Job *job) {
    Gang *gang = host_gang(job->host);
    if (!job->edited_too_late || phase_is_final(gang_record(gang)->phase))
        return;
    g_autoptr(Failure) failure =
        failure_new("SpecChanged", FAULT_FATAL, NO_NODE,
                    "a field that is fixed once the job has started was changed; use `mlt submit --replace`");
    gang_on_failure(gang, failure, clock_now());
    host_wake(job->host);
}

void reconcile(void *data) {
    Job *job = data;
    Millis started = clock_now();
    if (!job->op->synced || job->retired || json_int_or(job->status, "gang.version", 0) > RECORD_FORMAT)
        return;
    if (!job->briefed) {
        job_brief(job);
        /* The gang advances first, and calls back. */
        if (job->host)
            return;
    }
    if (job->host) {
        job_fit_seats(job);
        refuse_late_edit(job);
    }
    g_auto(Plan) plan = make_plan(job);
    steps_take(job, &plan);
    steps_inform_gang(job);
    if (plan.again_at != NEVER)
        timer_within(job->timer, plan.again_at - clock_now());
    writer_submit(job, status_of(job, &plan));
    job->cost = job->seats->len > 100 ? clock_now() - started : 0;
    if (job->want == WANT_ENDED && !plan.has_active_pods && !plan.deletes && !job->next_status) {
        job->retired = true;
        timer_within(job->timer, 0);
    }
}
