/* Starts an attempt: chooses the checkpoint, has every node restore it, and names the members. */
#include <inttypes.h>

#include "base/digest.h"
#include "base/text.h"
#include "checkpoint/manifest.h"
#include "gang/ledger.h"
#include "gang/state.h"

#define LONGEST_BACKOFF MINUTES(1)

enum { FAILED_STARTS_ALLOWED = 2, MOST_PEERS_BESIDE_A_STORE = 64 };

static void fail_to_resume(Gang *gang, const char *message) {
    g_autoptr(Failure) failure = failure_new(REASON_BAD_RESUME, FAULT_FATAL, NO_NODE, "%s", message ? message : "");
    accept_failure(gang, failure, ACTION_KILL);
}

static void inherit(Gang *gang, const json_t *found) {
    Record *record = &gang->record;
    JSON_EACH (summary, (json_t *)found) {
        const char *id = json_text_at(summary, "id");
        if (!checkpoint_id_is_valid(id) || json_array_size(record->checkpoints) == 100)
            continue;
        json_array_append_new(record->checkpoints, ledger_entry(summary));
        record->sequence = MAX(record->sequence, checkpoint_id_sequence(id));
        if (!record->lineage && json_text_at(summary, "lineage")) {
            record->lineage = text_printable(json_text_at(summary, "lineage"), 64);
            record->first_step = json_int_or(summary, "firstStep", -1);
        }
    }
    record->discovered = true;
    record_changed(gang);
}

static void discover(Gang *gang) {
    const Result *result = assign(gang->nodes, TASK_DISCOVER, "once", json_object());
    if (result->outcome == OUTCOME_DONE)
        inherit(gang, result->value);
    else if (result->outcome == OUTCOME_FAILED)
        fail_to_resume(gang, result->message);
}

static void pass_over_newest(Gang *gang, const char *why) {
    Record *record = &gang->record;
    const json_t *bad = newest_checkpoint(gang), *next = json_array_get(record->checkpoints, 1);
    /* Training from scratch would hide the loss of stored work, so that takes the user's word. */
    if (!next && json_true_at(bad, "safe") && (gang->policy.checkpoint_store || json_at(bad, "store"))) {
        g_autofree char *message = g_strdup_printf("checkpoint %s cannot be used (%s), and there is no earlier one; "
                                                   "set checkpoints.resume to never to start over",
                                                   json_text_at(bad, "id"), why);
        fail_to_resume(gang, message);
        return;
    }
    gang_notice(gang, "Checkpoint %s was passed over (%s); went on from %s.", json_text_at(bad, "id"), why,
                json_text_or(next, "id", "the start"));
    json_array_remove(record->checkpoints, 0);
    record->failed_starts = 0;
    gang->wake_at = gang->now;
}

static bool restore(Gang *gang) {
    const json_t *entry = newest_checkpoint(gang);
    const char *store =
        json_text_or(entry, "store", json_true_at(entry, "safe") ? gang->policy.checkpoint_store : NULL);
    /* The list goes to every node, so in a large gang it would cost more than the restart. */
    bool needs_peers = entry && (!store || gang->record.size <= MOST_PEERS_BESIDE_A_STORE);
    g_autoptr(json_t) task = json_pack("{s:O*, s:s*, s:o*}", "id", json_at(entry, "id"), "store", store, "peers",
                                       needs_peers ? peer_urls(gang) : NULL);
    /* A new member, or an upload that has finished, is a new source to try. */
    g_autofree char *text = json_to_text(task), *digest = sha256_hex(text, strlen(text));
    g_autofree char *key = g_strdup_printf("%d %d %.16s", gang->record.attempt, gang->record.size, digest);
    const Result *failed = NULL;
    bool done = true;
    EACH_NODE (node, gang) {
        const Result *result = assign(node, TASK_RESTORE, key, json_incref(task));
        done &= result->outcome == OUTCOME_DONE;
        failed = result->outcome == OUTCOME_FAILED ? result : failed;
    }
    if (failed && entry)
        pass_over_newest(gang, failed->message ? failed->message : "");
    return done;
}

static void begin_attempt(Gang *gang) {
    Record *record = &gang->record;
    const json_t *entry = newest_checkpoint(gang);
    record->restarts += record->phase == PHASE_RESTARTING;
    record->phase = PHASE_RUNNING;
    record->action = ACTION_RUN;
    record->attempt++;
    record->attempt_started_at = gang->now;
    record->started_at = record->started_at ? record->started_at : gang->now;
    record->master_port = gang->nodes[0].report.master_port;
    text_take(&record->master_host, text_printable(gang->nodes[0].report.host, 64));
    text_take(&record->resumed_from, g_strdup(json_text_at(entry, "id")));
    record->resumed_step = MAX(json_int_or(entry, "step", -1), record->ignores_checkpoints ? record->resumed_step : -1);
    record->members = json_array();
    json_take(&record->addresses, gang->policy.all_listen ? json_array() : NULL);
    roster_trim(gang);
    gang->enough_since = 0;
    history_begin(gang);
    EACH_NODE (node, gang) {
        g_autofree char *address = record->addresses ? node_address(node, node->report.master_port) : NULL;
        json_array_append_new(record->addresses, json_text(address));
        json_array_append_new(record->members, json_string(node->report.agent));
        node->removed = false;
        node->failure_order = 0;
    }
    judge_forget(gang->judge);
    record_changed(gang);
}

static Millis backoff(const Record *record) {
    if (record->failures < 2 || !record->last_failure || record->last_failure->fault != FAULT_JOB)
        return 0;
    return MIN(SECONDS(1) << MIN(record->failures - 2, 10), LONGEST_BACKOFF);
}

void advance_start(Gang *gang) {
    Record *record = &gang->record;
    if (!record->discovered)
        discover(gang);
    EACH_NODE (node, gang)
        if (!node_is_current(gang, node) || node->report.stage != STAGE_IDLE || node->report.leaving)
            return;
    if (!record->discovered || gang->saving)
        return;
    if (record->members) {
        /* From here on the folders are being restored, and no longer show what the last attempt saved. */
        json_take(&record->members, NULL);
        record_changed(gang);
    }
    if (record->failed_starts >= FAILED_STARTS_ALLOWED && json_array_size(record->checkpoints) > 1)
        pass_over_newest(gang, "the job failed twice to start from it");
    if (restore(gang) && is_due(gang, record->stopped_at + backoff(record)))
        begin_attempt(gang);
}

void watch_first_step(Gang *gang) {
    Record *record = &gang->record;
    int64_t step = -1;
    EACH_NODE (node, gang)
        if (step < 0 && node_is_current(gang, node))
            step = node->report.first_step;
    if (step < 0)
        return;
    if (!record->resumed_from && record->first_step < 0) {
        record->first_step = step;
        record_changed(gang);
    }
    int64_t sequence = record->resumed_from ? checkpoint_id_sequence(record->resumed_from) : 0;
    if (step <= record->first_step && record->resumed_step > record->first_step &&
        sequence > record->protected_through) {
        record->ignores_checkpoints = true;
        record->protected_through = sequence;
        gang_notice(gang,
                    "The script started again at step %" PRId64 " although it had a checkpoint of step %" PRId64
                    "; make it load from MLT_CHECKPOINT_DIR. The earlier checkpoints are kept.",
                    step, record->resumed_step);
    }
}
