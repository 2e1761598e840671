/* Keeps what is no checkpoint readable after the pod is gone. Below the job's home:
 *   logs/UID/                      the workers' output, in pieces named by attempt, time and node
 *   files/UID/node-N/              TensorBoard files and other logs from the checkpoint folder
 *   unfinished-output/UID/node-N/  the output folder of a job that did not succeed */
#include <inttypes.h>
#include <unistd.h>

#include "agent/state.h"
#include "checkpoint/layout.h"
#include "store/tree.h"

#define FLUSH_EVERY SECONDS(30)

static bool move_folder(Store *store, const char *folder, const char *prefix, GError **error) {
    g_autoptr(StoreFiles) files = tree_list_local(folder, prefix, error);
    if (!files || !store_upload(store, &(Batch){files}, error))
        return false;
    for (guint i = 0; i < files->len; i++)
        unlink(((StoreFile *)files->pdata[i])->path);
    return true;
}

/* Returns path to time, for the log files as they are now stored. */
static json_t *sync_log_files(Store *store, const Site *site, const char *prefix, const json_t *synced,
                              GError **error) {
    g_autoptr(StoreFiles) files = tree_list_local(site->cache.workers_folder, prefix, error);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(json_t) times = json_object();
    for (guint i = 0; files && i < files->len; i++) {
        StoreFile *file = files->pdata[i];
        if (layout_role(file->key + strlen(prefix), site->cache.ignore) != FILE_LOG)
            continue;
        json_object_set_new(times, file->key, json_integer(file->modified));
        if (json_integer_value(json_object_get(synced, file->key)) != file->modified)
            g_ptr_array_add(changed, file);
    }
    return files && store_upload(store, &(Batch){changed}, error) ? g_steal_pointer(&times) : NULL;
}

static json_t *send_logs(const json_t *arguments, void *context, Meter *meter, GError **error) {
    const Site *site = context;
    const char *home = json_text_at(arguments, "welcome.home"), *uid = json_text_at(arguments, "welcome.uid");
    StoreAccess access = access_to(site, json_at(arguments, "welcome"), home, meter);
    g_autoptr(Store) store = store_open(home, &access, error);
    g_autofree char *logs = g_strconcat("logs/", uid, "/", NULL),
                    *files = g_strdup_printf("files/%s/node-%d/", uid, site->cache.node);
    g_autofree char *output = g_strdup_printf("unfinished-output/%s/node-%d/", uid, site->cache.node);
    if (!store || !move_folder(store, site->log_spool, logs, error) ||
        (json_true_at(arguments, "unfinished") && !move_folder(store, site->output_folder, output, error)))
        return NULL;
    return sync_log_files(store, site, files, json_at(arguments, "synced"), error);
}

static void on_sent(void *data) {
    Agent *agent = data;
    Logbook *logbook = &agent->logbook;
    if (background_value(logbook->sync))
        json_take(&logbook->synced, json_incref(background_value(logbook->sync)));
    else if (logbook->finishing)
        agent_say(agent, "the last logs were not stored: %s", background_error(logbook->sync)->message);
    g_clear_pointer(&logbook->sync, background_free);
    agent_proceed(agent);
}

void logbook_flush(void *data) {
    Agent *agent = data;
    Logbook *logbook = &agent->logbook;
    bool has_home = json_at(agent->welcome, "home") != NULL;
    g_autofree char *next = g_strdup_printf("%s/attempt-%06d_%" PRId64 "_node-%d.log", agent->site.log_spool,
                                            MAX(agent->attempt, 0), clock_now(), agent->node);
    console_copy_to(agent->console, has_home || json_true_at(agent->welcome, "keepsOutput") ? next : NULL);
    timer_reset(logbook->timer, FLUSH_EVERY);
    if (!has_home || logbook->sync || !agent->preparation.staged)
        return;
    json_t *arguments =
        json_pack("{s:O*, s:b}", "synced", logbook->synced, "unfinished", logbook->finishing && !agent->delivered);
    logbook->sync = background_start(agent->loop, &(BackgroundPlan){send_logs, &agent->site, false, on_sent, agent},
                                     with_welcome(agent, arguments));
}

bool logbook_finish(Agent *agent) {
    Logbook *logbook = &agent->logbook;
    if (!logbook->sync && !logbook->finishing) {
        logbook->finishing = true;
        logbook_flush(agent);
    }
    return !logbook->sync;
}

void logbook_init(Agent *agent) {
    agent->logbook.timer = timer_new(agent->loop, logbook_flush, agent);
    logbook_flush(agent);
}

void logbook_clear(Agent *agent) {
    background_free(agent->logbook.sync);
    trigger_free(agent->logbook.timer);
    json_decref(agent->logbook.synced);
}
