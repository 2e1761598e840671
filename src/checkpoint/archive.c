#include "checkpoint/archive.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "checkpoint/manifest.h"

bool archive_upload(Cache *cache, Store *store, const char *id, const char *previous, GError **error) {
    g_autoptr(json_t) manifest = cache_read_manifest(cache, id, error), stored = json_object();
    g_autoptr(json_t) earlier = previous ? cache_read_manifest(cache, previous, NULL) : NULL;
    if (!manifest)
        return error_mark(error, ERROR_NOT_FOUND);
    JSON_EACH (entry, json_at(earlier, "files"))
        json_object_set(stored, json_text_at(entry, "hash"), entry);

    g_autoptr(StoreFiles) changed = store_files_new(), unchanged = store_files_new(), all = store_files_new();
    JSON_EACH (entry, json_at(manifest, "files")) {
        if (checkpoint_file_owner(entry, cache->nodes) != cache->node)
            continue;
        const char *hash = json_text_at(entry, "hash");
        const json_t *same = json_object_get(stored, hash);
        g_autofree char *key = checkpoint_file_key(id, entry), *blob = cache_blob_path(cache, id, hash);
        g_autofree char *same_key = same ? checkpoint_file_key(previous, same) : NULL;
        if (access(blob, R_OK) < 0)
            return FAIL(error, ERROR_NOT_FOUND, "this node has no copy of %s", json_text_at(entry, "path"));
        StoreFile file = {key, NULL, blob, json_int_or(entry, "size", 0)};
        store_files_add(all, &file);
        file.path = same ? same_key : blob;
        store_files_add(same ? unchanged : changed, &file);
    }
    g_autoptr(GError) not_copied = NULL;
    bool copied = store_copy_from(store, store, &(Batch){unchanged}, &not_copied);
    return store_upload(store, &(Batch){copied ? changed : all}, error) || error_mark(error, ERROR_TRANSIENT);
}

bool archive_publish(const Cache *cache, Store *store, const char *id, GError **error) {
    g_autoptr(json_t) manifest = cache_read_manifest(cache, id, error);
    g_autofree char *key = g_strconcat(id, ".json", NULL);
    if (!manifest)
        return error_mark(error, ERROR_NOT_FOUND);
    return store_write_json(store, key, manifest, error) || error_mark(error, ERROR_TRANSIENT);
}

/* The checkpoint that a key belongs to, or NULL if mlt did not write it. */
static char *id_of_key(const char *key, bool *is_manifest) {
    size_t length = strcspn(key, "./");
    g_autofree char *id = g_strndup(key, length);
    *is_manifest = text_equal(key + length, ".json");
    return (*is_manifest || key[length] == '/') && checkpoint_id_is_valid(id) ? g_steal_pointer(&id) : NULL;
}

static bool is_of_pruned(void *rule, const char *key) {
    bool is_manifest = false;
    g_autofree char *id = id_of_key(key, &is_manifest);
    return id && checkpoint_is_pruned(id, rule);
}

bool archive_prune(Store *store, const PruneRule *rule, GError **error) {
    g_autoptr(StoreFiles) all = store_list(store, "", error);
    g_autoptr(GPtrArray) manifests = g_ptr_array_new(), files = g_ptr_array_new();
    for (guint i = 0; all && i < all->len; i++) {
        const char *key = ((StoreFile *)all->pdata[i])->key;
        if (is_of_pruned((void *)rule, key))
            g_ptr_array_add(strchr(key, '/') ? files : manifests, all->pdata[i]);
    }
    /* Manifests first, so that a checkpoint is absent before it is incomplete. */
    return all && store_remove(store, manifests, error) && store_remove(store, files, error) &&
           store_abort_uploads(store, is_of_pruned, (void *)rule, error);
}

static int newest_first(const void *a, const void *b) {
    const StoreFile *first = *(StoreFile *const *)a, *second = *(StoreFile *const *)b;
    if (first->modified != second->modified)
        return first->modified < second->modified ? 1 : -1;
    return strverscmp(second->key, first->key);
}

GStrv archive_list(Store *store, GError **error) {
    g_autoptr(StoreFiles) all = store_list(store, "", error);
    if (!all)
        return NULL;
    g_ptr_array_sort(all, newest_first);
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    for (guint i = 0; i < all->len; i++) {
        bool is_manifest = false;
        g_autofree char *id = id_of_key(((StoreFile *)all->pdata[i])->key, &is_manifest);
        if (id && is_manifest)
            g_strv_builder_add(ids, id);
    }
    return g_strv_builder_end(ids);
}

json_t *archive_read_manifest(Store *store, const char *id, GError **error) {
    g_autofree char *key = g_strconcat(id, ".json", NULL);
    g_autoptr(json_t) manifest = store_read_json(store, key, error);
    return manifest && checkpoint_manifest_check(manifest, error) ? g_steal_pointer(&manifest) : NULL;
}

bool archive_fetch(Store *store, const json_t *manifest, const char *folder, GError **error) {
    const char *id = json_text_at(manifest, "id");
    const json_t *entries = json_at(manifest, "files");
    g_autoptr(StoreFiles) files = store_files_new();
    JSON_EACH (entry, (json_t *)entries) {
        g_autofree char *key = checkpoint_file_key(id, entry), *path = g_build_filename(folder, key + strlen(id), NULL);
        store_files_add(
            files, &(StoreFile){key, NULL, path, json_int_or(entry, "size", 0), json_int_or(entry, "modified", 0)});
    }
    if (!store_download(store, &(Batch){files}, error))
        return false;
    for (guint i = 0; i < files->len; i++) {
        const StoreFile *file = files->pdata[i];
        g_auto(Fd) fd = open(file->path, O_RDONLY | O_CLOEXEC);
        g_autofree char *hash = copy_and_hash(fd, -1, &(Meter){0}, error);
        if (!hash)
            return false;
        if (!text_equal(hash, json_text_at(json_array_get(entries, i), "hash"))) {
            unlink(file->path);
            return FAIL(error, ERROR_DAMAGED, "%s is damaged in the store", file->key);
        }
    }
    return true;
}
