/* What each task does, on its own thread. The arguments are the task, the welcome, and the tracker's scan and base. */
#include "agent/state.h"
#include "base/files.h"
#include "base/text.h"
#include "checkpoint/archive.h"
#include "checkpoint/discover.h"
#include "checkpoint/restore.h"
#include "checkpoint/snapshot.h"
#include "gang/host.h"
#include "store/tree.h"

#define PROBE_PATIENCE SECONDS(2)

static json_t *done_if(bool ok) {
    return ok ? json_true() : NULL;
}

/* Results are never given up on: whoever mends the credentials or the store lets them through. */
static Store *open_patiently(const Site *site, const json_t *task, const char *place, Meter *meter, GError **error) {
    StoreAccess access = access_to(site, json_at(task, "welcome"), place, meter);
    Store *store = store_open(place, &access, error);
    if (!store)
        error_mark(error, ERROR_TRANSIENT);
    return store;
}

static Store *open_checkpoint_store(const Site *site, const json_t *task, Meter *meter, GError **error) {
    g_autofree char *place = checkpoint_store_in(json_text_or(task, "welcome.home", ""));
    return open_patiently(site, task, place, meter, error);
}

static CheckpointSources sources_of(const Site *site, const json_t *task, Meter *meter) {
    const char *store = json_text_at(task, "store");
    return (CheckpointSources){json_text_at(task, "id"), json_at(task, "peers"), json_text_at(task, "welcome.peerKey"),
                               store, access_to(site, json_at(task, "welcome"), store, meter)};
}

static json_t *discover(const json_t *task, void *context, Meter *meter, GError **error) {
    const Site *site = context;
    const char *resume = json_text_or(task, "welcome.spec.checkpoints.resume", "auto");
    g_autofree char *store = checkpoint_store_in(json_text_at(task, "welcome.home"));
    StoreAccess access = access_to(site, json_at(task, "welcome"), strchr(resume, '/') ? resume : store, meter);
    /* Without a store, a volume may still hold an earlier job's cache. */
    return discover_checkpoints(store ? store : site->cache.folder, resume, json_at(task, "experiment"), &access,
                                error);
}

static json_t *restore(const json_t *task, void *context, Meter *meter, GError **error) {
    Site *site = context;
    CheckpointSources sources = sources_of(site, task, meter);
    return restore_checkpoint(&site->cache, &sources, json_at(task, "base"), error);
}

static json_t *snapshot(const json_t *task, void *context, Meter *meter, GError **error) {
    Site *site = context;
    return snapshot_take(&site->cache, json_text_at(task, "key"), json_at(task, "units"), json_at(task, "scan"),
                         json_at(task, "base"), meter, error);
}

static json_t *commit(const json_t *task, void *context, G_GNUC_UNUSED Meter *meter, GError **error) {
    const Site *site = context;
    return done_if(cache_write_manifest(&site->cache, json_at(task, "manifest"), error));
}

static json_t *upload(const json_t *task, void *context, Meter *meter, GError **error) {
    Site *site = context;
    g_autoptr(Store) store = open_checkpoint_store(site, task, meter, error);
    return done_if(
        store && archive_upload(&site->cache, store, json_text_at(task, "id"), json_text_at(task, "previous"), error));
}

static json_t *mirror(const json_t *task, void *context, Meter *meter, GError **error) {
    Site *site = context;
    CheckpointSources sources = sources_of(site, task, meter);
    return done_if(
        restore_mirror(&site->cache, &sources, (site->cache.node + site->cache.nodes - 1) % site->cache.nodes, error));
}

static json_t *publish(const json_t *task, void *context, Meter *meter, GError **error) {
    const Site *site = context;
    const char *id = json_text_at(task, "id");
    g_autoptr(Store) store = open_checkpoint_store(site, task, meter, error);
    if (!store || !archive_publish(&site->cache, store, id, error))
        return NULL;
    /* What cannot be pruned now is tried again after the next checkpoint. */
    PruneRule rule = {json_at(task, "keep"), json_text_at(task, "welcome.uid"), json_at(task, "also"),
                      json_int_or(task, "after", 0), checkpoint_id_sequence(id)};
    g_autoptr(GError) not_pruned = NULL;
    archive_prune(store, &rule, &not_pruned);
    return json_true();
}

static json_t *tidy(const json_t *task, void *context, Meter *meter, GError **error) {
    Site *site = context;
    /* Without a store the cache is the only copy, so an earlier job's checkpoints stay. */
    const char *only_job = json_at(task, "welcome.home") ? NULL : json_text_at(task, "welcome.uid");
    return done_if(cache_tidy(
        &site->cache, &(PruneRule){json_at(task, "retain"), only_job, NULL, json_int_or(task, "after", 0), INT64_MAX},
        meter, error));
}

static json_t *deliver(const json_t *task, void *context, Meter *meter, GError **error) {
    const Site *site = context;
    const char *place = json_text_at(task, "welcome.output");
    g_autoptr(StoreFiles) files = tree_list_local(site->output_folder, "", error);
    if (files && (!files->len || (!place && json_true_at(task, "welcome.keepsOutput"))))
        return json_true();
    if (files && !place)
        FAIL(error, ERROR_TRANSIENT,
             "MLT_OUTPUT_DIR has files and the job has no place for them; give the namespace a store");
    g_autoptr(StoreFiles) placed = store_files_new();
    for (guint i = 0; files && i < files->len; i++) {
        StoreFile file = *(StoreFile *)files->pdata[i];
        g_autofree char *aside = g_strdup_printf("node-%d/%s", site->cache.node, file.key);
        file.key = json_object_get(json_at(task, "displaced"), file.key) ? aside : file.key;
        store_files_add(placed, &file);
    }
    g_autoptr(Store) store = files && place ? open_patiently(site, task, place, meter, error) : NULL;
    return done_if((store && store_upload(store, &(Batch){placed}, error)) || error_mark(error, ERROR_TRANSIENT));
}

static json_t *probe(const json_t *task, G_GNUC_UNUSED void *context, G_GNUC_UNUSED Meter *meter, GError **error) {
    return done_if(
        peers_reach(json_text_or(task, "url", ""), json_text_at(task, "welcome.peerKey"), PROBE_PATIENCE, error));
}

const BackgroundFn CHORES[TASK_COUNT] = {
    [TASK_DISCOVER] = discover, [TASK_RESTORE] = restore, [TASK_SNAPSHOT] = snapshot, [TASK_COMMIT] = commit,
    [TASK_UPLOAD] = upload,     [TASK_MIRROR] = mirror,   [TASK_PUBLISH] = publish,   [TASK_TIDY] = tidy,
    [TASK_DELIVER] = deliver,   [TASK_PROBE] = probe,
};
