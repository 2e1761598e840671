#include "ui/board.h"

#include "base/text.h"

typedef struct {
    json_t *job;
    bool local;
    int64_t version;
} Entry;

struct Board {
    GHashTable *entries; /* by UID */
    int64_t version, last_removal;
    char *scope, *problem;
};

static void entry_free(void *entry) {
    json_decref(((Entry *)entry)->job);
    g_free(entry);
}

Board *board_new(const char *scope) {
    GHashTable *entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    return g_memdup2(&(Board){entries, .scope = g_strdup(scope)}, sizeof(Board));
}

void board_free(Board *board) {
    if (!board)
        return;
    g_hash_table_unref(board->entries);
    g_free(board->scope);
    g_free(board->problem);
    g_free(board);
}

json_t *board_find(const Board *board, const char *uid) {
    const Entry *entry = g_hash_table_lookup(board->entries, uid);
    return entry ? entry->job : NULL;
}

static const char *uid_of(const json_t *job) {
    return json_text_or(job, "metadata.uid", "");
}

static void put(Board *board, json_t *job, bool local) {
    if (!json_equal(job, board_find(board, uid_of(job))))
        g_hash_table_insert(board->entries, g_strdup(uid_of(job)),
                            g_memdup2(&(Entry){json_incref(job), local, ++board->version}, sizeof(Entry)));
}

void board_put(Board *board, json_t *job) {
    json_object_del(json_at(job, "metadata"), "managedFields");
    put(board, job, false);
}

void board_remove(Board *board, const char *uid) {
    if (g_hash_table_remove(board->entries, uid))
        board->last_removal = ++board->version;
}

static gboolean is_unlisted_run(void *uid, void *entry, void *listed) {
    return ((Entry *)entry)->local && !g_hash_table_contains(listed, uid);
}

void board_set_local_runs(Board *board, const json_t *runs) {
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    JSON_EACH (run, (json_t *)runs) {
        g_hash_table_add(listed, (char *)uid_of(run));
        put(board, run, true);
    }
    if (g_hash_table_foreach_remove(board->entries, is_unlisted_run, listed))
        board->last_removal = ++board->version;
}

void board_set_problem(Board *board, const char *problem) {
    text_take(&board->problem, g_strdup(problem));
}

static json_t *row_of(const Entry *entry) {
    static const char *const FIELDS[][2] = {
        {"id", "metadata.uid"},
        {"name", "metadata.name"},
        {"namespace", "metadata.namespace"},
        {"created", "metadata.creationTimestamp"},
        {"phase", "status.phase"},
        {"message", "status.message"},
        {"restarts", "status.restarts"},
        {"step", "status.progress.step"},
        {"total", "status.progress.total"},
    };
    json_t *row = json_pack("{s:b, s:s}", "local", entry->local, "phase", "Queued");
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        json_put(row, FIELDS[i][0], json_incref(json_at(entry->job, FIELDS[i][1])));
    return row;
}

json_t *board_changes(const Board *board, int64_t since) {
    bool whole = since < board->last_removal;
    json_t *rows = json_array();
    GHashTableIter entries;
    void *entry;
    g_hash_table_iter_init(&entries, board->entries);
    while (g_hash_table_iter_next(&entries, NULL, &entry))
        if (whole || ((Entry *)entry)->version > since)
            json_array_append_new(rows, row_of(entry));
    return json_pack("{s:I, s:o, s:o*, s:o, s:b}", "version", (json_int_t)board->version, "scope",
                     json_text(board->scope), "problem", json_text(board->problem), "jobs", rows, "whole", whole);
}
