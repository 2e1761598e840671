#include "store/pack.h"

#include <sys/stat.h>
#include <zstd.h>

#include "base/digest.h"
#include "base/files.h"

#define PACKS_FOLDER ".mlt-packs"

enum { FEWEST_TO_PACK = 1000, SMALL_FILE = 64 * 1024, USUAL_FILES_A_PACK = 256, ROOM_A_FILE = 64 };

#define PACK_TYPE G_VARIANT_TYPE("a(sbay)")

static GBytes *refuse_size(const char *folder, const char *largest, GError **error) {
    FAIL(error, ERROR_TOO_LARGE, "the code in %s is over 1 MB compressed or 32 MB in all (its largest file is %s)",
         folder, largest);
    return NULL;
}

GBytes *pack_create(const char *folder, const char *const *paths, GError **error) {
    g_auto(GVariantBuilder) files = G_VARIANT_BUILDER_INIT(PACK_TYPE);
    int64_t total = 0, largest_size = -1;
    const char *largest = "";
    for (; *paths; paths++) {
        g_autofree char *path = g_build_filename(folder, *paths, NULL);
        struct stat status;
        if (stat(path, &status) < 0 || !g_utf8_validate(*paths, -1, NULL)) {
            FAIL(error, ERROR_INPUT, "cannot pack %s: it is unreadable, or its name is not UTF-8", path);
            return NULL;
        }
        if (status.st_size > largest_size) {
            largest_size = status.st_size;
            largest = *paths;
        }
        if ((total += status.st_size + 256) > PACK_MAX_UNPACKED_BYTES)
            return refuse_size(folder, largest, error);
        g_autoptr(GString) contents = file_read(path, PACK_MAX_UNPACKED_BYTES, error);
        if (!contents)
            return NULL;
        g_variant_builder_add(&files, "(sb@ay)", *paths, (status.st_mode & S_IXUSR) != 0,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, contents->str, contents->len, 1));
    }
    g_autoptr(GVariant) pack = g_variant_ref_sink(g_variant_builder_end(&files));
    g_autofree char *packed = g_malloc(PACK_MAX_BYTES);
    size_t length = ZSTD_compress(packed, PACK_MAX_BYTES, g_variant_get_data(pack), g_variant_get_size(pack), 9);
    return ZSTD_isError(length) ? refuse_size(folder, largest, error) : g_bytes_new(packed, length);
}

bool pack_extract(const char *file, const char *folder, GError **error) {
    g_autoptr(GString) packed = file_read(file, PACK_MAX_BYTES, error);
    if (!packed)
        return false;
    size_t room = MIN(ZSTD_getFrameContentSize(packed->str, packed->len), (size_t)PACK_MAX_UNPACKED_BYTES * 2);
    g_autofree char *bytes = g_malloc(room);
    size_t length = ZSTD_decompress(bytes, room, packed->str, packed->len);
    if (ZSTD_isError(length))
        return FAIL(error, ERROR_FAILED, "the packed code is damaged: %s", ZSTD_getErrorName(length));
    g_autoptr(GVariant) pack = g_variant_ref_sink(g_variant_new_from_data(PACK_TYPE, bytes, length, false, NULL, NULL));
    for (size_t i = 0; i < g_variant_n_children(pack); i++) {
        const char *name = NULL;
        gboolean executable = false;
        g_autoptr(GVariant) contents = NULL;
        g_variant_get_child(pack, i, "(&sb@ay)", &name, &executable, &contents);
        if (!path_is_contained(name))
            return FAIL(error, ERROR_FAILED, "the packed code names the path \"%s\", which leaves its folder", name);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        size_t size = g_variant_get_size(contents);
        if (!file_write(path, size ? g_variant_get_data(contents) : "", size, executable ? 0777 : 0666, error))
            return false;
    }
    return folder_create(folder, error);
}

static bool add_pack(StoreFiles *packs, GPtrArray *paths, const char *folder, const char *scratch, GError **error) {
    g_autoptr(GBytes) pack = pack_create(folder, (const char *const *)paths->pdata, error);
    const char *first = paths->pdata[0];
    g_autofree char *name = sha256_hex(first, strlen(first)), *key = g_build_filename(PACKS_FOLDER, name, NULL),
                    *path = g_build_filename(scratch, name, NULL);
    struct stat status;
    if (!pack || !file_write(path, g_bytes_get_data(pack, NULL), g_bytes_get_size(pack), 0600, error))
        return false;
    if (stat(path, &status) < 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    store_files_add(packs, &(StoreFile){key, file_version(&status).text, path, status.st_size});
    g_ptr_array_set_size(paths, 0);
    return true;
}

bool pack_small_files(StoreFiles *files, const char *folder, const char *scratch, GError **error) {
    g_autofree bool *packed = g_new0(bool, files->len);
    g_autoptr(StoreFiles) packs = store_files_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(USUAL_FILES_A_PACK, NULL, true);
    size_t bytes = 0;
    for (guint i = 0; files->len >= FEWEST_TO_PACK && i < files->len; i++) {
        const StoreFile *file = files->pdata[i];
        if (file->size > SMALL_FILE || !g_utf8_validate(file->key, -1, NULL))
            continue;
        packed[i] = true;
        g_ptr_array_add(paths, (char *)file->key);
        bytes += (size_t)file->size + strlen(file->key) + ROOM_A_FILE;
        /* So that one more file fits even if nothing compresses. */
        bool full = bytes > PACK_MAX_BYTES - 2 * SMALL_FILE;
        if ((full || XXH3_64bits(file->key, strlen(file->key)) % USUAL_FILES_A_PACK == 0) &&
            !add_pack(packs, paths, folder, scratch, error))
            return false;
        bytes = paths->len ? bytes : 0;
    }
    if (paths->len && !add_pack(packs, paths, folder, scratch, error))
        return false;
    store_files_drop(files, packed);
    g_ptr_array_extend_and_steal(files, g_steal_pointer(&packs));
    return true;
}

bool pack_expand(const char *folder, GError **error) {
    g_autofree char *packs = g_build_filename(folder, PACKS_FOLDER, NULL);
    g_auto(GStrv) names = folder_list(packs, NULL);
    for (GStrv name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(packs, *name, NULL);
        if (!pack_extract(path, folder, error))
            return false;
    }
    return folder_remove(packs, error);
}
