/* A local folder, or a mounted claim, as a store. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/files.h"
#include "store/backend.h"

enum { CHUNK_BYTES = 8 * 1024 * 1024 };

typedef struct {
    const char *folder;
    StoreVisitor visit;
    void *data;
} Walk;

static void visit_entry(void *data, const char *name, const struct stat *status) {
    const Walk *walk = data;
    if (strstr(name, PARTIAL_PREFIX))
        return;
    FileVersion version = file_version(status);
    g_autofree char *key = *walk->folder ? place_join(walk->folder, name) : NULL;
    bool is_file = S_ISREG(status->st_mode);
    walk->visit(walk->data,
                &(StoreFile){key ? key : name, is_file ? version.text : NULL, NULL, is_file ? status->st_size : 0,
                             file_modified(status), is_file && (status->st_mode & S_IXUSR)});
}

static bool folder_store_walk(Store *store, G_GNUC_UNUSED Lane *lane, const char *folder, StoreVisitor visit,
                              void *data, GError **error) {
    g_autofree char *path = place_join(store->root, folder);
    Walk walk = {folder, visit, data};
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT || FAIL_ERRNO(error, "cannot read it");
    if (!S_ISREG(status.st_mode))
        return folder_walk(path, true, visit_entry, &walk, error);
    visit_entry(&walk, "", &status);
    return true;
}

static bool copy_bytes(int from, int to, int64_t length, Meter *meter, GError **error) {
    off_t offset = 0;
    for (ssize_t sent = 1; sent > 0 && offset < length;) {
        sent = sendfile(to, from, &offset, (size_t)MIN(length - offset, CHUNK_BYTES));
        if (sent < 0)
            return FAIL_ERRNO(error, "cannot copy");
        if (meter->cancelled)
            return FAIL(error, ERROR_FAILED, "cancelled");
    }
    return offset == length || FAIL(error, ERROR_CONFLICT, "the file shrank while it was being read");
}

static bool folder_read(Store *store, G_GNUC_UNUSED Lane *lane, const StoreFile *file, Sink *sink, GError **error) {
    g_autofree char *path = place_join(store->root, file->key);
    g_auto(Fd) source = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source < 0 || fstat(source, &status) < 0)
        return FAIL_ERRNO(error, "cannot open it");
    if (!file->etag && sink->range.length >= 0 && status.st_size != sink->range.length)
        return FAIL(error, ERROR_DAMAGED, "the file has another size than expected");
    if (!copy_bytes(source, sink->range.fd, status.st_size, store->meter, error))
        return false;
    store->meter->done_bytes += status.st_size;
    return !file->etag || file_is_at_version(source, file->etag) ||
           FAIL(error, ERROR_CONFLICT, "the file changed while it was being read");
}

static bool folder_write(Store *store, G_GNUC_UNUSED Lane *lane, const char *key, const FileRange *range,
                         G_GNUC_UNUSED char **etag, GError **error) {
    g_autofree char *path = place_join(store->root, key), *partial = NULL;
    g_auto(Fd) target = file_open_partial(path, &partial, error);
    if (target < 0)
        return false;
    /* Synced before it gets its name, so that a stored file is whole after a power cut too. */
    bool ok = copy_bytes(range->fd, target, range->length, store->meter, error) &&
              ((fdatasync(target) == 0 && rename(partial, path) == 0) || FAIL_ERRNO(error, "cannot write it"));
    if (!ok)
        unlink(partial);
    return ok;
}

static bool folder_store_remove(Store *store, G_GNUC_UNUSED Lane *lane, const char *key, GError **error) {
    g_autofree char *path = place_join(store->root, key);
    if (unlink(path) < 0 && errno != ENOENT)
        return FAIL_ERRNO(error, "cannot remove it");
    folder_remove_empty_parents(store->root, path);
    return true;
}

static bool folder_link(Store *store, G_GNUC_UNUSED Lane *lane, Store *from, const StoreFile *file,
                        G_GNUC_UNUSED char **etag, GError **error) {
    g_autofree char *source = place_join(from->root, file->path ? file->path : file->key),
                    *target = place_join(store->root, file->key);
    return folder_create_parent(target, error) && (link(source, target) == 0 || FAIL_ERRNO(error, "cannot link it"));
}

const Backend FOLDER_BACKEND = {
    .walk = folder_store_walk,
    .read = folder_read,
    .write = folder_write,
    .remove = folder_store_remove,
    .copy = folder_link,
};
