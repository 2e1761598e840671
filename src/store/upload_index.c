#include "store/upload_index.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "store/backend.h"
#include "store/memo.h"
#include "store/pack.h"
#include "store/tree.h"

#define SUFFIX ".mlt-tree"
/* Then one line for each file: its hash, its size, x or -, and its percent-encoded path. */
#define HEADING "mlt-tree 1\n"

typedef struct {
    const char *folder;
    StoreFiles *files;
    Memo *memo;
    XXH128_hash_t *hashes;
} Hashing;

static StoreFiles *list_files(const char *folder, const char *const *paths, GError **error) {
    if (!paths) {
        g_autoptr(Store) local = store_open(folder, &(StoreAccess){0}, error);
        return local ? store_list(local, "", error) : NULL;
    }
    StoreFiles *files = store_files_new();
    for (; *paths; paths++) {
        g_autofree char *path = place_join(folder, *paths);
        struct stat status;
        if (stat(path, &status) == 0)
            store_files_add(files, &(StoreFile){*paths, file_version(&status).text, NULL, status.st_size,
                                                .executable = status.st_mode & S_IXUSR});
    }
    return files;
}

static char *local_path(const char *folder, const StoreFile *file) {
    return file->path ? g_strdup(file->path) : place_join(folder, file->key);
}

static bool hash_file(void *data, G_GNUC_UNUSED Lane *lane, size_t index, GError **error) {
    const Hashing *hashing = data;
    const StoreFile *file = hashing->files->pdata[index];
    if (!memo_recall(hashing->memo, file, &hashing->hashes[index])) {
        g_autofree char *path = local_path(hashing->folder, file);
        g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || !content_hash(fd, NULL, NULL, &hashing->hashes[index]))
            return FAIL_ERRNO(error, "cannot read %s", path);
        if (!file_is_at_version(fd, file->etag))
            return FAIL(error, ERROR_CONFLICT, "%s changed while it was being read", path);
    }
    memo_note(hashing->memo, file, hashing->hashes[index]);
    return true;
}

static void strike_off(void *missing, const StoreFile *blob) {
    const StoreFile *wanted = g_hash_table_lookup(missing, blob->key);
    if (wanted && wanted->size == blob->size)
        g_hash_table_remove(missing, blob->key);
}

static bool send_blobs(Store *store, const StoreFiles *blobs, GError **error) {
    g_autoptr(GHashTable) missing = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < blobs->len; i++)
        g_hash_table_insert(missing, (char *)((StoreFile *)blobs->pdata[i])->key, blobs->pdata[i]);
    if (!store_walk(store, "blobs", strike_off, missing, error))
        return false;
    g_autoptr(GPtrArray) unsent = g_ptr_array_new(), changed = g_ptr_array_new();
    for (guint i = 0; i < blobs->len; i++)
        if (g_hash_table_lookup(missing, ((StoreFile *)blobs->pdata[i])->key) == blobs->pdata[i])
            g_ptr_array_add(unsent, blobs->pdata[i]);
    if (store_upload(store, &(Batch){unsent}, error))
        return true;
    /* A file that changed under us may have been stored under the hash of its old contents. */
    for (guint i = 0; error_is(*error, ERROR_CONFLICT) && i < unsent->len; i++) {
        const StoreFile *blob = unsent->pdata[i];
        g_auto(Fd) fd = open(blob->path, O_RDONLY | O_CLOEXEC);
        if (!file_is_at_version(fd, blob->etag))
            g_ptr_array_add(changed, (void *)blob);
    }
    store_remove(store, changed, NULL);
    return false;
}

static char *send_files(Store *store, const char *root, const char *folder, StoreFiles *files, GError **error) {
    g_autoptr(StoreFiles) blobs = store_files_new();
    g_autofree char *subject = g_strconcat("hashes\n", folder, NULL), *single = tree_file_name(folder);
    g_autoptr(Memo) memo = memo_open(subject);
    g_autofree XXH128_hash_t *hashes = g_new(XXH128_hash_t, files->len);
    if (!lanes_run(store->lane, FEW_LANES, files->len, hash_file, &(Hashing){folder, files, memo, hashes}, error))
        return NULL;

    g_autoptr(GString) index = g_string_new(HEADING);
    for (guint i = 0; i < files->len; i++) {
        const StoreFile *file = files->pdata[i];
        g_autofree char *hash = content_hash_text(hashes[i]), *key = g_strconcat("blobs/", hash, NULL),
                        *path = local_path(folder, file);
        g_string_append_printf(index, "%s %" PRId64 " %c ", hash, file->size, file->executable ? 'x' : '-');
        g_string_append_c(g_string_append_uri_escaped(index, *file->key ? file->key : single, "/", false), '\n');
        store_files_add(blobs, &(StoreFile){key, file->etag, path, file->size});
    }
    g_autofree char *digest = sha256_hex(index->str, index->len), *name = g_strdup_printf("%.32s" SUFFIX, digest);
    /* The index goes last, so one that is there has all its blobs. */
    g_autoptr(GString) stored = store_read(store, name, NULL);
    return stored || (send_blobs(store, blobs, error) && store_write(store, name, index, error))
               ? place_join(root, name)
               : NULL;
}

char *upload_index_create(const char *root, const StoreAccess *access, const char *folder, const char *const *paths,
                          GError **error) {
    g_autoptr(Store) store = store_open(root, access, error);
    g_autoptr(StoreFiles) files = store ? list_files(folder, paths, error) : NULL;
    if (!files || (!files->len && !FAIL(error, ERROR_INPUT, "there are no files at %s", folder)))
        return NULL;
    /* Only code is packed: data may be divided among the nodes, file by file. */
    if (!paths)
        return send_files(store, root, folder, files, error);
    g_autofree char *scratch = g_dir_make_tmp("mlt-packs-XXXXXX", error);
    char *uri = scratch && pack_small_files(files, folder, scratch, error)
                    ? send_files(store, root, folder, files, error)
                    : NULL;
    if (scratch)
        folder_remove(scratch, NULL);
    return uri;
}

char *upload_index_root(const char *place) {
    return place && g_str_has_suffix(place, SUFFIX) && place_is_bucket(place_kind(place))
               ? g_strndup(place, (size_t)(strrchr(place, '/') - place))
               : NULL;
}

static bool read_line(StoreFiles *files, const char *line, const char *folder) {
    g_auto(GStrv) fields = g_strsplit(line, " ", 4);
    g_autofree char *name =
        text_matches(line, "^[0-9a-f]{32} [0-9]{1,18} [-x] \\S+$") ? g_uri_unescape_string(fields[3], NULL) : NULL;
    if (!name || !path_is_contained(name))
        return false;
    g_autofree char *key = g_strconcat("blobs/", fields[0], NULL), *path = place_join(folder, name);
    /* The time stands for the contents, and is one of 2020 because zip files and build tools dislike older ones. */
    int64_t time =
        (int64_t)1577836800 * 1000000000 + (int64_t)(XXH3_64bits(line, strlen(line)) % ((uint64_t)1 << 48)) * 100;
    store_files_add(files,
                    &(StoreFile){key, NULL, path, g_ascii_strtoll(fields[1], NULL, 10), time, *fields[2] == 'x'});
    return true;
}

StoreFiles *upload_index_read(Store *root, const char *place, const char *folder, GError **error) {
    g_autoptr(GString) index = store_read(root, strrchr(place, '/') + 1, error);
    if (!index)
        return NULL;
    g_autoptr(StoreFiles) files = store_files_new();
    bool sound = g_str_has_prefix(index->str, HEADING);
    for (char *rest = sound ? index->str + strlen(HEADING) : NULL; sound && rest && *rest;)
        sound = read_line(files, strsep(&rest, "\n"), folder);
    return sound || FAIL(error, ERROR_FAILED, "%s is damaged, or from a newer mlt", place) ? g_steal_pointer(&files)
                                                                                           : NULL;
}
