#include "store/tree.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/files.h"
#include "base/text.h"
#include "store/backend.h"
#include "store/memo.h"
#include "store/pack.h"
#include "store/upload_index.h"

#define NANOSECONDS 1000000000

StoreFiles *tree_list(Store *store, const char *place, GError **error) {
    g_autoptr(StoreFiles) files = store_files_new();
    if (!store_walk(store, "", store_files_collect, files, error))
        return NULL;
    if (!files->len)
        FAIL(error, ERROR_NOT_FOUND, "there are no files at %s", store->name);
    for (guint i = 0; i < files->len && !*error; i++) {
        const StoreFile *file = files->pdata[i];
        bool is_folder = g_str_has_suffix(file->key, "/");
        g_autofree char *path =
            *file->key ? g_strndup(file->key, strlen(file->key) - is_folder) : tree_file_name(place);
        if (!path_is_contained(path) || (is_folder && file->size))
            FAIL(error, ERROR_FAILED, "the key \"%s\" in %s cannot be a file's path", file->key, store->name);
    }
    store_files_sort(files);
    return *error ? NULL : g_steal_pointer(&files);
}

char *tree_file_name(const char *place) {
    g_autofree char *path = g_strndup(place, g_str_has_prefix(place, "http") ? strcspn(place, "?#") : strlen(place));
    return g_path_get_basename(path);
}

/* An object's time has only seconds, so the copy's fraction of a second stands for the ETag. Size and time then tell,
 * with no further state, that a file is this very version. */
static void stamp_with_etag(StoreFile *file) {
    int64_t seconds = MAX(file->modified / NANOSECONDS, 1);
    file->modified = file->etag ? seconds * NANOSECONDS +
                                      (int64_t)(XXH3_64bits(file->etag, strlen(file->etag)) % (NANOSECONDS / 100)) * 100
                                : 0;
}

bool tree_file_matches(Lane *lane, const char *path, const char *version, const StoreFile *object) {
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && etag_matches_file(lane, object->etag, fd, object->size) && file_is_at_version(fd, version);
}

typedef struct {
    Batch batch;
    bool *present;
    Memo *memo;
} Survey;

/* For a file that came some other way, such as the one that was uploaded. */
static bool has_same_contents(const Survey *survey, Lane *lane, const StoreFile *object, const char *path,
                              const struct stat *status) {
    FileVersion version = file_version(status);
    StoreFile local = {object->key, version.text};
    bool same =
        memo_recall_etag(survey->memo, &local, object->etag) || tree_file_matches(lane, path, version.text, object);
    if (same)
        memo_note_etag(survey->memo, &local, object->etag);
    return same;
}

static bool survey_file(void *data, Lane *lane, size_t index, G_GNUC_UNUSED GError **error) {
    const Survey *survey = data;
    const StoreFile *file = survey->batch.files->pdata[index];
    g_autofree char *path = batch_path(&survey->batch, file);
    struct stat status;
    if (stat(path, &status) < 0 || (!S_ISDIR(status.st_mode) && status.st_size != file->size))
        return true;
    bool stamped = S_ISDIR(status.st_mode) ? g_str_has_suffix(file->key, "/")
                                           : file->modified && file_modified(&status) == file->modified;
    survey->present[index] = stamped || (file->etag && has_same_contents(survey, lane, file, path, &status));
    return true;
}

static bool check_room(const Store *store, const Batch *batch, int64_t needed, GError **error) {
    g_autofree char *first = batch_path(batch, batch->files->pdata[0]), *folder = g_path_get_dirname(first);
    struct statvfs disk;
    if (!folder_create(folder, error))
        return false;
    for (guint i = 0; i < batch->files->len; i++) {
        const StoreFile *file = batch->files->pdata[i];
        g_autofree char *path = parts_of(file->size).count > 1 ? batch_path(batch, file) : NULL,
                        *partial = path ? file_resumable_partial(path) : NULL;
        struct stat status;
        needed -= partial && stat(partial, &status) == 0 ? status.st_blocks * 512 : 0;
    }
    if (statvfs(folder, &disk) < 0 || !disk.f_blocks || needed <= (int64_t)(disk.f_bavail * disk.f_frsize))
        return true;
    g_autofree char *size = g_format_size((guint64)needed), *room = g_format_size(disk.f_bavail * disk.f_frsize);
    return FAIL(error, ERROR_FAILED, "%s needs %s, and the disk has %s free", store->name, size, room);
}

Tally tree_drop_present(StoreFiles *files, const bool *present) {
    Tally tally = {.skipped = store_files_drop(files, present)};
    tally.copied = files->len;
    for (guint i = 0; i < files->len; i++)
        tally.bytes += MAX(((StoreFile *)files->pdata[i])->size, 0);
    return tally;
}

bool tree_fetch(Store *store, StoreFiles *files, const char *folder, Tally *tally, GError **error) {
    for (guint i = 0; store->backend != &FOLDER_BACKEND && i < files->len; i++)
        if (((StoreFile *)files->pdata[i])->etag)
            stamp_with_etag(files->pdata[i]);
    g_autofree bool *present = g_new0(bool, files->len);
    g_autofree char *subject = g_strjoin("\n", "fetch", store->name, folder, NULL);
    g_autoptr(Memo) memo = memo_open(subject);
    Survey survey = {{files, folder}, present, memo};
    if (!lanes_run(store->lane, FEW_LANES, files->len, survey_file, &survey, error))
        return false;
    *tally = tree_drop_present(files, present);
    return !files->len ||
           (check_room(store, &survey.batch, tally->bytes, error) && store_download(store, &survey.batch, error));
}

typedef struct {
    const char *folder;
    GHashTable *wanted; /* hashes of paths, which for a million files take far less room than the paths */
    GPtrArray *others;
} Sweep;

static void *hash_of_path(const char *path) {
    return GSIZE_TO_POINTER(XXH3_64bits(path, strlen(path))); /* NOLINT(performance-no-int-to-ptr) */
}

static void sweep_entry(void *data, const char *name, G_GNUC_UNUSED const struct stat *status) {
    Sweep *sweep = data;
    g_autofree char *path = place_join(sweep->folder, name);
    if (!g_hash_table_contains(sweep->wanted, hash_of_path(path)))
        g_ptr_array_add(sweep->others, g_steal_pointer(&path));
}

static bool remove_others(const StoreFiles *files, const char *folder, GError **error) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < files->len; i++) {
        const StoreFile *file = files->pdata[i];
        g_autofree char *path = batch_path(&(Batch){files, folder}, file),
                        *partial = parts_of(file->size).count > 1 ? file_resumable_partial(path) : NULL;
        g_hash_table_add(wanted, hash_of_path(path));
        if (partial)
            g_hash_table_add(wanted, hash_of_path(partial));
    }
    /* Links are not followed: a worker may have made one to somewhere that is not ours. */
    if (!folder_create(folder, error) ||
        !folder_walk(folder, false, sweep_entry, &(Sweep){folder, wanted, others}, error))
        return false;
    for (guint i = 0; i < others->len; i++) {
        const char *path = others->pdata[i];
        if (!folder_remove(path, error))
            return false;
        /* An emptied folder may be in the way of a file, or look like a class with no examples. */
        folder_remove_empty_parents(folder, path);
    }
    return true;
}

static bool keep_share(StoreFiles *files, Share share, const char *place, GError **error) {
    g_autofree bool *others = g_new0(bool, files->len);
    int count = 0;
    for (guint i = 0; i < files->len; i++)
        others[i] = !g_str_has_suffix(((StoreFile *)files->pdata[i])->key, "/") && count++ % share.count != share.index;
    store_files_drop(files, others);
    return count >= share.count || FAIL(error, ERROR_FAILED, "%s has %d files, too few for %d node%s", place, count,
                                        share.count, share.count > 1 ? "s" : "");
}

bool tree_mirror(const char *place, const StoreAccess *access, Share share, const char *folder, GError **error) {
    g_autofree char *root = upload_index_root(place);
    g_autoptr(Store) store = store_open(root ? root : place, access, error);
    g_autoptr(StoreFiles) files = !store ? NULL
                                  : root ? upload_index_read(store, place, folder, error)
                                         : tree_list(store, place, error);
    if (!files || !keep_share(files, share, store->name, error))
        return false;
    StoreFile *first = files->pdata[0];
    g_autofree char *name = tree_file_name(place), *single = place_join(folder, name);
    if (!*first->key)
        first->path = single;
    return remove_others(files, folder, error) && tree_fetch(store, files, folder, &(Tally){0}, error) &&
           (!root || pack_expand(folder, error));
}

typedef struct {
    const char *folder, *prefix;
    StoreFiles *files;
} LocalListing;

static void add_local_file(void *data, const char *name, const struct stat *status) {
    const LocalListing *listing = data;
    g_autofree char *key = g_strconcat(listing->prefix, name, NULL), *path = place_join(listing->folder, name);
    if (S_ISREG(status->st_mode) && !strstr(name, PARTIAL_PREFIX))
        store_files_add(listing->files, &(StoreFile){key, NULL, path, status->st_size, file_modified(status)});
}

StoreFiles *tree_list_local(const char *folder, const char *prefix, GError **error) {
    g_autoptr(StoreFiles) files = store_files_new();
    bool ok = (access(folder, F_OK) < 0 && errno == ENOENT) ||
              folder_walk(folder, true, add_local_file, &(LocalListing){folder, prefix, files}, error);
    return ok ? g_steal_pointer(&files) : NULL;
}
