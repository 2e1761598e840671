#include <sys/mman.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "store/backend.h"

enum { LARGEST_DOCUMENT = 256 * 1024 * 1024 };

static void store_file_free(void *data) {
    StoreFile *file = data;
    g_free(file->key);
    g_free(file->etag);
    g_free(file->path);
    g_free(file);
}

StoreFiles *store_files_new(void) {
    return g_ptr_array_new_with_free_func(store_file_free);
}

StoreFile *store_files_add(StoreFiles *files, const char *key, const char *path, int64_t size) {
    StoreFile *file = g_new(StoreFile, 1);
    *file = (StoreFile){.key = g_strdup(key), .path = g_strdup(path), .size = size};
    g_ptr_array_add(files, file);
    return file;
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
    if (store->place.kind == PLACE_S3) {
        store->backend = &S3_BACKEND;
        return s3_open(store, access, error) ? g_steal_pointer(&store) : NULL;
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
    aws_settings_clear(&store->aws);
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

static int by_key(const void *a, const void *b) {
    return strcmp((*(StoreFile *const *)a)->key, (*(StoreFile *const *)b)->key);
}

StoreFiles *store_list(Store *store, const char *key, GError **error) {
    g_autoptr(StoreFiles) files = store_files_new();
    if (!store->backend->list(store, store->lane, key, files, error)) {
        store_blame(store, "list", key, error);
        return NULL;
    }
    g_ptr_array_sort(files, by_key);
    return g_steal_pointer(&files);
}

typedef struct {
    Store *store;
    const StoreFiles *files;
} Removal;

static bool remove_one(void *data, Lane *lane, size_t index, GError **error) {
    Removal *removal = data;
    const StoreFile *file = removal->files->pdata[index];
    return removal->store->backend->remove(removal->store, lane, file->key, error) ||
           store_blame(removal->store, "remove", file->key, error);
}

bool store_remove(Store *store, const StoreFiles *files, GError **error) {
    return lanes_run(store->lane, files->len, remove_one, &(Removal){store, files}, error);
}

bool store_duplicate(Store *store, const char *from, const char *to, int64_t size, GError **error) {
    return store->backend->duplicate(store, store->lane, from, to, size, error) ||
           store_blame(store, "copy", from, error);
}

GString *store_read(Store *store, const char *key, GError **error) {
    g_auto(Fd) fd = memfd_create("document", MFD_CLOEXEC);
    StoreFile file = {.key = (char *)key, .size = -1};
    if (!store->backend->read(store, store->lane, &file, &(FileRange){fd, 0, -1}, error)) {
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

bool store_write_json(Store *store, const char *key, const json_t *value, GError **error) {
    g_auto(Fd) fd = memfd_create("document", MFD_CLOEXEC);
    g_autofree char *text = json_dumps(value, JSON_INDENT(1));
    FileRange range = {fd, 0, (int64_t)strlen(text)};
    if (!fd_write_all(fd, text, strlen(text)))
        return FAIL_ERRNO(error, "cannot buffer %s", key);
    return store->backend->write(store, store->lane, key, &range, error) || store_blame(store, "write", key, error);
}

bool store_check_writable(Store *store, GError **error) {
    g_autofree char *suffix = random_hex(4), *key = g_strconcat(".mlt-probe-", suffix, NULL);
    g_auto(Fd) empty = memfd_create("probe", MFD_CLOEXEC);
    if (!store->backend->write(store, store->lane, key, &(FileRange){empty, 0, 0}, error))
        return store_blame(store, "write to", "", error);
    /* Credentials that may write but not delete are good enough. */
    store->backend->remove(store, store->lane, key, NULL);
    return true;
}
