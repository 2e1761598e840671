#include "operator/plan.h"

#include "base/text.h"

#define PULL_PATIENCE MINUTES(2)
#define SIDECAR_PATIENCE SECONDS(10)
#define AGENT_PATIENCE MINUTES(30)

void plan_clear(Plan *plan) {
    g_array_unref(plan->steps);
}

static void add(Plan *plan, StepKind kind, int node, const PodView *pod) {
    plan->deletes |= kind == STEP_DELETE;
    g_array_append_vals(plan->steps, &(Step){kind, node, pod}, 1);
}

static bool has_passed(Plan *plan, const PlanInput *input, Millis time) {
    if (time > input->now)
        plan->again_at = MIN(plan->again_at, time);
    return time <= input->now;
}

static bool is_lost(const PlanInput *input, const PodView *pod) {
    const SeatView *seat = pod->node < input->nodes ? &input->seats[pod->node] : NULL;
    return seat && seat->lost && pod->machine && (!seat->pod_uid || text_equal(seat->pod_uid, pod->uid));
}

static bool any_pod(const PlanInput *input, bool (*is)(const PodView *pod)) {
    for (guint i = 0; i < input->pods->len; i++)
        if (is(input->pods->pdata[i]))
            return true;
    return false;
}

static bool lacks_volume(const PodView *pod) {
    return pod->lacks_volume && !pod->terminating;
}

static bool is_active(const PodView *pod) {
    return !pod->over;
}

/* The pod that has no volume stays, for the scheduler to try again, and the others hold no GPU meanwhile. */
static bool is_unwanted(const Plan *plan, const PlanInput *input, const PodView *pod) {
    const SeatView *seat = &input->seats[pod->node];
    return (plan->lacks_volume && pod->machine) || seat->unwanted ||
           (!pod->machine && seat->claims && !text_equal(seat->claims, pod->claims));
}

static void plan_after_the_end(Plan *plan, const PlanInput *input, const PodView *pod) {
    /* Kueue frees a group's quota only when all its pods have succeeded, or all are gone. */
    if (input->queued_by_kueue && !plan->has_active_pods && (int)input->pods->len < input->nodes && !pod->terminating)
        add(plan, STEP_DELETE, pod->node, pod);
    if (pod->over)
        return;
    if (pod->agent_done && has_passed(plan, input, input->wanted_since + SIDECAR_PATIENCE))
        add(plan, STEP_DELETE_NOW, pod->node, pod);
    /* A pod's status lags behind its agent, which may have run the whole job before the pod shows as started. */
    else if (!pod->terminating && ((!pod->agent_started && !(pod->node < input->nodes &&
                                                             text_equal(input->seats[pod->node].pod_uid, pod->uid))) ||
                                   has_passed(plan, input, input->wanted_since + AGENT_PATIENCE)))
        add(plan, STEP_DELETE, pod->node, pod);
}

/* Returns whether the pod goes on serving its node. */
static bool plan_pod(Plan *plan, const PlanInput *input, const PodView *pod) {
    if (is_lost(input, pod) && !pod->over) {
        add(plan, STEP_AVOID, pod->node, pod);
        add(plan, STEP_DELETE_NOW, pod->node, pod);
        return false;
    }
    /* Asked again until it shows, and never taken back: its replacement may exist already. */
    if (pod->deletion.at && (pod->deletion.at_once || !pod->terminating)) {
        add(plan, pod->deletion.at_once ? STEP_DELETE_NOW : STEP_DELETE, pod->node, pod);
        return false;
    }
    bool outdated = pod->node >= input->nodes || (input->digest && !text_equal(pod->digest, input->digest));
    if (input->want == WANT_ENDED && !outdated) {
        plan_after_the_end(plan, input, pod);
        return false;
    }
    if (pod->terminating)
        return false;
    bool stuck_avoiding =
        pod->avoids_a_machine && !pod->machine && has_passed(plan, input, pod->created_at + AVOID_FOR);
    if (pod->needs_user)
        add(plan, STEP_GIVE_USER, pod->node, pod);
    if (outdated || input->want == WANT_NONE || is_unwanted(plan, input, pod) ||
        (input->want == WANT_PODS &&
         (pod->agent_done || stuck_avoiding || pod->needs_user || pod->humble != input->humble))) {
        add(plan, STEP_DELETE, pod->node, pod);
        return false;
    }
    /* A job that has run does not fail because its registry is down. */
    if (pod->pull_failure && !input->has_run &&
        (pod->pull_is_hopeless || has_passed(plan, input, pod->created_at + PULL_PATIENCE)))
        add(plan, STEP_FAIL, pod->node, pod);
    return true;
}

/* Lower is a better explanation. */
static int blocker_rank(const PodView *pod) {
    return !pod ? 3 : pod->pull_failure ? 0 : pod->unschedulable ? 1 : 2;
}

Plan plan_pods(const PlanInput *input) {
    Plan plan = {.steps = g_array_new(false, false, sizeof(Step)),
                 .has_active_pods = any_pod(input, is_active),
                 .lacks_volume = !input->elastic && !input->has_run && any_pod(input, lacks_volume),
                 .again_at = NEVER};
    g_autofree const PodView **serving = g_new0(const PodView *, input->nodes);
    g_autofree bool *has_agent = g_new0(bool, input->nodes), *taken = g_new0(bool, input->nodes);
    for (guint i = 0; i < input->pods->len; i++) {
        const PodView *pod = input->pods->pdata[i];
        bool serves = plan_pod(&plan, input, pod);
        if (pod->node >= input->nodes)
            continue;
        const SeatView *seat = &input->seats[pod->node];
        bool seated = text_equal(seat->pod_uid, pod->uid);
        /* Also a pod that does not show as started: its status may be older than its agent. */
        has_agent[pod->node] |= !pod->agent_done && !is_lost(input, pod) && (seated || !seat->pod_uid);
        /* Kueue counts a pod until it has ended, and deletes a replacement that comes before. */
        taken[pod->node] |= input->queued_by_kueue && pod->machine && !pod->over;
        if (!serves)
            continue;
        const PodView *twin = serving[pod->node];
        if (twin)
            add(&plan, STEP_DELETE, pod->node, seated ? twin : pod);
        serving[pod->node] = twin && !seated ? twin : pod;
    }
    for (int node = 0; node < input->nodes; node++) {
        const PodView *pod = serving[node];
        if (!has_agent[node])
            add(&plan, STEP_VACATE, node, NULL);
        const SeatView *seat = &input->seats[node];
        if (!pod && !taken[node] && input->want == WANT_PODS && !seat->held_back && !plan.lacks_volume &&
            !seat->unwanted)
            add(&plan, STEP_CREATE, node, NULL);
        if (pod && pod->waiting && !seat->attached && blocker_rank(pod) < blocker_rank(plan.blocker))
            plan.blocker = pod;
    }
    return plan;
}
