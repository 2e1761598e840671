/* Ends an attempt: finds the failure that came first, and decides whether the job goes on. */
#include "base/text.h"
#include "gang/state.h"

/* How long a failure that looks like an effect waits for its cause to be reported, or to fall silent. */
#define WAIT_FOR_CAUSE (SILENCE_LIMIT + SECONDS(1))

void stop_attempt(Gang *gang, Action action) {
    Record *record = &gang->record;
    if (attempt_is_live(gang)) {
        record->ran += gang->now - record->attempt_started_at;
        record->action = action;
        history_end(gang);
    }
    record->stopped_at = gang->now;
    gang->suspicious_since = 0;
    record_changed(gang);
}

void end_job(Gang *gang, Phase phase) {
    gang->record.phase = phase;
    gang->record.ended_at = gang->now;
    record_changed(gang);
}

static void charge(Gang *gang, const Failure *failure) {
    Record *record = &gang->record;
    failure_take(&record->last_failure, failure_ref(failure));
    history_explain(gang);
    record->failures += failure->fault == FAULT_JOB;
    record_changed(gang);
    if (failure->fault == FAULT_FATAL ||
        (failure->fault == FAULT_JOB && record->failures > gang->policy.recovery.max_restarts))
        end_job(gang, PHASE_FAILED);
}

static bool has_made_progress(const Gang *gang) {
    EACH_NODE (node, gang)
        if (node->json && node->report.first_step >= 0)
            return true;
    return gang->now - gang->record.attempt_started_at > MINUTES(5) ||
           !text_equal(gang->record.resumed_from, json_text_at(newest_checkpoint(gang), "id"));
}

void accept_failure(Gang *gang, const Failure *failure, Action action) {
    Record *record = &gang->record;
    if (attempt_is_live(gang)) {
        if (has_made_progress(gang))
            record->failed_starts = 0;
        else if (record->resumed_from && text_equal(failure->reason, REASON_EXIT_CODE))
            record->failed_starts++;
        record->phase = PHASE_RESTARTING;
    }
    stop_attempt(gang, action);
    charge(gang, failure);
}

static Failure *failure_of(const Gang *gang, const Node *node) {
    int index = node_index(gang, node);
    const Report *report = &node->report;
    if (node->lost)
        return failure_new("NodeLost", FAULT_CLUSTER, index, "node %d stopped answering", index);
    bool replaced = node->removed || (node->json && !node_is_member(gang, node));
    bool current = !replaced && node->json && report->attempt == gang->record.attempt;
    if (current && report->failure && !(report->leaving && json_true_at(report->failure, "secondary")))
        return failure_from_json(report->failure);
    if (!replaced && !report->leaving && !(current && report->stage == STAGE_IDLE))
        return NULL;
    Failure *failure =
        failure_new(REASON_INTERRUPTED, FAULT_CLUSTER, index,
                    replaced ? "the agent of node %d was replaced" : "node %d was told to shut down", index);
    failure->secondary = true;
    return failure;
}

/* A cause before an effect, the cluster's doing before the job's, and otherwise the earliest. */
static Failure *first_failure(const Gang *gang) {
    Failure *first = failure_ref(gang->outside_failure);
    int64_t first_order = 0;
    EACH_NODE (node, gang) {
        g_autoptr(Failure) failure = failure_of(gang, node);
        if (!failure)
            continue;
        int better = !first ? 1 : first->secondary - failure->secondary;
        if (!better && failure->secondary)
            better = (failure->fault == FAULT_CLUSTER) - (first->fault == FAULT_CLUSTER);
        if (better > 0 || (!better && node->failure_order < first_order)) {
            failure_take(&first, g_steal_pointer(&failure));
            first_order = node->failure_order;
        }
    }
    return first;
}

static bool cause_may_follow(Gang *gang) {
    bool absent = false, undecided = false;
    if (!gang->suspicious_since)
        gang->suspicious_since = gang->now;
    EACH_NODE (node, gang) {
        if (node->removed)
            return false;
        absent |= !node->connected;
        undecided |= !node_is_member(gang, node) || !node_is_current(gang, node) || node->report.stage == STAGE_RUNNING;
    }
    /* An absent agent will come back, or be found lost. */
    return absent || (undecided && !is_due(gang, gang->suspicious_since + WAIT_FOR_CAUSE));
}

static bool is_hung(const Gang *gang) {
    bool running = false, prints_steps = false;
    EACH_NODE (node, gang) {
        if (!node_is_current(gang, node) || (node->report.stage == STAGE_RUNNING && !node->report.hung))
            return false;
        running |= node->report.stage == STAGE_RUNNING;
        prints_steps |= node->report.first_step >= 0;
    }
    return running && (prints_steps || gang->policy.recovery.hang_timeout != HANG_TIMEOUT_AUTO);
}

static void watch_live_attempt(Gang *gang) {
    bool leaving = false, whole = true, finished = true;
    EACH_NODE (node, gang) {
        leaving |= node->connected && node->report.leaving;
        whole &= node_is_current(gang, node) && node_is_member(gang, node) && !node->report.failure;
        finished &= whole && node->report.stage == STAGE_FINISHED;
    }
    g_autoptr(Failure) failure = finished ? NULL : first_failure(gang);
    /* Word of an eviction may come from the operator before the agent has its signal. */
    if (failure && ((leaving && failure->secondary) || (whole && failure->fault == FAULT_CLUSTER))) {
        accept_failure(gang, failure, ACTION_TERMINATE);
    } else if (failure && !(failure->secondary && cause_may_follow(gang))) {
        accept_failure(gang, failure, ACTION_KILL);
    } else if (!failure && is_hung(gang)) {
        failure = failure_new(REASON_HANG, FAULT_JOB, NO_NODE, "the job hung");
        failure->secondary = true;
        accept_failure(gang, failure, ACTION_DUMP);
    }
}

/* Puts a better account of the same event in place of a vague one, and charges the job at most once. */
static void refine(Gang *gang, const Failure *failure) {
    Record *record = &gang->record;
    record->failures -= record->last_failure->fault == FAULT_JOB;
    if (!phase_is_final(record->phase)) {
        charge(gang, failure);
        return;
    }
    failure_take(&record->last_failure, failure_ref(failure));
    history_explain(gang);
    record_changed(gang);
}

/* The agents' own accounts of a hang name a rank and hold its stack. */
static void refine_hang(Gang *gang) {
    EACH_NODE (node, gang) {
        const Failure *last = gang->record.last_failure;
        g_autoptr(Failure) failure = node_is_current(gang, node) ? failure_from_json(node->report.failure) : NULL;
        if (failure && text_equal(failure->reason, REASON_HANG) && last->secondary &&
            ((last->rank == NO_RANK && failure->rank != NO_RANK) || !failure->secondary))
            refine(gang, failure);
    }
}

static void watch_stopped_attempt(Gang *gang) {
    const Failure *last = gang->record.last_failure, *outside = gang->outside_failure;
    if (gang->record.action == ACTION_DUMP && last)
        refine_hang(gang);
    if (phase_is_final(gang->record.phase))
        return;
    EACH_NODE (node, gang) {
        if (!node->connected || node->report.stage != STAGE_PREPARING || !node->report.failure)
            continue;
        g_autoptr(Failure) failure = failure_from_json(node->report.failure);
        if (failure && failure->fault == FAULT_FATAL) {
            accept_failure(gang, failure, ACTION_KILL);
            return;
        }
    }
    if (!outside)
        return;
    last = gang->record.last_failure;
    bool explains_last = gang->record.phase == PHASE_RESTARTING && last && last->secondary &&
                         (last->node == outside->node || last->fault == FAULT_JOB);
    if (explains_last)
        refine(gang, outside);
    else if (outside->fault != FAULT_CLUSTER)
        accept_failure(gang, outside, ACTION_KILL);
}

void watch_attempt(Gang *gang) {
    if (attempt_is_live(gang))
        watch_live_attempt(gang);
    else
        watch_stopped_attempt(gang);
    failure_take(&gang->outside_failure, NULL);
}
