#include "checkpoint/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "checkpoint/layout.h"
#include "checkpoint/scan.h"

/* Opened up front, a file outlives the script's deleting or replacing it. Others are opened in their turn. */
enum { MOST_HELD_OPEN = 256 };

typedef struct {
    const char *path;
    const json_t *seen;
    Fd fd;
} Source;

static void source_clear(void *source) {
    fd_close(&((Source *)source)->fd);
}

static int open_source(const Cache *cache, const char *name) {
    g_autofree char *path = g_build_filename(cache->workers_folder, name, NULL);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool is_as_seen(const Source *source, struct stat *status, GError **error) {
    g_autoptr(json_t) stamp = fstat(source->fd, status) == 0 ? scan_stamp(status) : NULL;
    return json_equal(stamp, json_at(source->seen, "stamp")) || FAIL(error, ERROR_CONFLICT, "%s changed", source->path);
}

static json_t *copy_source(const Cache *cache, const char *id, Source *source, const Meter *meter, GError **error) {
    struct stat status;
    if (source->fd < 0)
        source->fd = open_source(cache, source->path);
    if (!is_as_seen(source, &status, error))
        return NULL;
    g_autofree char *beside = cache_blob_path(cache, id, "new"), *partial = NULL;
    g_auto(Fd) target = file_open_partial(beside, &partial, error);
    g_autofree char *hash = target >= 0 ? copy_and_hash(source->fd, target, meter, error) : NULL;
    g_autofree char *blob = hash ? cache_blob_path(cache, id, hash) : NULL;
    bool ok = hash && is_as_seen(source, &status, error) &&
              (rename(partial, blob) == 0 || FAIL_ERRNO(error, "cannot keep a copy of %s", source->path));
    fd_close(&source->fd);
    if (!ok && partial)
        unlink(partial);
    return ok ? json_pack("{s:s, s:I, s:s, s:O, s:b}", "path", source->path, "size", (json_int_t)status.st_size, "hash",
                          hash, "modified", json_at(source->seen, "modified"), "fresh", true)
              : NULL;
}

static bool carry_over(const Cache *cache, const char *id, const json_t *entry, json_t *files, GError **error) {
    const char *path = json_text_at(entry, "path");
    if (!cache_link_blob(cache, id, json_text_at(entry, "hash")))
        return FAIL(error, ERROR_FAILED, "the copy of %s is gone", path);
    json_object_set_new(files, path,
                        json_pack("{s:s, s:O, s:O, s:O*}", "path", path, "size", json_at(entry, "size"), "hash",
                                  json_at(entry, "hash"), "modified", json_at(entry, "modified")));
    return true;
}

/* A checkpoint is the loose files and one numbered save; a round replaces either part or both. */
static bool is_replaced(const char *path, const json_t *units) {
    g_autofree char *folder = layout_save_folder(path);
    bool has_loose = json_object_get(units, LOOSE_UNIT) != NULL;
    return folder ? json_object_size(units) > has_loose : has_loose;
}

json_t *snapshot_take(Cache *cache, const char *id, const json_t *units, const json_t *scan, const json_t *base,
                      const Meter *meter, GError **error) {
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&cache->lock);
    g_autoptr(json_t) files = json_object(), stamps = json_object();
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(Source));
    g_array_set_clear_func(sources, source_clear);
    const char *path;
    json_t *file;
    json_object_foreach ((json_t *)scan, path, file) {
        json_t *old_stamp = json_object_get(json_at(base, "stamps"), path),
               *owned = json_object_get(json_at(base, "files"), path);
        bool taken = json_object_get(units, json_text_at(file, "unit")) != NULL;
        json_object_set(stamps, path, taken ? json_at(file, "stamp") : old_stamp);
        if (taken && !json_equal(old_stamp, json_at(file, "stamp")))
            g_array_append_vals(
                sources, &(Source){path, file, sources->len < MOST_HELD_OPEN ? open_source(cache, path) : -1}, 1);
        else if (taken && owned && !carry_over(cache, id, owned, files, error))
            return NULL;
    }
    json_object_foreach (json_at(base, "files"), path, file)
        if (!is_replaced(path, units) && !carry_over(cache, id, file, files, error))
            return NULL;
    for (guint i = 0; i < sources->len; i++) {
        Source *source = &g_array_index(sources, Source, i);
        json_t *entry = copy_source(cache, id, source, meter, error);
        if (!entry)
            return NULL;
        json_object_set_new(files, source->path, entry);
    }
    return json_pack("{s:s, s:O, s:O}", "id", id, "stamps", stamps, "files", files);
}
