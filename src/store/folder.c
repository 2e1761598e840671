/* A local folder, or a mounted claim, as a store. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "store/backend.h"

static bool add_file(Store *store, const char *key, StoreFiles *files) {
    g_autofree char *path = place_join(store->root, key);
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    store_files_add(files, key, NULL, status.st_size)->modified =
        SECONDS(status.st_mtim.tv_sec) + status.st_mtim.tv_nsec / 1000000;
    return true;
}

static bool folder_store_list(Store *store, G_GNUC_UNUSED Lane *lane, const char *folder, StoreFiles *files,
                              GError **error) {
    g_autofree char *path = place_join(store->root, folder);
    if ((!*folder && add_file(store, "", files)) || (access(path, F_OK) < 0 && errno == ENOENT))
        return true;
    g_auto(GStrv) names = folder_list(path, error);
    for (GStrv name = names; name && *name; name++) {
        g_autofree char *key = *folder ? place_join(folder, *name) : g_strdup(*name);
        if (!strstr(key, ".mlt-partial-"))
            add_file(store, key, files);
    }
    return names != NULL;
}

static bool copy_bytes(int from, int to, int64_t length, Meter *meter, GError **error) {
    off_t offset = 0;
    for (ssize_t sent = 1; sent > 0 && offset < length;) {
        sent = sendfile(to, from, &offset, (size_t)MIN(length - offset, 8 << 20));
        if (sent < 0)
            return FAIL_ERRNO(error, "cannot copy");
        if (meter->cancelled)
            return FAIL(error, ERROR_FAILED, "cancelled");
    }
    return offset == length || FAIL(error, ERROR_CONFLICT, "the file shrank while it was being read");
}

static bool folder_read(Store *store, G_GNUC_UNUSED Lane *lane, const StoreFile *file, const FileRange *range,
                        GError **error) {
    g_autofree char *path = place_join(store->root, file->key);
    g_auto(Fd) source = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source < 0 || fstat(source, &status) < 0)
        return FAIL_ERRNO(error, "cannot open it");
    if (range->length >= 0 && status.st_size != range->length)
        return FAIL(error, ERROR_DAMAGED, "the file has another size than expected");
    store->meter->done_bytes += status.st_size;
    return copy_bytes(source, range->fd, status.st_size, store->meter, error);
}

static bool folder_write(Store *store, G_GNUC_UNUSED Lane *lane, const char *key, const FileRange *range,
                         GError **error) {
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
    for (char *slash; (slash = strrchr(path + strlen(store->root) + 1, '/'));) {
        *slash = '\0';
        rmdir(path);
    }
    return true;
}

static bool folder_duplicate(Store *store, G_GNUC_UNUSED Lane *lane, const char *from, const char *to,
                             G_GNUC_UNUSED int64_t size, GError **error) {
    g_autofree char *source = place_join(store->root, from), *target = place_join(store->root, to);
    g_autofree char *parent = g_path_get_dirname(target);
    return folder_create(parent, error) && (link(source, target) == 0 || FAIL_ERRNO(error, "cannot link it"));
}

const Backend FOLDER_BACKEND = {
    .list = folder_store_list,
    .read = folder_read,
    .write = folder_write,
    .remove = folder_store_remove,
    .duplicate = folder_duplicate,
};
