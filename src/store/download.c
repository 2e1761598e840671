/* store_download. Lanes take the parts of the large files in order, and then the small files. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "store/backend.h"

/* Until a large file is whole, one of these for each part follows its bytes. They let a later download continue it:
 * a part counts if its receipt is for this version of the file and its bytes still have that checksum. */
typedef struct {
    uint32_t version, crc;
} Receipt;

typedef struct {
    const StoreFile *file;
    Parts parts;
    GMutex lock;
    int fd, parts_left;
    char *partial;
    uint32_t *crcs;
} LargeFile;

typedef struct {
    Store *store;
    const Batch *batch;
    GArray *large, *queue; /* LargeFile, QueuedPart */
} Download;

static bool is_large(const Store *store, const StoreFile *file) {
    return store->backend->reads_ranges && parts_of(file->size).count > 1;
}

static bool put_in_place(const StoreFile *file, int fd, const char *partial, const char *path, GError **error) {
    struct timespec modified = {file->modified / 1000000000, file->modified % 1000000000};
    struct stat status;
    if (file->modified > 0)
        futimens(fd, (struct timespec[]){modified, modified});
    if (file->executable && fstat(fd, &status) == 0)
        fchmod(fd, status.st_mode | (status.st_mode & 0444) >> 2);
    return rename(partial, path) == 0 || FAIL_ERRNO(error, "cannot write %s", path);
}

static bool download_small(void *data, Lane *lane, size_t index, GError **error) {
    const Download *download = data;
    Store *store = download->store;
    const StoreFile *file = download->batch->files->pdata[index];
    if (is_large(store, file))
        return true;
    g_autofree char *path = batch_path(download->batch, file), *partial = NULL;
    if (g_str_has_suffix(file->key, "/"))
        return folder_create(path, error);
    g_auto(Fd) fd = file_open_partial(path, &partial, error);
    if (fd < 0)
        return false;
    bool ok = (store->backend->read(store, lane, file, &(Sink){{fd, 0, file->size}}, error) ||
               store_blame(store, "read", file->key, error)) &&
              put_in_place(file, fd, partial, path, error);
    if (!ok)
        unlink(partial);
    return ok;
}

static bool open_large(const Download *download, LargeFile *large, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&large->lock);
    if (large->fd >= 0)
        return true;
    g_autofree char *path = batch_path(download->batch, large->file), *partial = file_resumable_partial(path);
    if (!folder_create_parent(path, error))
        return false;
    g_auto(Fd) fd = open(partial, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return FAIL(error, ERROR_TRANSIENT, "another process is downloading to %s", path);
    large->partial = g_steal_pointer(&partial);
    large->fd = g_steal_fd(&fd);
    return true;
}

static bool fetch_part(Store *store, Lane *lane, LargeFile *large, int part, GError **error) {
    const StoreFile *file = large->file;
    g_autofree char *identity = g_strconcat(store->name, "/", file->key, file->etag, NULL);
    uint32_t version = crc32c_add(0, identity, strlen(identity)) | 1;
    off_t receipt_at = file->size + part * (off_t)sizeof(Receipt);
    Sink sink = {parts_range(&large->parts, part, large->fd), &large->lock};
    Receipt receipt = {0};
    if (pread(large->fd, &receipt, sizeof receipt, receipt_at) == sizeof receipt && receipt.version == version &&
        crc32c_of_range(&sink.range, &sink.crc, NULL) && sink.crc == receipt.crc)
        store->meter->total_bytes -= sink.range.length;
    else if (!store->backend->read(store, lane, file, &sink, error))
        return false;
    large->crcs[part] = sink.crc;
    return pwrite(large->fd, &(Receipt){version, sink.crc}, sizeof receipt, receipt_at) == sizeof receipt ||
           FAIL_ERRNO(error, "cannot write the file");
}

static bool download_part(void *data, Lane *lane, size_t index, GError **error) {
    const Download *download = data;
    Store *store = download->store;
    QueuedPart next = g_array_index(download->queue, QueuedPart, index);
    LargeFile *large = &g_array_index(download->large, LargeFile, next.file);
    const StoreFile *file = large->file;
    if (!open_large(download, large, error))
        return false;
    bool ok = fetch_part(store, lane, large, next.part, error);
    if (ok && !g_atomic_int_dec_and_test(&large->parts_left))
        return true;
    if (!ok || (store->backend->verify_parts &&
                !store->backend->verify_parts(store, lane, file, large->crcs, large->fd, error))) {
        /* What has arrived is worth keeping only if the same file can be read again. */
        if (!store->meter->cancelled && !error_is(*error, ERROR_TRANSIENT))
            unlink(large->partial);
        return store_blame(store, "read", file->key, error);
    }
    g_autofree char *path = batch_path(download->batch, file);
    ok = (ftruncate(large->fd, file->size) == 0 || FAIL_ERRNO(error, "cannot write %s", path)) &&
         put_in_place(file, large->fd, large->partial, path, error);
    fd_close(&large->fd);
    return ok;
}

static void large_file_clear(void *data) {
    LargeFile *large = data;
    fd_close(&large->fd);
    g_free(large->partial);
    g_free(large->crcs);
}

bool store_download(Store *store, const Batch *batch, GError **error) {
    g_autoptr(GArray) large = g_array_new(false, false, sizeof(LargeFile)),
                      queue = g_array_new(false, false, sizeof(QueuedPart));
    g_array_set_clear_func(large, large_file_clear);
    for (guint i = 0; i < batch->files->len; i++) {
        const StoreFile *file = batch->files->pdata[i];
        store->meter->total_bytes += MAX(file->size, 0);
        if (!is_large(store, file))
            continue;
        Parts parts = parts_of(file->size);
        LargeFile entry = {file, parts, .fd = -1, parts.count, .crcs = g_new0(uint32_t, parts.count)};
        parts_enqueue(queue, large->len, &parts);
        g_array_append_val(large, entry);
    }
    Download download = {store, batch, large, queue};
    return lanes_run(store->lane, FEW_LANES, queue->len, download_part, &download, error) &&
           lanes_run(store->lane, MANY_LANES, batch->files->len, download_small, &download, error);
}
