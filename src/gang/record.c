#include "gang/record.h"

#include "base/text.h"
#include "checkpoint/manifest.h"

const char *const PHASE_NAMES[] = {"Queued",    "Starting",  "Running", "Restarting",
                                   "Suspended", "Succeeded", "Failed",  NULL};

bool phase_is_final(Phase phase) {
    return phase == PHASE_SUCCEEDED || phase == PHASE_FAILED;
}

void record_load(Record *record, const json_t *status) {
    const json_t *gang = json_at(status, "gang");
    int phase = text_index(json_text_at(gang, "phase"), PHASE_NAMES),
        action = text_index(json_text_at(gang, "action"), ACTION_NAMES);
    *record = (Record){
        .phase = (Phase)MAX(phase, PHASE_STARTING),
        .action = (Action)MAX(action, ACTION_KILL),
        .attempt = (int)json_int_or(status, "attempt", -1),
        .restarts = (int)json_int_or(status, "restarts", 0),
        .failures = (int)json_int_or(gang, "failures", 0),
        .size = (int)json_int_or(gang, "size", 0),
        .capacity = (int)json_int_or(gang, "capacity", 0),
        .seats = json_deep_copy(json_at(gang, "seats")),
        .history =
            json_is_array(json_at(status, "history")) ? json_deep_copy(json_at(status, "history")) : json_array(),
        .kept = json_int_or(gang, "kept", 0),
        .rested = json_int_or(gang, "rested", 0),
        .members = json_deep_copy(json_at(gang, "members")),
        .master_host = g_strdup(json_text_at(gang, "masterHost")),
        .master_port = (int)json_int_or(gang, "masterPort", 0),
        .addresses = json_deep_copy(json_at(gang, "addresses")),
        .last_failure = failure_from_json(json_at(status, "lastFailure")),
        .started_at = json_int_or(gang, "startedAt", 0),
        .attempt_started_at = json_int_or(gang, "attemptStartedAt", 0),
        .stopped_at = json_int_or(gang, "stoppedAt", 0),
        .ended_at = json_int_or(gang, "endedAt", 0),
        .ran = json_int_or(gang, "ran", 0),
        .checkpoints = json_array(),
        .discovered = json_true_at(gang, "discovered"),
        .sequence = json_int_or(gang, "sequence", 0),
        .lineage = g_strdup(json_text_at(gang, "lineage")),
        .resumed_from = g_strdup(json_text_at(gang, "resumedFrom")),
        .failed_starts = (int)json_int_or(gang, "failedStarts", 0),
        .resumed_step = json_int_or(gang, "resumedStep", -1),
        .first_step = json_int_or(gang, "firstStep", -1),
        .protected_through = json_int_or(gang, "protectedThrough", 0),
        .ignores_checkpoints = json_true_at(gang, "ignoresCheckpoints"),
        .commits_explicitly = json_true_at(gang, "commitsExplicitly"),
        .notice = g_strdup(json_text_at(status, "notice")),
    };
    JSON_EACH (entry, json_at(gang, "checkpoints"))
        if (checkpoint_id_is_valid(json_text_at(entry, "id")))
            json_array_append_new(record->checkpoints, json_deep_copy(entry));
}

/* record_load has these as defaults, and an operator holds thousands of records. */
static void drop_defaults(json_t *gang) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (gang, next, key, value) {
        json_int_t usual = g_str_has_suffix(key, "Step") ? -1 : 0;
        if (json_is_false(value) || (json_is_integer(value) && json_integer_value(value) == usual))
            json_object_del(gang, key);
    }
}

json_t *record_to_json(const Record *record) {
    json_t *gang = json_pack("{s:i, s:s, s:s, s:i, s:o*, s:o*, s:i}", "version", RECORD_FORMAT, "phase",
                             PHASE_NAMES[record->phase], "action", ACTION_NAMES[record->action], "failures",
                             record->failures, "members", json_incref(record->members), "masterHost",
                             json_text(record->master_host), "masterPort", record->master_port);
    json_object_update_new(gang, json_pack("{s:I, s:I, s:I, s:I, s:I}", "startedAt", (json_int_t)record->started_at,
                                           "attemptStartedAt", (json_int_t)record->attempt_started_at, "stoppedAt",
                                           (json_int_t)record->stopped_at, "endedAt", (json_int_t)record->ended_at,
                                           "ran", (json_int_t)record->ran));
    json_object_update_new(gang,
                           json_pack("{s:o, s:b, s:I, s:s*, s:s*, s:i, s:I, s:I, s:I, s:b, s:b}", "checkpoints",
                                     json_deep_copy(record->checkpoints), "discovered", record->discovered, "sequence",
                                     (json_int_t)record->sequence, "lineage", record->lineage, "resumedFrom",
                                     record->resumed_from, "failedStarts", record->failed_starts, "resumedStep",
                                     (json_int_t)record->resumed_step, "firstStep", (json_int_t)record->first_step,
                                     "protectedThrough", (json_int_t)record->protected_through, "ignoresCheckpoints",
                                     record->ignores_checkpoints, "commitsExplicitly", record->commits_explicitly));
    json_object_update_new(gang, json_pack("{s:O*, s:i, s:i, s:O*, s:I, s:I}", "addresses", record->addresses, "size",
                                           record->size, "capacity", record->capacity, "seats", record->seats, "kept",
                                           (json_int_t)record->kept, "rested", (json_int_t)record->rested));
    drop_defaults(gang);
    return json_pack("{s:o*, s:i, s:o*, s:o*, s:o}", "attempt",
                     record->attempt >= 0 ? json_integer(record->attempt) : NULL, "restarts", record->restarts,
                     "lastFailure", failure_to_json(record->last_failure), "notice", json_text(record->notice), "gang",
                     gang);
}

void record_clear(Record *record) {
    json_decref(record->members);
    json_decref(record->seats);
    json_decref(record->history);
    json_decref(record->addresses);
    json_decref(record->checkpoints);
    failure_unref(record->last_failure);
    g_free(record->master_host);
    g_free(record->lineage);
    g_free(record->resumed_from);
    g_free(record->notice);
}
