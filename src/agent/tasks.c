/* Keeps the background work in step with the tasks in the gang's orders. */
#include "agent/state.h"
#include "base/text.h"
#include "spec/experiment.h"

static bool same_task(const json_t *a, const json_t *b) {
    return a && b && json_equal(json_at(a, "key"), json_at(b, "key"));
}

static json_t *own_experiment(const Agent *agent) {
    return experiment_of(agent->spec, json_text_at(agent->preparation.staged, "codeDigest"));
}

/* Whether the units are still as the gang judged them. */
static bool is_as_judged(Agent *agent, const json_t *units) {
    if (agent->stage == STAGE_RUNNING)
        saves_scan(agent);
    const char *unit;
    json_t *version;
    json_object_foreach ((json_t *)units, unit, version)
        if (tracker_version(agent->saves.tracker, unit) != json_integer_value(version))
            return false;
    return true;
}

static void on_success(Agent *agent, TaskKind kind, json_t *value) {
    TaskSlot *slot = &agent->tasks[kind];
    if (kind == TASK_SNAPSHOT) {
        json_take(&agent->saves.pending, json_incref(value));
        json_take(&agent->saves.passed, json_incref(json_at(slot->running, "passed")));
        slot->value = json_pack("{s:[], s:o*}", "files", "experiment", agent->node == 0 ? own_experiment(agent) : NULL);
        const char *path;
        json_t *entry;
        json_object_foreach (json_at(value, "files"), path, entry)
            json_array_append(json_at(slot->value, "files"), entry);
    }
    if (kind == TASK_RESTORE)
        saves_on_restored(agent, value);
    /* The restore has brought the files that it lacked. */
    if (kind == TASK_RESTORE && agent->tasks[TASK_UPLOAD].outcome == OUTCOME_FAILED)
        json_take(&agent->tasks[TASK_UPLOAD].running, NULL);
    if (kind == TASK_DISCOVER)
        slot->value = json_incref(value);
    agent->delivered |= kind == TASK_DELIVER;
}

static void take_result(Agent *agent, TaskKind kind) {
    TaskSlot *slot = &agent->tasks[kind];
    const GError *error = background_error(slot->work);
    text_take(&slot->message, error ? g_strdup(error->message) : NULL);
    if (!background_is_done(slot->work))
        return;
    if (background_meter(slot->work)->cancelled)
        json_take(&slot->running, NULL);
    else if (!error)
        on_success(agent, kind, background_value(slot->work));
    slot->outcome = !error ? OUTCOME_DONE : error_is(error, ERROR_CONFLICT) ? OUTCOME_STALE : OUTCOME_FAILED;
    /* The gang should hear of the change along with the refusal, or it would ask again for the same. */
    if (slot->outcome == OUTCOME_STALE && kind == TASK_SNAPSHOT)
        saves_scan(agent);
    g_clear_pointer(&slot->work, background_free);
}

static void on_update(void *data) {
    Agent *agent = data;
    for (int kind = 0; kind < TASK_COUNT; kind++)
        if (agent->tasks[kind].work)
            take_result(agent, kind);
    agent_proceed(agent);
}

static void start(Agent *agent, TaskKind kind, json_t *task) {
    TaskSlot *slot = &agent->tasks[kind];
    json_take(&slot->running, json_incref(task));
    json_take(&slot->value, NULL);
    g_clear_pointer(&slot->message, g_free);
    slot->outcome =
        kind == TASK_SNAPSHOT && !is_as_judged(agent, json_at(task, "units")) ? OUTCOME_STALE : OUTCOME_PENDING;
    if (slot->outcome == OUTCOME_STALE)
        return;
    json_t *arguments = with_welcome(agent, json_copy(task));
    json_object_set(arguments, "scan", tracker_scan(agent->saves.tracker));
    json_object_set(arguments, "base", tracker_base(agent->saves.tracker));
    if (kind == TASK_DISCOVER)
        json_put(arguments, "experiment", own_experiment(agent));
    bool patient = kind != TASK_PROBE && !(kind == TASK_DISCOVER && agent->site.local);
    slot->work = background_start(agent->loop, &(BackgroundPlan){CHORES[kind], &agent->site, patient, on_update, agent},
                                  arguments);
}

static bool may_start(const Agent *agent, TaskKind kind) {
    if (kind == TASK_RESTORE)
        return agent->stage == STAGE_IDLE;
    return kind != TASK_DISCOVER || agent->preparation.staged;
}

void tasks_follow(Agent *agent, const Order *order) {
    for (int kind = 0; kind < TASK_COUNT; kind++) {
        TaskSlot *slot = &agent->tasks[kind];
        json_t *wanted = agent->exiting ? NULL : order->tasks[kind];
        /* A task that drops out of an order may be back in the next, as after a change of operator. */
        if (same_task(wanted, slot->running) || (!wanted && !slot->work))
            continue;
        if (slot->work)
            background_cancel(slot->work);
        else if (may_start(agent, kind))
            start(agent, kind, wanted);
    }
}

Result tasks_result(const Agent *agent, TaskKind kind) {
    const TaskSlot *slot = &agent->tasks[kind];
    if (!same_task(json_at(json_at(agent->order, "tasks"), TASK_NAMES[kind]), slot->running))
        return (Result){0};
    return (Result){json_text_at(slot->running, "key"), slot->outcome, slot->message, slot->value};
}

void tasks_clear(Agent *agent) {
    for (int kind = 0; kind < TASK_COUNT; kind++) {
        background_free(agent->tasks[kind].work);
        json_decref(agent->tasks[kind].running);
        json_decref(agent->tasks[kind].value);
        g_free(agent->tasks[kind].message);
        agent->tasks[kind] = (TaskSlot){0};
    }
}
