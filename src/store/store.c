#include <sys/mman.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "store/bucket.h"

enum { LARGEST_DOCUMENT = 256 * 1024 * 1024 };

StoreFiles *store_files_new(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

static size_t size_of(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

StoreFile *store_files_add(StoreFiles *files, const StoreFile *file) {
    StoreFile *copy = g_malloc(sizeof *copy + size_of(file->key) + size_of(file->etag) + size_of(file->path));
    *copy = *file;
    char *room = (char *)(copy + 1);
    for (const char ***text = (const char **[]){&copy->key, &copy->etag, &copy->path, NULL}; *text; text++) {
        size_t size = size_of(**text);
        **text = size ? memcpy(room, **text, size) : NULL;
        room += size;
    }
    g_ptr_array_add(files, copy);
    return copy;
}

void store_files_collect(void *files, const StoreFile *file) {
    store_files_add(files, file);
}

static int by_key(const void *a, const void *b) {
    return strcmp((*(StoreFile *const *)a)->key, (*(StoreFile *const *)b)->key);
}

void store_files_sort(StoreFiles *files) {
    g_ptr_array_sort(files, by_key);
}

int64_t store_files_find(const StoreFiles *files, const char *key) {
    void **found = files->len ? (void **)bsearch(&(StoreFile *){&(StoreFile){key}}, files->pdata, files->len,
                                                 sizeof(void *), by_key)
                              : NULL;
    return found ? found - files->pdata : -1;
}

guint store_files_drop(StoreFiles *files, const bool *flags) {
    guint count = files->len, kept = 0;
    for (guint i = 0; i < count; i++) {
        void *file = files->pdata[i];
        files->pdata[i] = files->pdata[kept];
        files->pdata[kept] = file;
        kept += !flags[i];
    }
    g_ptr_array_set_size(files, (int)kept);
    return count - kept;
}

char *batch_path(const Batch *batch, const StoreFile *file) {
    return file->path ? g_strdup(file->path) : place_join(batch->folder, file->key);
}

char *store_local_path(const char *text, const StoreAccess *access) {
    g_auto(Place) place = {0};
    if (!place_parse(text, &place, NULL))
        return NULL;
    if (place.kind == PLACE_CLAIM && access->claims_folder)
        return g_build_filename(access->claims_folder, place.host, place.path, NULL);
    return place.kind == PLACE_LOCAL ? g_canonicalize_filename(place.path, NULL) : NULL;
}

Store *store_open(const char *place, const StoreAccess *access, GError **error) {
    g_autoptr(Store) store = g_new0(Store, 1);
    store->meter = access->meter ? access->meter : &store->own_meter;
    store->lane = lane_new(store->meter);
    store->authorization = g_strdup(access->authorization);
    store->name = g_strdup(place);
    if (!place_parse(place, &store->place, error))
        return NULL;
    if (place_is_bucket(store->place.kind)) {
        store->backend = &BUCKET_BACKEND;
        store->bucket = bucket_open(&store->place, access, store->meter, error);
        return store->bucket ? g_steal_pointer(&store) : NULL;
    }
    if (store->place.kind == PLACE_WEB) {
        store->backend = &WEB_BACKEND;
        store->root = g_strdup(place);
        store->name[strcspn(place, "?")] = '\0'; /* a signed URL's query is a secret */
        return g_steal_pointer(&store);
    }
    store->backend = &FOLDER_BACKEND;
    store->root = store_local_path(place, access);
    if (store->root)
        return g_steal_pointer(&store);
    FAIL(error, ERROR_FAILED, "%s can be reached only from a pod that mounts it", place);
    return NULL;
}

void store_close(Store *store) {
    if (!store)
        return;
    lane_free(store->lane);
    place_clear(&store->place);
    bucket_close(store->bucket);
    g_free(store->name);
    g_free(store->root);
    g_free(store->authorization);
    g_free(store);
}

bool store_blame(const Store *store, const char *verb, const char *key, GError **error) {
    g_autofree char *place = place_join(store->name, key);
    g_prefix_error(error, "cannot %s %s: ", verb, place);
    return false;
}

bool store_walk(Store *store, const char *key, StoreVisitor visit, void *data, GError **error) {
    GError *failure = NULL;
    if (store->backend->walk(store, store->lane, key, visit, data, &failure))
        return true;
    g_propagate_error(error, failure);
    return store_blame(store, "list", key, error);
}

static void collect_file(void *files, const StoreFile *file) {
    if (!g_str_has_suffix(file->key, "/"))
        store_files_add(files, file);
}

StoreFiles *store_list(Store *store, const char *key, GError **error) {
    g_autoptr(StoreFiles) files = store_files_new();
    if (!store_walk(store, key, collect_file, files, error))
        return NULL;
    store_files_sort(files);
    return g_steal_pointer(&files);
}

typedef struct {
    Store *store, *source;
    const Batch *batch;
} Errand;

static bool remove_one(void *data, Lane *lane, size_t index, GError **error) {
    const Errand *errand = data;
    const StoreFile *file = errand->batch->files->pdata[index];
    return errand->store->backend->remove(errand->store, lane, file->key, error) ||
           store_blame(errand->store, "remove", file->key, error);
}

bool store_remove(Store *store, const StoreFiles *files, GError **error) {
    return lanes_run(store->lane, MANY_LANES, files->len, remove_one, &(Errand){store, NULL, &(Batch){files}}, error);
}

static bool copy_one(void *data, Lane *lane, size_t index, GError **error) {
    const Errand *errand = data;
    Store *store = errand->store;
    const StoreFile *file = errand->batch->files->pdata[index];
    g_autofree char *etag = NULL;
    /* Not every store can copy an empty folder. */
    g_auto(Fd) nothing = g_str_has_suffix(file->key, "/") ? memfd_create("empty", MFD_CLOEXEC) : -1;
    if (!(nothing >= 0 ? store->backend->write(store, lane, file->key, &(FileRange){nothing, 0, 0}, &etag, error)
                       : store->backend->copy(store, lane, errand->source, file, &etag, error)))
        return store_blame(store, "copy to", file->key, error);
    store->meter->done_bytes += file->size;
    if (errand->batch->on_stored)
        errand->batch->on_stored(errand->batch->data, file, etag);
    return true;
}

bool store_copy_from(Store *store, Store *source, const Batch *batch, GError **error) {
    for (guint i = 0; i < batch->files->len; i++)
        store->meter->total_bytes += ((StoreFile *)batch->files->pdata[i])->size;
    return lanes_run(store->lane, MANY_LANES, batch->files->len, copy_one, &(Errand){store, source, batch}, error);
}

GString *store_read(Store *store, const char *key, GError **error) {
    g_auto(Fd) fd = memfd_create("document", MFD_CLOEXEC);
    StoreFile file = {key, .size = -1};
    if (!store->backend->read(store, store->lane, &file, &(Sink){{fd, 0, -1}}, error)) {
        store_blame(store, "read", key, error);
        return NULL;
    }
    lseek(fd, 0, SEEK_SET);
    return fd_read(fd, key, LARGEST_DOCUMENT, error);
}

json_t *store_read_json(Store *store, const char *key, GError **error) {
    g_autoptr(GString) text = store_read(store, key, error);
    json_t *value = text ? json_parse(text->str, text->len, error) : NULL;
    if (text && !value)
        store_blame(store, "read", key, error);
    return value;
}

bool store_write(Store *store, const char *key, const GString *contents, GError **error) {
    g_auto(Fd) fd = memfd_create("document", MFD_CLOEXEC);
    g_autofree char *etag = NULL;
    if (!fd_write_all(fd, contents->str, contents->len))
        return FAIL_ERRNO(error, "cannot buffer %s", key);
    return store->backend->write(store, store->lane, key, &(FileRange){fd, 0, (int64_t)contents->len}, &etag, error) ||
           store_blame(store, "write", key, error);
}

bool store_write_json(Store *store, const char *key, const json_t *value, GError **error) {
    g_autofree char *text = json_dumps(value, JSON_INDENT(1));
    return store_write(store, key, &(GString){text, strlen(text)}, error);
}

bool store_check_writable(Store *store, GError **error) {
    g_autofree char *suffix = random_hex(4), *key = g_strconcat(".mlt-probe-", suffix, NULL);
    if (!store_write(store, key, &(GString){""}, error))
        return false;
    /* Credentials that may write but not delete are good enough. */
    store->backend->remove(store, store->lane, key, NULL);
    return true;
}
