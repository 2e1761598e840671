/* Where a job's time went. The record has an entry for each of the last attempts, oldest first:
 *   attempt, nodes
 *   startedAt, trainingAt, keptUntil, endedAt   the start, the first step, the save that was resumed from, the end
 *   reason, cause                               of the failure that ended it */
#include <math.h>

#include "base/text.h"
#include "gang/state.h"

enum { MOST_ENTRIES = 20, LONGEST_CAUSE = 200 };

static json_t *last_of(const json_t *history) {
    return json_array_get(history, json_array_size(history) - 1);
}

static Millis progress_time(const json_t *progress) {
    return (Millis)(1000 * CLAMP(json_number_value(json_at(progress, "seconds")), 0, 1e9));
}

/* Notes how much of an attempt that has ended was kept, and returns that time. */
static Millis settle(const Gang *gang, json_t *entry) {
    Millis ended = json_int_or(entry, "endedAt", 0),
           began = json_int_or(entry, "trainingAt", json_int_or(entry, "startedAt", 0));
    Millis saved = gang->record.phase == PHASE_SUCCEEDED ? ended : json_int_or(newest_checkpoint(gang), "time", 0);
    Millis until = CLAMP(saved, began, MAX(began, ended));
    json_put(entry, "keptUntil", json_integer(until));
    return until - began;
}

void history_begin(Gang *gang) {
    Record *record = &gang->record;
    if (last_of(record->history))
        record->kept += settle(gang, last_of(record->history));
    if (json_array_size(record->history) >= MOST_ENTRIES)
        json_array_remove(record->history, 0);
    json_array_append_new(record->history, json_pack("{s:i, s:i, s:I}", "attempt", record->attempt, "nodes",
                                                     record->size, "startedAt", (json_int_t)gang->now));
}

void history_note_progress(Gang *gang, const json_t *progress) {
    json_t *entry = last_of(gang->record.history);
    if (attempt_is_live(gang) && json_at(progress, "step") && !json_at(entry, "trainingAt"))
        json_put(entry, "trainingAt",
                 json_integer(MAX(gang->now - progress_time(progress), gang->record.attempt_started_at)));
}

void history_end(Gang *gang) {
    json_put(last_of(gang->record.history), "endedAt", json_integer(gang->now));
}

void history_explain(Gang *gang) {
    const Failure *failure = gang->record.last_failure;
    g_autofree char *cause = text_printable(failure->message, LONGEST_CAUSE);
    json_put(last_of(gang->record.history), "reason", json_string(failure->reason));
    json_put(last_of(gang->record.history), "cause", json_string(cause));
}

void history_show(const Gang *gang, json_t *status) {
    const Record *record = &gang->record;
    if (!last_of(record->history))
        return;
    json_put(status, "history", json_deep_copy(record->history));
    json_t *entry = last_of(json_at(status, "history"));
    Millis kept = 0, until = json_int_or(entry, "endedAt", 0);
    if (until) {
        kept = settle(gang, entry);
    } else if (json_at(entry, "trainingAt")) {
        /* As of the latest step, so that the status of an idle job does not change. */
        kept = progress_time(gang->progress);
        until = json_int_or(entry, "trainingAt", 0) + kept;
    } else {
        until = record->attempt_started_at;
    }
    Millis wall = until - record->started_at - record->rested;
    if (wall > 0 && json_at(status, "progress.step"))
        json_put(status, "progress.goodput",
                 json_real(MIN(round(1000.0 * (double)(record->kept + kept) / (double)wall) / 1000, 1)));
}
