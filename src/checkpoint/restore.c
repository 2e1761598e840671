#include "checkpoint/restore.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "checkpoint/layout.h"
#include "checkpoint/manifest.h"
#include "checkpoint/scan.h"

#define THE_STORE (-1)
#define ANY_OWNER (-1)

typedef struct {
    Cache *cache;
    const CheckpointSources *sources;
    GError *reason; /* why something could not be had: a transient one if there was any */
} Search;

static void search_clear(Search *search) {
    g_clear_error(&search->reason);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static void note(Search *search, GError *error) {
    if (error_is(search->reason, ERROR_TRANSIENT)) {
        g_error_free(error);
        return;
    }
    g_clear_error(&search->reason);
    search->reason = error;
}

static bool give_up(Search *search, const char *what, GError **error) {
    if (!search->reason)
        return FAIL(error, ERROR_NOT_FOUND, "no copy of %s is left", what);
    g_propagate_error(error, g_steal_pointer(&search->reason));
    return false;
}

static Store *open_source(Search *search, int node) {
    const CheckpointSources *sources = search->sources;
    const char *place =
        node == THE_STORE ? sources->store : json_string_value(json_array_get(sources->peers, (size_t)node));
    StoreAccess access = sources->access;
    access.authorization = sources->peer_key;
    GError *error = NULL;
    Store *store = place && node != search->cache->node ? store_open(place, &access, &error) : NULL;
    if (error)
        note(search, error);
    return store;
}

/* A peer's not having something is no news. A store that refuses to answer has not lost the checkpoint. */
static void note_refusal(Search *search, int node, GError *error) {
    if (node != THE_STORE && error_is(error, ERROR_NOT_FOUND)) {
        g_error_free(error);
        return;
    }
    if (error_is(error, ERROR_FAILED))
        error->code = ERROR_TRANSIENT;
    note(search, error);
}

static json_t *find_manifest(Search *search, GError **error) {
    const char *id = search->sources->id;
    json_t *manifest = cache_read_manifest(search->cache, id, NULL);
    g_autofree char *key = g_strconcat(id, ".json", NULL);
    for (int node = (int)json_array_size(search->sources->peers) - 1; !manifest && node >= THE_STORE; node--) {
        g_autoptr(Store) store = open_source(search, node);
        GError *failure = NULL;
        g_autoptr(json_t) found = store ? store_read_json(store, key, &failure) : NULL;
        if (failure)
            note_refusal(search, node, failure);
        else if (found && !checkpoint_manifest_check(found, &failure))
            note(search, failure);
        else
            manifest = g_steal_pointer(&found);
        if (manifest && !cache_write_manifest(search->cache, manifest, error)) {
            json_decref(manifest);
            return NULL;
        }
    }
    if (!manifest)
        give_up(search, "its manifest", error);
    return manifest;
}

/* Whether the cache has the entry's bytes. A damaged copy is removed. */
static bool has_sound_blob(Search *search, const json_t *entry) {
    const char *hash = json_text_at(entry, "hash");
    g_autofree char *path = cache_blob_path(search->cache, search->sources->id, hash);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *actual = fd >= 0 ? copy_and_hash(fd, -1, search->sources->access.meter, NULL) : NULL;
    if (actual && !text_equal(actual, hash)) {
        unlink(path);
        note(search, g_error_new(MLT_ERROR, ERROR_DAMAGED, "%s is damaged", json_text_at(entry, "path")));
    }
    return text_equal(actual, hash);
}

/* Asks a source for the files of the node `distance` before it, and takes those that arrive whole off `missing`. */
static void fetch_from(Search *search, int node, int distance, json_t *missing) {
    const char *id = search->sources->id, *hash;
    int nodes = search->cache->nodes;
    g_autoptr(StoreFiles) files = store_files_new();
    json_t *entry;
    json_object_foreach (missing, hash, entry) {
        if (distance != ANY_OWNER && node != (checkpoint_file_owner(entry, nodes) + distance) % nodes)
            continue;
        g_autofree char *key = node == THE_STORE ? checkpoint_file_key(id, entry) : g_build_filename(id, hash, NULL);
        g_autofree char *path = cache_blob_path(search->cache, id, hash);
        store_files_add(files, &(StoreFile){key, NULL, path, json_int_or(entry, "size", 0)});
    }
    g_autoptr(Store) store = files->len ? open_source(search, node) : NULL;
    GError *error = NULL;
    if (store && !store_download(store, &(Batch){files}, &error))
        note_refusal(search, node, error);
    for (guint i = 0; store && i < files->len; i++) {
        hash = strrchr(((StoreFile *)files->pdata[i])->path, '/') + 1;
        if (has_sound_blob(search, json_object_get(missing, hash)))
            json_object_del(missing, hash);
    }
}

/* After a gang has grown or shrunk, any agent may have a file. One at a time, since the first miss ends a batch. */
static void ask_around(Search *search, json_t *missing) {
    g_auto(GStrv) hashes = json_to_strv(missing);
    int peers = (int)json_array_size(search->sources->peers), node = 0;
    for (GStrv hash = hashes; *hash; hash++) {
        g_autoptr(json_t) one = json_pack("{s:O}", *hash, json_object_get(missing, *hash));
        for (int asked = 0; asked < peers && json_object_size(one); asked++) {
            fetch_from(search, node, ANY_OWNER, one);
            node = json_object_size(one) ? (node + 1) % peers : node;
        }
        if (json_object_size(one))
            return;
        json_object_del(missing, *hash);
    }
}

static bool obtain(Search *search, const json_t *entries, GError **error) {
    g_autoptr(json_t) missing = json_object();
    JSON_EACH (entry, (json_t *)entries)
        if (!cache_link_blob(search->cache, search->sources->id, json_text_at(entry, "hash")) ||
            !has_sound_blob(search, entry))
            json_object_set(missing, json_text_at(entry, "hash"), entry);
    /* Owners first, then the nodes that mirror them. */
    for (int distance = 0; distance < 2; distance++)
        for (int node = 0; node < search->cache->nodes && json_object_size(missing); node++)
            fetch_from(search, node, distance, missing);
    fetch_from(search, THE_STORE, ANY_OWNER, missing);
    ask_around(search, missing);
    const json_t *first = json_object_iter_value(json_object_iter(missing));
    return !first || give_up(search, json_text_at(first, "path"), error);
}

static bool is_in_place(const Cache *cache, const json_t *base, const char *name, const json_t *entry) {
    g_autofree char *path = g_build_filename(cache->workers_folder, name, NULL);
    struct stat status;
    g_autoptr(json_t) stamp = stat(path, &status) == 0 ? scan_stamp(&status) : NULL;
    return json_equal(stamp, json_object_get(json_at(base, "stamps"), name)) &&
           json_equal(json_at(entry, "hash"), json_at(json_object_get(json_at(base, "files"), name), "hash"));
}

/* Leaves only logs and the paths in `kept`, and no empty folder, which a script might take for a checkpoint. */
static bool clear_folder(const Cache *cache, const char *below, const json_t *kept, GError **error) {
    g_autofree char *folder = g_build_filename(cache->workers_folder, below, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *relative = g_build_filename(below, name, NULL), *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (layout_role(relative, cache->ignore) == FILE_LOG || lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode)) {
            if (!clear_folder(cache, relative, kept, error))
                return false;
            rmdir(path);
        } else if ((!json_object_get(kept, relative) || S_ISLNK(status.st_mode)) && unlink(path) < 0) {
            return FAIL_ERRNO(error, "cannot remove %s", path);
        }
    }
    return true;
}

static json_t *place_file(const Cache *cache, const char *id, const json_t *entry, GError **error) {
    g_autofree char *path = g_build_filename(cache->workers_folder, json_text_at(entry, "path"), NULL);
    g_autofree char *blob = cache_blob_path(cache, id, json_text_at(entry, "hash"));
    /* Scripts pick the newest of several files by its time. */
    int64_t modified = json_int_or(entry, "modified", 0);
    struct timespec time = {modified / 1000000000, modified % 1000000000};
    struct stat status;
    if (access(path, F_OK) < 0 &&
        (!file_copy(blob, path, error) || (utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0) < 0 &&
                                           !FAIL_ERRNO(error, "cannot set the time of %s", path))))
        return NULL;
    return stat(path, &status) == 0 || FAIL_ERRNO(error, "cannot read %s", path) ? scan_stamp(&status) : NULL;
}

/* A full or broken disk is no fault of the checkpoint's, and must not make the job fall back to an older one. */
static json_t *local_trouble(GError **error) {
    error_mark(error, ERROR_TRANSIENT);
    return NULL;
}

json_t *restore_checkpoint(Cache *cache, const CheckpointSources *sources, const json_t *base, GError **error) {
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&cache->lock);
    g_auto(Search) search = {cache, sources, NULL};
    g_autoptr(json_t) manifest = sources->id ? find_manifest(&search, error) : json_object();
    if (!manifest)
        return NULL;
    g_autoptr(json_t) wanted = checkpoint_files_for(manifest, cache->node), kept = json_object(), needed = json_array();
    const char *path;
    json_t *entry;
    json_object_foreach (wanted, path, entry) {
        if (is_in_place(cache, base, path, entry) && cache_link_blob(cache, sources->id, json_text_at(entry, "hash")))
            json_object_set(kept, path, entry);
        else
            json_array_append(needed, entry);
    }
    if (!obtain(&search, needed, error))
        return NULL;
    if (!folder_create(cache->workers_folder, error) || !clear_folder(cache, "", kept, error))
        return local_trouble(error);

    g_autoptr(json_t) next = json_pack("{s:s, s:O*, s:{}, s:{}}", "id", sources->id ? sources->id : "", "resume",
                                       json_at(manifest, "resume"), "stamps", "files");
    json_object_foreach (wanted, path, entry) {
        json_t *stamp = place_file(cache, sources->id, entry, error);
        if (!stamp)
            return local_trouble(error);
        json_object_set_new(json_at(next, "stamps"), path, stamp);
        if (checkpoint_file_owner(entry, cache->nodes) == cache->node)
            json_object_set(json_at(next, "files"), path, entry);
    }
    return g_steal_pointer(&next);
}

bool restore_mirror(Cache *cache, const CheckpointSources *sources, int node, GError **error) {
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&cache->lock);
    g_auto(Search) search = {cache, sources, NULL};
    g_autoptr(json_t) manifest = find_manifest(&search, error), entries = json_array();
    JSON_EACH (entry, json_at(manifest, "files"))
        if (checkpoint_file_owner(entry, cache->nodes) == node)
            json_array_append(entries, entry);
    return manifest && obtain(&search, entries, error);
}
