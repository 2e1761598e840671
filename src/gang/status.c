/* gang_status: what a gang shows of itself. */

#include "base/text.h"
#include "gang/ledger.h"
#include "gang/state.h"
#include "spec/place.h"

enum { MOST_METRICS = 16, MOST_GPUS = 64 };

/* What a task that is being tried again has run into. */
static const char *task_trouble(const Gang *gang) {
    EACH_NODE (node, gang)
        for (int kind = 0; node->connected && kind < TASK_COUNT; kind++)
            if (node->tasks[kind] && node->report.results[kind].outcome == OUTCOME_PENDING &&
                node->report.results[kind].message)
                return node->report.results[kind].message;
    return gang->round_problem;
}

static char *describe_wait(const Gang *gang) {
    EACH_NODE (node, gang)
        if (!node->connected && !(node->absent && gang->enough_since))
            return g_strdup_printf("waiting for node %d", node_index(gang, node));
    EACH_NODE (node, gang)
        if (node->report.activity)
            return g_strdup_printf("node %d is %s", node_index(gang, node), node->report.activity);
    EACH_NODE (node, gang)
        if (node->report.stage == STAGE_RUNNING)
            return g_strdup("waiting for the workers to stop");
    if (gang->nodes[0].tasks[TASK_RESTORE] && newest_checkpoint(gang))
        return g_strdup("restoring the checkpoint");
    return g_strdup(gang->saving || gang->sending ? "saving the checkpoint" : "starting the workers");
}

static char *describe_running(const Gang *gang) {
    if (gang->nodes[0].tasks[TASK_DELIVER])
        return g_strdup("The workers have finished; saving the results");
    EACH_NODE (node, gang)
        if (!node->connected)
            return g_strdup_printf("Training, but node %d is not in touch", node_index(gang, node));
    if (gang->record.size < gang->policy.nodes)
        return g_strdup_printf("Training on %d of %d nodes%s", gang->record.size, gang->policy.nodes,
                               roster_count_ready_spares(gang) ? "; more join at the next checkpoint" : "");
    return g_strdup_printf("Training on %d node%s", gang->record.size, gang->record.size > 1 ? "s" : "");
}

static char *describe_phase(const Gang *gang) {
    const Record *record = &gang->record;
    const char *cause = record->last_failure ? record->last_failure->message : "";
    g_autofree char *wait = describe_wait(gang), *ran = duration_format(record->ran);
    if (record->phase == PHASE_SUCCEEDED)
        return g_strdup_printf("Succeeded after %s of training", ran);
    if (record->phase == PHASE_FAILED && record->restarts)
        return g_strdup_printf("Failed after %d restart%s: %s", record->restarts, record->restarts > 1 ? "s" : "",
                               cause);
    if (record->phase == PHASE_FAILED)
        return g_strdup_printf("Failed: %s", cause);
    if (record->phase == PHASE_SUSPENDED)
        return g_strdup("Suspended");
    if (attempt_is_live(gang))
        return describe_running(gang);
    if (gang->policy.suspend)
        return g_strdup_printf("Suspending: %s", wait);
    if (record->phase == PHASE_RESTARTING)
        return g_strdup_printf("Restarting because %s; %s", cause, wait);
    return g_strdup_printf("Starting: %s", wait);
}

static json_t *message_of(const Gang *gang) {
    const char *trouble = phase_is_final(gang->record.phase) ? NULL : task_trouble(gang);
    g_autofree char *phase = describe_phase(gang);
    g_autofree char *sentence =
        g_strconcat(phase, trouble ? "; still trying: " : "", trouble ? trouble : "", ".", NULL);
    g_autofree char *printable = text_printable(sentence, 1500);
    return json_string(printable);
}

/* An agent's word is not trusted with the size or the types of what goes into a status. */
static json_t *gpus_of(const Gang *gang) {
    g_autoptr(json_t) gpus = json_array();
    EACH_NODE (node, gang) {
        JSON_EACH (given, node->connected ? json_at(node->report.progress, "gpus") : NULL) {
            if (json_array_size(gpus) == MOST_GPUS)
                return g_steal_pointer(&gpus);
            json_t *gpu = json_pack("{s:i}", "node", node_index(gang, node));
            for (const char *const *key = WORDS("utilization", "memoryMiB", "totalMiB"); *key; key++)
                json_put(gpu, *key, json_is_number(json_at(given, *key)) ? json_incref(json_at(given, *key)) : NULL);
            json_array_append_new(gpus, gpu);
        }
    }
    return json_array_size(gpus) ? g_steal_pointer(&gpus) : NULL;
}

static void add_pace(json_t *progress, const json_t *given) {
    double rate = json_number_value(json_at(given, "rate"));
    double left = (double)json_int_or(progress, "total", 0) - (double)json_int_or(progress, "step", 0);
    if (rate < 1e-9 || rate > 1e9)
        return;
    json_put(progress, "rate", json_real(rate));
    if (json_at(progress, "total") && left >= 0 && left / rate < 1e9)
        json_put(progress, "secondsLeft", json_integer((json_int_t)(left / rate)));
}

static json_t *progress_of(const json_t *given) {
    if (!given)
        return NULL;
    json_t *progress = json_object(), *value;
    for (const char *const *key = WORDS("step", "total"); *key; key++)
        if (json_is_integer(json_at(given, *key)))
            json_object_set(progress, *key, json_at(given, *key));
    json_t *metrics = json_object();
    const char *name;
    json_object_foreach (json_at(given, "metrics"), name, value) {
        g_autofree char *key = text_printable(name, 64),
                        *text = text_printable(json_is_string(value) ? json_string_value(value) : "", 32);
        if (json_object_size(metrics) < MOST_METRICS)
            json_object_set_new(metrics, key, json_string(text));
    }
    json_put(progress, "metrics", metrics);
    add_pace(progress, given);
    return progress;
}

static json_t *time_of(Millis time) {
    g_autofree char *text = time > 0 && time < SECONDS(G_MAXUINT32) ? timestamp_format(time) : NULL;
    return json_text(text);
}

static json_t *checkpoint_of(const Gang *gang, Millis now) {
    const json_t *newest = newest_checkpoint(gang), *safe = ledger_newest_safe(gang->record.checkpoints);
    if (!newest)
        return NULL;
    const char *store = json_text_or(safe, "store", gang->policy.checkpoint_store);
    g_autofree char *uri = safe && store ? place_join(store, json_text_at(safe, "id")) : NULL;
    int64_t step = json_int_or(newest, "step", -1);
    json_t *checkpoint =
        json_pack("{s:O, s:o*, s:o*, s:s*}", "id", json_at(newest, "id"), "step", step >= 0 ? json_integer(step) : NULL,
                  "time", time_of(json_int_or(newest, "time", 0)), "uri", uri);
    Millis unsafe_since = now;
    JSON_EACH (entry, gang->record.checkpoints)
        if (!json_true_at(entry, "safe"))
            unsafe_since = MIN(unsafe_since, json_int_or(entry, "time", now));
    json_put(checkpoint, "lagSeconds", json_integer((now - unsafe_since) / 1000));
    return checkpoint;
}

json_t *gang_status(const Gang *gang, Millis now) {
    int connected = 0;
    EACH_NODE (node, gang)
        connected += node->connected;
    json_t *status = json_pack("{s:s, s:o}", "phase", PHASE_NAMES[gang->record.phase], "message", message_of(gang));
    bool complete = phase_is_final(gang->record.phase);
    json_put(status, "nodes",
             complete ? json_format("%d", gang->record.size) : json_format("%d/%d", connected, gang->policy.nodes));
    json_put(status, "replicas", json_integer(connected));
    json_put(status, "progress", progress_of(gang->progress));
    json_put(status, "progress.gpus", attempt_is_live(gang) ? gpus_of(gang) : NULL);
    history_show(gang, status);
    json_put(status, "checkpoint", checkpoint_of(gang, complete ? gang->record.ended_at : now));
    json_put(status, "startTime", time_of(gang->record.started_at));
    json_put(status, "completionTime", complete ? time_of(gang->record.ended_at) : NULL);
    json_object_update_new(status, record_to_json(&gang->record));
    return status;
}
