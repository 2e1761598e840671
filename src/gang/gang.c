#include "base/text.h"
#include "gang/state.h"

/* How long a failed job's agents get to finish their uploads. */
#define WIND_DOWN MINUTES(10)

GangPolicy gang_policy_of(const JobSpec *spec, const char *checkpoint_store) {
    return (GangPolicy){spec->nodes,
                        spec->keep,
                        spec->recovery,
                        spec->deadline,
                        spec->suspend,
                        checkpoint_store,
                        .all_listen = spec->framework == FRAMEWORK_TENSORFLOW,
                        spec->least_nodes};
}

Gang *gang_new(const char *job_uid, const GangPolicy *policy, const json_t *status, Millis now) {
    Gang *gang = g_new0(Gang, 1);
    gang->uid = g_strdup(job_uid);
    gang->now = now;
    record_load(&gang->record, status);
    gang_set_policy(gang, policy);
    gang->judge = judge_new(now);
    gang->progress = json_deep_copy(json_at(status, "progress"));
    return gang;
}

void gang_set_policy(Gang *gang, const GangPolicy *policy) {
    char *store = g_strdup(policy->checkpoint_store);
    g_free((char *)gang->policy.checkpoint_store);
    gang->policy = *policy;
    gang->policy.checkpoint_store = store;
    roster_arrange(gang);
}

static void clear_tasks(Gang *gang) {
    EACH_SEAT (node, gang)
        for (int kind = 0; kind < TASK_COUNT; kind++)
            json_take(&node->tasks[kind], NULL);
}

void gang_free(Gang *gang) {
    if (!gang)
        return;
    clear_tasks(gang);
    EACH_SEAT (node, gang)
        json_decref(node->json);
    abandon_round(gang);
    record_clear(&gang->record);
    judge_free(gang->judge);
    failure_unref(gang->outside_failure);
    json_decref(gang->progress);
    g_free((char *)gang->policy.checkpoint_store);
    g_free(gang->nodes);
    g_free(gang->positions);
    g_free(gang->uid);
    g_free(gang->round_problem);
    g_free(gang->uploading);
    g_free(gang->unsendable);
    g_free(gang);
}

void gang_on_report(Gang *gang, int seat, json_t *json) {
    Node *node = node_at_seat(gang, seat);
    Report report;
    report_from_json(&report, json);
    bool same_agent = node->json && text_equal(report.agent, node->report.agent);
    if (!report.agent || strlen(report.agent) > 32 || (same_agent && report.sequence < node->report.sequence))
        return;
    if (!node->failure_order && report.failure && report.attempt == gang->record.attempt)
        node->failure_order = ++gang->failures_seen;
    report.leaving |= same_agent && node->report.leaving;
    json_take(&node->json, json_incref(json));
    node->report = report;
    node->connected = true;
    node->prepared |= report.stage != STAGE_PREPARING;
    node->lost = node->machine_down = false;
}

void gang_on_disconnect(Gang *gang, int seat, Millis now) {
    Node *node = node_at_seat(gang, seat);
    if (node->connected)
        node->silent_since = now;
    node->connected = false;
}

void gang_on_removed(Gang *gang, int seat) {
    Node *node = node_at_seat(gang, seat);
    json_take(&node->json, NULL);
    node->report = (Report){0};
    node->connected = node->lost = node->machine_down = node->prepared = false;
    node->removed = true;
}

void gang_on_failure(Gang *gang, const Failure *failure, Millis now) {
    if (gang->outside_failure)
        gang_advance(gang, now);
    int seat = failure->node;
    if (seat != NO_NODE && (seat >= gang->record.capacity || gang_is_spare(gang, seat)))
        return;
    g_autoptr(json_t) copy = failure_to_json(failure);
    gang->outside_failure = failure_from_json(copy);
    gang->outside_failure->node = seat == NO_NODE ? NO_NODE : gang->positions[seat];
}

bool gang_on_leaving(Gang *gang, int seat) {
    Node *node = node_at_seat(gang, seat);
    bool is_news = node->connected && !node->report.leaving;
    node->report.leaving |= is_news;
    return is_news;
}

void gang_on_machine_down(Gang *gang, int seat) {
    Node *node = node_at_seat(gang, seat);
    node->machine_down = !node->connected;
    node->lost |= node->machine_down && node_is_spare(gang, node);
}

bool gang_set_absent(Gang *gang, int seat, bool absent) {
    Node *node = node_at_seat(gang, seat);
    bool changed = node->absent != absent;
    node->absent = absent;
    return changed;
}

static void watch_deadline(Gang *gang) {
    const Record *record = &gang->record;
    if (!attempt_is_live(gang) || !gang->policy.deadline ||
        !is_due(gang, record->attempt_started_at + gang->policy.deadline - record->ran))
        return;
    g_autofree char *deadline = duration_format(gang->policy.deadline);
    g_autoptr(Failure) failure =
        failure_new("DeadlineExceeded", FAULT_FATAL, NO_NODE, "the job reached its deadline of %s", deadline);
    accept_failure(gang, failure, ACTION_TERMINATE);
}

static bool all_finished(const Gang *gang) {
    EACH_NODE (node, gang)
        if (!node_is_member(gang, node) || node->report.attempt != gang->record.attempt ||
            node->report.stage != STAGE_FINISHED)
            return false;
    return attempt_is_live(gang);
}

/* Where two nodes wrote the same path, the lower one keeps it and the other's goes into node-N/. */
static bool deliver(Gang *gang) {
    g_autoptr(json_t) taken = json_object();
    g_autofree char *key = g_strdup_printf("%d", gang->record.attempt);
    bool done = true;
    EACH_NODE (node, gang) {
        json_t *displaced = json_object();
        JSON_EACH (output, node->report.outputs) {
            const char *path = json_string_value(output);
            json_object_set_new(json_object_get(taken, path) ? displaced : taken, path, json_true());
        }
        done &= assign(node, TASK_DELIVER, key, json_pack("{s:o}", "displaced", displaced))->outcome == OUTCOME_DONE;
    }
    return done;
}

static void advance_live(Gang *gang) {
    watch_first_step(gang);
    if (all_finished(gang)) {
        if (deliver(gang) && !gang->saving && !gang->sending) {
            stop_attempt(gang, ACTION_KILL);
            end_job(gang, PHASE_SUCCEEDED);
        }
    } else if (gang->policy.suspend || roster_is_outdated(gang)) {
        stop_attempt(gang, ACTION_TERMINATE);
    }
}

static bool is_settled(const Gang *gang) {
    EACH_NODE (node, gang)
        if (node->connected && (node->report.stage == STAGE_RUNNING || !node_is_current(gang, node)))
            return false;
    return !attempt_is_live(gang) && !gang->saving && !gang->sending;
}

static void suspend(Gang *gang) {
    gang->record.phase = PHASE_SUSPENDED;
    gang->record.ended_at = gang->now;
    json_take(&gang->record.members, NULL);
    record_changed(gang);
}

static void advance_stopped(Gang *gang) {
    Record *record = &gang->record;
    if (gang->policy.suspend) {
        if (record->phase != PHASE_SUSPENDED && gang->settled)
            suspend(gang);
        return;
    }
    if (record->phase == PHASE_SUSPENDED || record->phase == PHASE_RUNNING) {
        if (record->phase == PHASE_SUSPENDED && record->started_at)
            record->rested += gang->now - record->ended_at;
        record->ended_at = 0;
        record->phase = PHASE_STARTING;
        record_changed(gang);
    }
    if (roster_choose(gang))
        advance_start(gang);
}

static bool may_dismiss(Gang *gang) {
    const Record *record = &gang->record;
    if (record->phase != PHASE_FAILED)
        return record->phase == PHASE_SUCCEEDED || record->phase == PHASE_SUSPENDED;
    const Recovery *recovery = &gang->policy.recovery;
    return is_due(gang, record->ended_at + recovery->hold_on_failure) &&
           (gang->settled || is_due(gang, record->ended_at + recovery->grace_period + WIND_DOWN));
}

Millis gang_advance(Gang *gang, Millis now) {
    gang->now = now;
    gang->wake_at = NEVER;
    gang->saving = gang->sending = false;
    int64_t revision = gang->revision;
    clear_tasks(gang);
    EACH_NODE (node, gang) {
        if (node_is_current(gang, node) && node_is_member(gang, node) &&
            (json_at(node->report.progress, "step") || json_object_size(json_at(node->report.progress, "metrics")))) {
            json_take(&gang->progress, json_incref(node->report.progress));
            history_note_progress(gang, gang->progress);
            break;
        }
    }
    if (gang->record.phase != PHASE_SUCCEEDED && gang->record.phase != PHASE_SUSPENDED) {
        watch_liveness(gang);
        watch_attempt(gang);
        if (!all_finished(gang))
            watch_deadline(gang);
        advance_commits(gang);
        advance_uploads(gang);
    }
    failure_take(&gang->outside_failure, NULL);
    gang->settled = is_settled(gang);
    if (attempt_is_live(gang))
        advance_live(gang);
    else if (!phase_is_final(gang->record.phase))
        advance_stopped(gang);
    gang->dismissed = may_dismiss(gang);
    /* One change can allow the next, and the tasks were set before it. */
    return gang->revision != revision ? gang_advance(gang, now) : gang->wake_at;
}

bool gang_order(const Gang *gang, int seat, Order *order) {
    const Node *node = node_at_seat(gang, seat);
    const Record *record = &gang->record;
    if (!node->connected || !gang_is_saved(gang))
        return false;
    *order = (Order){.action = record->action,
                     .attempt = record->attempt,
                     .mark = judge_mark(gang->judge),
                     .committed = json_text_at(newest_checkpoint(gang), "id")};
    if (gang->dismissed || (node->report.leaving && (gang->settled || node_is_spare(gang, node)))) {
        order->action = ACTION_EXIT;
        order->unfinished = !phase_is_final(record->phase);
        return true;
    }
    if (node_is_spare(gang, node) || (order->action == ACTION_RUN && !node_is_member(gang, node)))
        order->action = ACTION_KILL;
    if (order->action == ACTION_RUN) {
        order->master_host = record->master_host;
        order->master_port = record->master_port;
        order->addresses = record->addresses;
    }
    memcpy(order->tasks, node->tasks, sizeof order->tasks);
    return true;
}

const Record *gang_record(const Gang *gang) {
    return &gang->record;
}

int64_t gang_revision(const Gang *gang) {
    return gang->revision;
}

void gang_on_saved(Gang *gang, int64_t revision) {
    gang->saved_revision = MAX(gang->saved_revision, revision);
}

bool gang_is_saved(const Gang *gang) {
    return gang->saved_revision == gang->revision;
}

int gang_node_at(const Gang *gang, int seat) {
    return gang_is_spare(gang, seat) ? NO_NODE : gang->positions[seat];
}

bool gang_is_spare(const Gang *gang, int seat) {
    return node_is_spare(gang, node_at_seat(gang, seat));
}

Millis gang_silence(const Gang *gang, int seat, Millis now) {
    return node_at_seat(gang, seat)->connected ? 0 : now - node_at_seat(gang, seat)->silent_since;
}

bool gang_is_lost(const Gang *gang, int seat) {
    return node_at_seat(gang, seat)->lost;
}

bool gang_is_dismissed(const Gang *gang) {
    return gang->dismissed && gang_is_saved(gang);
}
