/* Turns a complete save into a checkpoint. */
#include "base/text.h"
#include "checkpoint/manifest.h"
#include "gang/ledger.h"
#include "gang/state.h"

#define RETRY_AFTER_ERROR SECONDS(5)

void abandon_round(Gang *gang) {
    Round *round = &gang->round;
    g_free(round->id);
    verdict_clear(&round->verdict);
    json_decref(round->versions);
    json_decref(round->manifest);
    *round = (Round){0};
}

static void begin_round(Gang *gang, Verdict *verdict) {
    Record *record = &gang->record;
    Round *round = &gang->round;
    /* Saved before it is used, so that no later host gives the number out again. */
    round->id = checkpoint_id(++record->sequence, record->attempt, gang->uid);
    record_changed(gang);
    round->verdict = *verdict;
    *verdict = (Verdict){0};
    round->versions = json_array();
    EACH_NODE (node, gang) {
        json_t *versions = json_object();
        JSON_EACH (unit, round->verdict.units)
            json_object_set_new(
                versions, json_string_value(unit),
                json_integer(json_int_or(json_object_get(node->report.saves, json_string_value(unit)), "version", 0)));
        json_array_append_new(round->versions, versions);
    }
}

/* Whether every node has done its task. A failure abandons the round. */
static bool collect(Gang *gang, TaskKind kind) {
    Round *round = &gang->round;
    bool done = true;
    const Result *failed = NULL;
    EACH_NODE (node, gang) {
        json_t *task = kind == TASK_COMMIT ? json_pack("{s:O}", "manifest", round->manifest)
                                           : json_pack("{s:O, s:O}", "units",
                                                       json_array_get(round->versions, (size_t)node_index(gang, node)),
                                                       "passed", round->verdict.passed);
        const Result *result = assign(node, kind, round->id, task);
        done &= result->outcome == OUTCOME_DONE;
        if (result->outcome == OUTCOME_FAILED || (result->outcome == OUTCOME_STALE && !failed))
            failed = result;
    }
    if (!failed)
        return done;
    if (failed->outcome == OUTCOME_FAILED) {
        text_take(&gang->round_problem, g_strdup(failed->message));
        gang->next_round_at = gang->now + RETRY_AFTER_ERROR;
    }
    abandon_round(gang);
    gang->wake_at = gang->now;
    return false;
}

static json_t *make_manifest(const Gang *gang) {
    const Record *record = &gang->record;
    const Round *round = &gang->round;
    json_t *manifest = json_pack(
        "{s:s, s:s, s:I, s:I, s:I, s:b, s:O*}", "id", round->id, "lineage",
        record->lineage ? record->lineage : gang->uid, "time", (json_int_t)round->verdict.saved_at, "step",
        (json_int_t)round->verdict.step, "firstStep", (json_int_t)record->first_step, "certain", round->verdict.certain,
        "experiment", json_at(gang->nodes[0].report.results[TASK_SNAPSHOT].value, "experiment"));
    g_autoptr(json_t) node_files = json_array();
    EACH_NODE (node, gang)
        json_array_append_new(node_files, json_pack("O?", json_at(node->report.results[TASK_SNAPSHOT].value, "files")));
    checkpoint_manifest_fill(manifest, node_files);
    return manifest;
}

/* Saving the same thing again, or what an earlier attempt had passed already, is no progress. */
static bool is_progress(const Gang *gang, const json_t *entry) {
    const json_t *previous = newest_checkpoint(gang);
    int64_t step = json_int_or(entry, "step", -1);
    if (json_equal(json_at(entry, "digest"), json_at(previous, "digest")))
        return false;
    if (gang->record.ignores_checkpoints && step <= gang->record.resumed_step)
        return false;
    return step < 0 ? gang->record.first_step < 0 : step != json_int_or(previous, "step", -1);
}

static void finish_round(Gang *gang) {
    Record *record = &gang->record;
    json_t *entry = ledger_entry(gang->round.manifest);
    if (is_progress(gang, entry))
        record->failures = attempt_is_live(gang) || !record->last_failure
                               ? 0
                               : MIN(record->failures, record->last_failure->fault == FAULT_JOB);
    record->failed_starts = 0;
    gang->committed_at = gang->now;
    record->commits_explicitly |= gang->round.verdict.explicit;
    json_array_insert_new(record->checkpoints, 0, entry);
    record_changed(gang);
    g_clear_pointer(&gang->round_problem, g_free);
    abandon_round(gang);
}

static Verdict hear(Gang *gang) {
    g_autofree const Report **reports = g_new(const Report *, gang->record.size);
    bool undisturbed = attempt_is_live(gang);
    EACH_NODE (node, gang) {
        reports[node_index(gang, node)] = &node->report;
        undisturbed &= !node->report.failure && !node->report.leaving;
    }
    Verdict verdict = judge_hear(
        gang->judge, &(Hearing){reports, gang->record.size, undisturbed, gang->record.commits_explicitly, gang->now});
    is_due(gang, verdict.ask_again_at);
    return verdict;
}

static void advance_round(Gang *gang) {
    Round *round = &gang->round;
    if (!round->manifest && collect(gang, TASK_SNAPSHOT))
        round->manifest = make_manifest(gang);
    if (round->manifest && collect(gang, TASK_COMMIT))
        finish_round(gang);
}

void advance_commits(Gang *gang) {
    const char *newest = json_text_or(newest_checkpoint(gang), "id", "");
    bool present = true, on_newest = true;
    EACH_NODE (node, gang) {
        /* A save is whole only with every member's part, and after a restore the attempt's files are gone. */
        if (node->removed || (node->json && !node_is_member(gang, node)) || !gang->record.members) {
            abandon_round(gang);
            return;
        }
        present &= node_is_current(gang, node);
        on_newest &= text_equal(node->report.base, newest);
    }
    if (present && on_newest) {
        g_auto(Verdict) verdict = hear(gang);
        if (verdict.units && !gang->round.id && is_due(gang, gang->next_round_at))
            begin_round(gang, &verdict);
        /* A restart does not wait for a copy that keeps failing; success does. */
        gang->saving |= verdict.units && attempt_is_live(gang);
    }
    gang->saving |= gang->round.id || !present || !on_newest;
    if (gang->round.id)
        advance_round(gang);
}
