#include "gang/protocol.h"

#include "base/text.h"

const char *const TASK_NAMES[] = {"discover", "restore", "snapshot", "commit", "upload", "mirror",
                                  "publish",  "tidy",    "deliver",  "probe",  NULL};
const char *const ACTION_NAMES[] = {"kill", "run", "terminate", "dump", "exit", NULL};
static const char *const STAGE_NAMES[] = {"preparing", "idle", "running", "finished", NULL};
static const char *const OUTCOME_NAMES[] = {"pending", "done", "failed", "stale", NULL};

static int choice_at(const json_t *json, const char *key, const char *const *names) {
    int index = text_index(json_text_at(json, key), names);
    return MAX(index, 0);
}

static json_t *unless(int64_t usual, int64_t number) {
    return number == usual ? NULL : json_integer(number);
}

static json_t *if_true(bool flag) {
    return flag ? json_true() : NULL;
}

json_t *report_to_json(const Report *report) {
    json_t *results = json_object();
    for (int kind = 0; kind < TASK_COUNT; kind++) {
        const Result *result = &report->results[kind];
        if (result->key)
            json_put(results, TASK_NAMES[kind],
                     json_pack("{s:s, s:s, s:o*, s:O*}", "key", result->key, "outcome", OUTCOME_NAMES[result->outcome],
                               "message", json_text(result->message), "value", result->value));
    }
    /* What is false, zero or empty is left out: an operator reads thousands of these at a restart. */
    json_t *json =
        json_pack("{s:s, s:o*, s:o*, s:s, s:i, s:s, s:o*, s:o*, s:o*}", "agent", report->agent, "sequence",
                  unless(0, report->sequence), "routine", if_true(report->routine), "stage", STAGE_NAMES[report->stage],
                  "attempt", report->attempt, "host", report->host, "peerPort", unless(0, report->peer_port),
                  "masterPort", unless(0, report->master_port), "activity", json_text(report->activity));
    json_object_update_new(json,
                           json_pack("{s:o*, s:o*, s:o*, s:O*, s:O*, s:O*, s:o*}", "leaving", if_true(report->leaving),
                                     "cleanExit", if_true(report->clean_exit), "hung", if_true(report->hung), "failure",
                                     report->failure, "progress", report->progress, "outputs", report->outputs,
                                     "firstStep", unless(-1, report->first_step)));
    json_object_update_new(json, json_pack("{s:s*, s:O*, s:o*, s:o*, s:o}", "base", report->base, "saves",
                                           report->saves, "steppedOnce", unless(0, report->stepped_once),
                                           "steppedTwice", unless(0, report->stepped_twice), "results", results));
    json_put(json, "drafts", json_object_size(report->drafts) ? json_incref(report->drafts) : NULL);
    json_put(json, "hasPart", if_true(report->has_part));
    return json;
}

void report_from_json(Report *report, const json_t *json) {
    *report = (Report){
        .agent = json_text_at(json, "agent"),
        .sequence = json_int_or(json, "sequence", 0),
        .routine = json_true_at(json, "routine"),
        .stage = (Stage)choice_at(json, "stage", STAGE_NAMES),
        .attempt = (int)json_int_or(json, "attempt", -1),
        .host = json_text_or(json, "host", ""),
        .peer_port = (int)json_int_or(json, "peerPort", 0),
        .master_port = (int)json_int_or(json, "masterPort", 0),
        .activity = json_text_at(json, "activity"),
        .leaving = json_true_at(json, "leaving"),
        .clean_exit = json_true_at(json, "cleanExit"),
        .hung = json_true_at(json, "hung"),
        .failure = json_at(json, "failure"),
        .progress = json_at(json, "progress"),
        .outputs = json_at(json, "outputs"),
        .first_step = json_int_or(json, "firstStep", -1),
        .base = json_text_or(json, "base", ""),
        .saves = json_at(json, "saves"),
        .drafts = json_at(json, "drafts"),
        .has_part = json_true_at(json, "hasPart"),
        .stepped_once = json_int_or(json, "steppedOnce", 0),
        .stepped_twice = json_int_or(json, "steppedTwice", 0),
    };
    const char *name;
    json_t *result;
    json_object_foreach (json_at(json, "results"), name, result) {
        int kind = text_index(name, TASK_NAMES);
        if (kind >= 0)
            report->results[kind] =
                (Result){json_text_at(result, "key"), (Outcome)choice_at(result, "outcome", OUTCOME_NAMES),
                         json_text_at(result, "message"), json_at(result, "value")};
    }
}

json_t *order_to_json(const Order *order) {
    json_t *tasks = json_object();
    for (int kind = 0; kind < TASK_COUNT; kind++)
        json_object_set(tasks, TASK_NAMES[kind], order->tasks[kind]);
    return json_pack("{s:o*, s:O*, s:s, s:i, s:s*, s:i, s:I, s:s*, s:o}", "unfinished", if_true(order->unfinished),
                     "addresses", order->addresses, "action", ACTION_NAMES[order->action], "attempt", order->attempt,
                     "masterHost", order->master_host, "masterPort", order->master_port, "mark",
                     (json_int_t)order->mark, "committed", order->committed, "tasks", tasks);
}

void order_from_json(Order *order, const json_t *json) {
    *order = (Order){
        .action = (Action)choice_at(json, "action", ACTION_NAMES),
        .unfinished = json_true_at(json, "unfinished"),
        .attempt = (int)json_int_or(json, "attempt", -1),
        .master_host = json_text_at(json, "masterHost"),
        .master_port = (int)json_int_or(json, "masterPort", 0),
        .addresses = json_at(json, "addresses"),
        .mark = json_int_or(json, "mark", 0),
        .committed = json_text_at(json, "committed"),
    };
    for (int kind = 0; kind < TASK_COUNT; kind++)
        order->tasks[kind] = json_at(json_at(json, "tasks"), TASK_NAMES[kind]);
}
