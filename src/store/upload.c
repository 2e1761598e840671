/* store_upload. Lanes take the parts of the large files in order, and then the small files. */
#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"
#include "store/backend.h"

typedef struct {
    const StoreFile *file;
    Upload upload;
    GMutex lock;
    int fd, parts_left;
} LargeFile;

typedef struct {
    Store *store;
    const Batch *batch;
    GArray *large, *queue; /* LargeFile, QueuedPart */
} Sending;

void upload_init(Upload *upload, const char *key, int64_t size) {
    Parts parts = parts_of(size);
    *upload = (Upload){key, parts, NULL, g_new0(char *, parts.count)};
}

void upload_clear(Upload *upload) {
    for (int part = 0; upload->tags && part < upload->parts.count; part++)
        g_free(upload->tags[part]);
    g_free((void *)upload->tags);
    g_free(upload->id);
    *upload = (Upload){0};
}

static bool is_large(const Store *store, const StoreFile *file) {
    return store->backend->begin_parts && parts_of(file->size).count > 1;
}

static int open_source(const Batch *batch, const StoreFile *file, GError **error) {
    g_autofree char *path = g_str_has_suffix(file->key, "/") ? g_strdup("/dev/null") : batch_path(batch, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        FAIL_ERRNO(error, "cannot read %s", path);
    return fd;
}

static bool upload_small(void *data, Lane *lane, size_t index, GError **error) {
    const Sending *sending = data;
    Store *store = sending->store;
    const StoreFile *file = sending->batch->files->pdata[index];
    if (is_large(store, file))
        return true;
    g_auto(Fd) fd = open_source(sending->batch, file, error);
    g_autofree char *etag = NULL;
    if (fd < 0 || !store->backend->write(store, lane, file->key, &(FileRange){fd, 0, file->size}, &etag, error))
        return store_blame(store, "write", file->key, error);
    if (file->etag && !file_is_at_version(fd, file->etag))
        return FAIL(error, ERROR_CONFLICT, "the file changed while it was being sent") ||
               store_blame(store, "write", file->key, error);
    store->meter->done_bytes += file->size;
    if (sending->batch->on_stored)
        sending->batch->on_stored(sending->batch->data, file, etag);
    return true;
}

static bool begin_large(const Sending *sending, Lane *lane, LargeFile *large, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&large->lock);
    if (large->fd < 0 && (large->fd = open_source(sending->batch, large->file, error)) < 0)
        return false;
    return large->upload.id || sending->store->backend->begin_parts(sending->store, lane, &large->upload, error);
}

static bool abort_uploads(Store *store, Lane *lane, const char *start,
                          bool (*is_abandoned)(void *data, const char *key), void *data, GError **error) {
    g_autoptr(StoreFiles) found = store_files_new();
    bool ok = store->backend->walk_uploads(store, lane, start, store_files_collect, found, error);
    for (guint i = 0; ok && i < found->len; i++) {
        const StoreFile *upload = found->pdata[i];
        if (is_abandoned(data, upload->key))
            ok = store->backend->abort_parts(store, lane, &(Upload){upload->key, .id = (char *)upload->etag}, error);
    }
    return ok;
}

bool store_abort_uploads(Store *store, bool (*is_abandoned)(void *data, const char *key), void *data, GError **error) {
    return !store->backend->walk_uploads || abort_uploads(store, store->lane, "", is_abandoned, data, error);
}

static bool has_key(void *wanted, const char *key) {
    return text_equal(wanted, key);
}

static bool finish_large(const Sending *sending, Lane *lane, LargeFile *large, GError **error) {
    Store *store = sending->store;
    const StoreFile *file = large->file;
    if (file->etag && !file_is_at_version(large->fd, file->etag))
        return FAIL(error, ERROR_CONFLICT, "the file changed while it was being sent");
    fd_close(&large->fd);
    g_autofree char *etag = NULL;
    if (!store->backend->complete_parts(store, lane, &large->upload, &etag, error))
        return false;
    upload_clear(&large->upload);
    /* A process that was killed could not abort its own upload of this key, and its parts would cost for ever. */
    g_autoptr(GError) not_allowed = NULL;
    abort_uploads(store, lane, file->key, has_key, (void *)file->key, &not_allowed);
    if (sending->batch->on_stored)
        sending->batch->on_stored(sending->batch->data, file, etag);
    return true;
}

static bool upload_part(void *data, Lane *lane, size_t index, GError **error) {
    const Sending *sending = data;
    Store *store = sending->store;
    QueuedPart next = g_array_index(sending->queue, QueuedPart, index);
    LargeFile *large = &g_array_index(sending->large, LargeFile, next.file);
    if (!begin_large(sending, lane, large, error))
        return store_blame(store, "write", large->file->key, error);
    FileRange range = parts_range(&large->upload.parts, next.part, large->fd);
    if (!store->backend->write_part(store, lane, &large->upload, next.part, &range, error))
        return store_blame(store, "write", large->file->key, error);
    store->meter->done_bytes += range.length;
    return !g_atomic_int_dec_and_test(&large->parts_left) || finish_large(sending, lane, large, error) ||
           store_blame(store, "write", large->file->key, error);
}

/* On a lane of its own, which a cancellation does not stop. */
static void abort_unfinished(Store *store, GArray *large) {
    Meter uncancelled = {0};
    g_autoptr(Lane) lane = lane_new(&uncancelled);
    for (guint i = 0; i < large->len; i++) {
        LargeFile *entry = &g_array_index(large, LargeFile, i);
        if (entry->upload.id)
            store->backend->abort_parts(store, lane, &entry->upload, NULL);
        upload_clear(&entry->upload);
        fd_close(&entry->fd);
    }
}

bool store_upload(Store *store, const Batch *batch, GError **error) {
    g_autoptr(GArray) large = g_array_new(false, false, sizeof(LargeFile)),
                      queue = g_array_new(false, false, sizeof(QueuedPart));
    for (guint i = 0; i < batch->files->len; i++) {
        const StoreFile *file = batch->files->pdata[i];
        store->meter->total_bytes += file->size;
        if (!is_large(store, file))
            continue;
        LargeFile entry = {file, .fd = -1, parts_of(file->size).count};
        upload_init(&entry.upload, file->key, file->size);
        parts_enqueue(queue, large->len, &entry.upload.parts);
        g_array_append_val(large, entry);
    }
    Sending sending = {store, batch, large, queue};
    bool ok = lanes_run(store->lane, FEW_LANES, queue->len, upload_part, &sending, error);
    abort_unfinished(store, large);
    return ok && lanes_run(store->lane, MANY_LANES, batch->files->len, upload_small, &sending, error);
}
