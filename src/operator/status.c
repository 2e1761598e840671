#include "operator/status.h"

#include "base/text.h"

#define NOT_DURABLE                                                                                                    \
    "Checkpoints are lost with the job's pods: it names no checkpoints.store, its namespace has no store, and the "    \
    "cluster has no default storage class."

static json_t *condition(const StatusFacts *facts, const char *type, bool holds, const char *reason,
                         const char *message) {
    const char *status = holds ? "True" : "False";
    const json_t *previous = json_find(json_at(facts->previous, "conditions"), "type", type);
    g_autofree char *now = timestamp_format(facts->now);
    const char *since =
        text_equal(json_text_at(previous, "status"), status) ? json_text_or(previous, "lastTransitionTime", now) : now;
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:I}", "type", type, "status", status, "reason", reason, "message",
                     message, "lastTransitionTime", since, "observedGeneration", (json_int_t)facts->generation);
}

static void explain_obstacle(json_t *status, const StatusFacts *facts) {
    const char *phase = json_text_at(status, "phase"), *cause = json_text_or(status, "lastFailure.message", "");
    g_autofree char *obstacle = text_printable(facts->obstacle, 1000);
    const char *stop = text_matches(obstacle, "[.?]$") ? "" : ".";
    if (text_equal(phase, PHASE_NAMES[PHASE_RESTARTING])) {
        json_put(status, "message",
                 json_format("%s because %s; %s%s", facts->requeued ? "Waiting again" : "Restarting", cause, obstacle,
                             stop));
        json_put(status, "phase", json_string(PHASE_NAMES[facts->requeued ? PHASE_QUEUED : PHASE_RESTARTING]));
    } else if (text_equal(phase, PHASE_NAMES[PHASE_STARTING])) {
        json_put(status, "message", json_format("%s: %s%s", facts->queued ? "Waiting" : "Starting", obstacle, stop));
        json_put(status, "phase", json_string(PHASE_NAMES[facts->queued ? PHASE_QUEUED : PHASE_STARTING]));
    }
}

void status_complete(json_t *status, const StatusFacts *facts) {
    if (facts->obstacle)
        explain_obstacle(status, facts);
    const char *phase = json_text_at(status, "phase");
    json_t *conditions = json_array();
    for (const Phase *shown =
             (const Phase[]){PHASE_RUNNING, PHASE_SUSPENDED, PHASE_SUCCEEDED, PHASE_FAILED, PHASE_QUEUED};
         *shown != PHASE_QUEUED; shown++) {
        bool holds = text_equal(phase, PHASE_NAMES[*shown]);
        const char *reason =
            holds && *shown == PHASE_FAILED ? json_text_or(status, "lastFailure.reason", phase) : phase;
        json_array_append_new(conditions,
                              condition(facts, PHASE_NAMES[*shown], holds, reason,
                                        holds && phase_is_final(*shown) ? json_text_at(status, "message") : ""));
    }
    if (json_at(status, "gang"))
        json_array_append_new(conditions,
                              condition(facts, "Durable", facts->durable, facts->durable ? "HasPlace" : "NoPlace",
                                        facts->durable ? "" : NOT_DURABLE));
    json_put(status, "conditions", conditions);
    json_put(status, "observedGeneration", json_integer(facts->generation));
}

json_t *status_of_refusal(const char *problem) {
    g_autoptr(Failure) failure = failure_new("InvalidSpec", FAULT_FATAL, NO_NODE, "%s", problem);
    return json_pack("{s:s, s:o, s:i, s:o}", "phase", PHASE_NAMES[PHASE_FAILED], "message",
                     json_format("Failed: %s", failure->message), "restarts", 0, "lastFailure",
                     failure_to_json(failure));
}

bool status_is_news(const json_t *previous, const json_t *next) {
    return !json_equal(json_at(previous, "conditions"), json_at(next, "conditions")) ||
           !json_equal(json_at(previous, "gang"), json_at(next, "gang"));
}
