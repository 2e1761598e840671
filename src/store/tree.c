#include "store/tree.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

static bool is_current(const StoreFile *file) {
    struct stat status;
    return file->modified && stat(file->path, &status) == 0 && status.st_size == file->size &&
           SECONDS(status.st_mtim.tv_sec) + status.st_mtim.tv_nsec / 1000000 == file->modified;
}

static char *name_of_single_file(const char *place) {
    g_autofree char *path = g_strndup(place, g_str_has_prefix(place, "http") ? strcspn(place, "?#") : strlen(place));
    return g_path_get_basename(path);
}

static bool remove_others(const char *folder, GHashTable *wanted, GError **error) {
    g_auto(GStrv) present = folder_list(folder, error);
    for (GStrv name = present; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (!g_hash_table_contains(wanted, path) && unlink(path) < 0)
            return FAIL_ERRNO(error, "cannot remove %s", path);
    }
    return present != NULL;
}

static bool check_room(const char *place, const char *folder, const StoreFiles *files, GError **error) {
    uint64_t needed = 0;
    for (guint i = 0; i < files->len; i++)
        needed += (uint64_t)MAX(((StoreFile *)files->pdata[i])->size, 0);
    struct statvfs disk;
    if (statvfs(folder, &disk) < 0 || needed <= disk.f_bavail * disk.f_frsize)
        return true;
    g_autofree char *size = g_format_size(needed), *room = g_format_size(disk.f_bavail * disk.f_frsize);
    return FAIL(error, ERROR_FAILED, "%s needs %s, and the disk has %s free", place, size, room);
}

bool tree_mirror(const char *place, const StoreAccess *access, Share share, const char *folder, GError **error) {
    g_autoptr(Store) store = store_open(place, access, error);
    g_autoptr(StoreFiles) files = store ? store_list(store, "", error) : NULL;
    if (!files || !folder_create(folder, error))
        return false;
    if (!files->len)
        return FAIL(error, ERROR_NOT_FOUND, "there are no files at %s", place);
    if (files->len < (guint)share.count)
        return FAIL(error, ERROR_FAILED, "%s has %u files, too few to share among %d nodes", place, files->len,
                    share.count);

    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (guint i = (guint)share.index; i < files->len; i += (guint)share.count) {
        StoreFile *file = files->pdata[i];
        g_autofree char *name = *file->key ? g_strdup(file->key) : name_of_single_file(place);
        if (!path_is_contained(name))
            return FAIL(error, ERROR_FAILED, "the key \"%s\" in %s cannot be a file's path", name, place);
        file->path = g_build_filename(folder, name, NULL);
        g_hash_table_add(wanted, file->path);
        if (!is_current(file))
            g_ptr_array_add(changed, file);
    }
    return remove_others(folder, wanted, error) && check_room(place, folder, changed, error) &&
           store_download(store, changed, error);
}

StoreFiles *tree_list_local(const char *folder, GError **error) {
    g_autoptr(Store) store = store_open(folder, &(StoreAccess){0}, error);
    StoreFiles *files = store ? store_list(store, "", error) : NULL;
    for (guint i = 0; files && i < files->len; i++) {
        StoreFile *file = files->pdata[i];
        file->path = g_build_filename(folder, file->key, NULL);
    }
    return files;
}
