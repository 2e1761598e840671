#include "checkpoint/cache.h"

#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "checkpoint/manifest.h"

char *cache_blob_path(const Cache *cache, const char *id, const char *hash) {
    return g_build_filename(cache->folder, id, hash, NULL);
}

bool cache_link_blob(const Cache *cache, const char *id, const char *hash) {
    g_autofree char *path = cache_blob_path(cache, id, hash);
    if (access(path, F_OK) == 0)
        return true;
    g_autoptr(GDir) others = folder_create_parent(path, NULL) ? g_dir_open(cache->folder, 0, NULL) : NULL;
    for (const char *other; others && (other = g_dir_read_name(others));) {
        g_autofree char *source = cache_blob_path(cache, other, hash);
        if (link(source, path) == 0)
            return true;
    }
    return false;
}

json_t *cache_read_manifest(const Cache *cache, const char *id, GError **error) {
    g_autofree char *path = g_strdup_printf("%s/%s.json", cache->folder, id);
    g_autoptr(GString) text = file_read(path, G_MAXINT, error);
    g_autoptr(json_t) manifest = text ? json_parse(text->str, text->len, error) : NULL;
    return manifest && checkpoint_manifest_check(manifest, error) ? g_steal_pointer(&manifest) : NULL;
}

bool cache_write_manifest(const Cache *cache, const json_t *manifest, GError **error) {
    if (!checkpoint_manifest_check(manifest, error))
        return false;
    g_autofree char *path = g_strdup_printf("%s/%s.json", cache->folder, json_text_at(manifest, "id"));
    g_autofree char *text = json_to_text(manifest);
    return file_write(path, text, strlen(text), 0666, error);
}

bool cache_tidy(Cache *cache, const PruneRule *rule, const Meter *meter, GError **error) {
    while (!g_rw_lock_writer_trylock(&cache->lock)) {
        if (meter->cancelled)
            return true;
        g_usleep(5000);
    }
    g_autoptr(GDir) entries = g_dir_open(cache->folder, 0, NULL);
    bool ok = true;
    for (const char *name; ok && entries && !meter->cancelled && (name = g_dir_read_name(entries));) {
        g_autofree char *id = g_strndup(name, strcspn(name, ".")), *path = g_build_filename(cache->folder, name, NULL);
        if (checkpoint_id_is_valid(id) && checkpoint_is_pruned(id, rule))
            ok = folder_remove(path, error);
    }
    g_rw_lock_writer_unlock(&cache->lock);
    return ok;
}

typedef struct {
    int fd;
    const Meter *meter;
} Copy;

static bool copy_piece(void *data, const char *bytes, size_t length) {
    const Copy *copy = data;
    errno = ECANCELED;
    return !copy->meter->cancelled && (copy->fd < 0 || fd_write_all(copy->fd, bytes, length));
}

char *copy_and_hash(int from, int to, const Meter *meter, GError **error) {
    XXH128_hash_t hash;
    return content_hash(from, copy_piece, &(Copy){to, meter}, &hash) ||
                   FAIL_ERRNO(error, "cannot copy a checkpoint's file")
               ? content_hash_text(hash)
               : NULL;
}
