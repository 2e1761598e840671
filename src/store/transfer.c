/* store_download and store_upload: files are cut into parts, and lanes take the parts in order. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "store/backend.h"

enum { SMALLEST_PART = 16 * 1024 * 1024, MOST_PARTS = 10000 };

typedef struct {
    Upload plan;
    GMutex lock;
    int fd;
    char *partial;
    int parts_left;
} Item;

typedef struct {
    Item *item;
    int number;
} Part;

typedef struct {
    Store *store;
    Item *items;
    size_t count;
    GArray *parts;
} Transfer;

void upload_init(Upload *upload, const StoreFile *file, bool in_parts) {
    int64_t part_size = MAX(SMALLEST_PART, file->size / MOST_PARTS + 1);
    int parts = in_parts && file->size > part_size ? (int)((file->size + part_size - 1) / part_size) : 1;
    *upload = (Upload){.file = file, .part_size = parts > 1 ? part_size : file->size, .parts = parts};
    if (parts > 1) {
        upload->part_tags = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_set_size(upload->part_tags, parts);
    }
}

void upload_clear(Upload *upload) {
    g_clear_pointer(&upload->upload_id, g_free);
    g_clear_pointer(&upload->part_tags, g_ptr_array_unref);
}

static void transfer_init(Transfer *transfer, Store *store, const StoreFiles *files, bool in_parts) {
    *transfer = (Transfer){store, g_new0(Item, files->len), files->len, g_array_new(false, false, sizeof(Part))};
    for (size_t i = 0; i < files->len; i++) {
        Item *item = &transfer->items[i];
        upload_init(&item->plan, files->pdata[i], in_parts);
        item->fd = -1;
        item->parts_left = item->plan.parts;
        store->meter->total_bytes += MAX(item->plan.file->size, 0);
        for (int number = 0; number < item->plan.parts; number++)
            g_array_append_vals(transfer->parts, &(Part){item, number}, 1);
    }
}

/* Leaves nothing of the files that did not finish. */
static void transfer_clear(Transfer *transfer) {
    Meter uncancelled = {0};
    Lane *lane = lane_new(&uncancelled);
    for (size_t i = 0; i < transfer->count; i++) {
        Item *item = &transfer->items[i];
        if (item->partial)
            unlink(item->partial);
        if (item->plan.upload_id)
            transfer->store->backend->end_parts(transfer->store, lane, &item->plan, false, NULL);
        fd_close(&item->fd);
        g_free(item->partial);
        upload_clear(&item->plan);
    }
    lane_free(lane);
    g_free(transfer->items);
    g_array_unref(transfer->parts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, transfer_clear)

static FileRange range_of(const Part *part) {
    const Upload *plan = &part->item->plan;
    int64_t offset = part->number * plan->part_size;
    return (FileRange){part->item->fd, offset, MIN(plan->part_size, plan->file->size - offset)};
}

static bool open_download(Item *item, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&item->lock);
    if (item->fd < 0)
        item->fd = file_open_partial(item->plan.file->path, &item->partial, error);
    return item->fd >= 0;
}

static bool finish_download(Item *item, GError **error) {
    const StoreFile *file = item->plan.file;
    struct timespec modified = {file->modified / 1000, file->modified % 1000 * 1000000};
    if (file->modified)
        futimens(item->fd, (struct timespec[]){modified, modified});
    fd_close(&item->fd);
    if (rename(item->partial, file->path) < 0)
        return FAIL_ERRNO(error, "cannot write %s", file->path);
    g_clear_pointer(&item->partial, g_free);
    return true;
}

static bool download_part(void *data, Lane *lane, size_t index, GError **error) {
    Transfer *transfer = data;
    const Part *part = &g_array_index(transfer->parts, Part, index);
    Item *item = part->item;
    if (!open_download(item, error))
        return false;
    FileRange range = range_of(part);
    if (!transfer->store->backend->read(transfer->store, lane, item->plan.file, &range, error))
        return store_blame(transfer->store, "read", item->plan.file->key, error);
    return !g_atomic_int_dec_and_test(&item->parts_left) || finish_download(item, error);
}

bool store_download(Store *store, const StoreFiles *files, GError **error) {
    g_auto(Transfer) transfer;
    transfer_init(&transfer, store, files, store->backend->reads_ranges);
    return lanes_run(store->lane, transfer.parts->len, download_part, &transfer, error);
}

static bool open_upload(Store *store, Lane *lane, Item *item, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&item->lock);
    if (item->fd < 0 && (item->fd = open(item->plan.file->path, O_RDONLY | O_CLOEXEC)) < 0)
        return FAIL_ERRNO(error, "cannot read %s", item->plan.file->path);
    return item->plan.parts == 1 || item->plan.upload_id ||
           store->backend->begin_parts(store, lane, &item->plan, error);
}

static bool send_part(Store *store, Lane *lane, const Part *part, GError **error) {
    Item *item = part->item;
    Upload *plan = &item->plan;
    if (!open_upload(store, lane, item, error))
        return false;
    FileRange range = range_of(part);
    if (!(plan->parts > 1 ? store->backend->write_part(store, lane, plan, part->number, &range, error)
                          : store->backend->write(store, lane, plan->file->key, &range, error)))
        return false;
    store->meter->done_bytes += range.length;
    if (!g_atomic_int_dec_and_test(&item->parts_left))
        return true;
    fd_close(&item->fd);
    if (plan->parts > 1 && !store->backend->end_parts(store, lane, plan, true, error))
        return false;
    upload_clear(plan);
    return true;
}

static bool upload_part(void *data, Lane *lane, size_t index, GError **error) {
    Transfer *transfer = data;
    const Part *part = &g_array_index(transfer->parts, Part, index);
    return send_part(transfer->store, lane, part, error) ||
           store_blame(transfer->store, "write", part->item->plan.file->key, error);
}

bool store_upload(Store *store, const StoreFiles *files, GError **error) {
    g_auto(Transfer) transfer;
    transfer_init(&transfer, store, files, store->backend->begin_parts != NULL);
    return lanes_run(store->lane, transfer.parts->len, upload_part, &transfer, error);
}
