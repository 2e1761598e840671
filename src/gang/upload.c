/* Makes checkpoints safe, one at a time; of those that wait, only the newest gets its turn. */
#include "base/text.h"
#include "checkpoint/manifest.h"
#include "gang/ledger.h"
#include "gang/state.h"

#define SHOW_LAG_EVERY SECONDS(5)

/* A node that lacked its files has them again after a restore, so each attempt tries anew. */
static char *upload_key(const Gang *gang, const char *id) {
    return g_strdup_printf("%s %d", id, gang->record.attempt);
}

static Outcome send_files(Gang *gang, const char *id) {
    const json_t *previous = ledger_newest_safe(gang->record.checkpoints);
    g_autoptr(json_t) peers = gang->policy.checkpoint_store ? NULL : peer_urls(gang);
    g_autoptr(json_t) task =
        json_pack("{s:s, s:O*, s:O*}", "id", id, "previous", json_at(previous, "id"), "peers", peers);
    g_autofree char *attempt_key = upload_key(gang, id);
    Outcome outcome = OUTCOME_DONE;
    EACH_NODE (node, gang) {
        const Result *result =
            assign(node, peers ? TASK_MIRROR : TASK_UPLOAD, peers ? attempt_key : id, json_incref(task));
        if (result->outcome == OUTCOME_FAILED || (node->removed && !node->json))
            return OUTCOME_FAILED;
        if (result->outcome != OUTCOME_DONE)
            outcome = OUTCOME_PENDING;
    }
    return outcome;
}

static Outcome publish(Gang *gang, json_t *entry) {
    const char *id = json_text_at(entry, "id");
    g_autoptr(json_t) after = json_deep_copy(gang->record.checkpoints);
    json_put(json_find(after, "id", id), "safe", json_true());
    g_autoptr(json_t) kept = ledger_trim(after, gang->policy.keep, NULL);
    json_t *task = json_pack("{s:s, s:o, s:o*, s:I}", "id", id, "keep", ledger_ids(kept), "also",
                             gang->policy.owns_store ? ledger_ids(after) : NULL, "after",
                             (json_int_t)gang->record.protected_through);
    return assign(gang->nodes, TASK_PUBLISH, id, task)->outcome;
}

static void advance_upload(Gang *gang, json_t *entry) {
    bool alone = !gang->policy.checkpoint_store && gang->record.size == 1;
    Outcome outcome = alone ? OUTCOME_DONE : send_files(gang, gang->uploading);
    if (outcome == OUTCOME_DONE && gang->policy.checkpoint_store)
        outcome = publish(gang, entry);
    if (outcome == OUTCOME_PENDING)
        return;
    if (outcome == OUTCOME_DONE) {
        json_put(entry, "safe", json_true());
        record_changed(gang);
    } else {
        text_take(&gang->unsendable, upload_key(gang, gang->uploading));
    }
    g_clear_pointer(&gang->uploading, g_free);
    gang->wake_at = gang->now;
}

static void tidy(Gang *gang) {
    Record *record = &gang->record;
    g_autoptr(json_t) kept = ledger_trim(record->checkpoints, gang->policy.keep, gang->uploading);
    /* An earlier job's checkpoints all stay listed until this one has a safe one of its own. */
    if (json_array_size(kept) < json_array_size(record->checkpoints) &&
        (!json_at(ledger_newest_safe(kept), "store") || json_array_size(record->checkpoints) > 110)) {
        json_take(&record->checkpoints, g_steal_pointer(&kept));
        record_changed(gang);
    }
    g_autoptr(json_t) retain = ledger_cached_ids(record->checkpoints, gang->policy.checkpoint_store != NULL);
    json_array_append_new(retain, json_text(gang->round.id));
    g_autofree char *key = json_to_text(retain);
    g_autoptr(json_t) task = json_pack("{s:O, s:I}", "retain", retain, "after",
                                       (json_int_t)(gang->policy.checkpoint_store ? 0 : record->protected_through));
    EACH_NODE (node, gang)
        assign(node, TASK_TIDY, key, json_incref(task));
}

void advance_uploads(Gang *gang) {
    if (!gang->record.discovered)
        return;
    json_t *entry = json_find(gang->record.checkpoints, "id", gang->uploading), *newest = newest_checkpoint(gang);
    if (!entry) {
        g_autofree char *key = newest ? upload_key(gang, json_text_at(newest, "id")) : NULL;
        entry = newest && !json_true_at(newest, "safe") && !text_equal(key, gang->unsendable) ? newest : NULL;
        text_take(&gang->uploading, g_strdup(json_text_at(entry, "id")));
    }
    gang->sending = entry != NULL;
    if (entry) {
        is_due(gang, gang->now + SHOW_LAG_EVERY);
        advance_upload(gang, entry);
    }
    tidy(gang);
}
