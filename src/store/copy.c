#include "store/copy.h"

#include "base/files.h"
#include "base/text.h"
#include "store/backend.h"
#include "store/memo.h"

/* Between two kinds of store the bytes pass through a temporary folder, about this many at a time. */
#define RELAY_BYTES ((int64_t)1 << 30)

typedef struct {
    Store *source, *target;
    StoreFiles *files;
    Memo *memo; /* the ETag that each version of a file got in the target */
    bool *present;
    StoreFiles *doubtful; /* objects of the right size, of which the memo knows nothing */
} Push;

static void note_stored(void *data, const StoreFile *file, const char *etag) {
    memo_note_etag(((Push *)data)->memo, file, etag);
}

static void compare_with_target(void *data, const StoreFile *object) {
    Push *push = data;
    int64_t index = store_files_find(push->files, object->key);
    const StoreFile *file = index >= 0 ? push->files->pdata[index] : NULL;
    if (!file || file->size != object->size)
        return;
    if (!file->size || (object->etag && text_equal(file->etag, object->etag)) ||
        memo_recall_etag(push->memo, file, object->etag)) {
        push->present[index] = true;
        note_stored(push, file, object->etag);
    } else if (push->source->backend == &FOLDER_BACKEND) {
        store_files_add(push->doubtful, object);
    }
}

static bool compare_contents(void *data, Lane *lane, size_t position, G_GNUC_UNUSED GError **error) {
    Push *push = data;
    const StoreFile *object = push->doubtful->pdata[position];
    int64_t index = store_files_find(push->files, object->key);
    const StoreFile *file = push->files->pdata[index];
    g_autofree char *path = place_join(push->source->root, file->key);
    push->present[index] = tree_file_matches(lane, path, file->etag, object);
    if (push->present[index])
        note_stored(push, file, object->etag);
    return true;
}

/* In groups, so that a million doubtful objects never have to be held at once. */
static void survey_target(void *data, const StoreFile *object) {
    Push *push = data;
    if (object)
        compare_with_target(push, object);
    if (object && push->doubtful->len < 10000)
        return;
    lanes_run(push->source->lane, FEW_LANES, push->doubtful->len, compare_contents, push, NULL);
    g_ptr_array_set_size(push->doubtful, 0);
}

static void note_relayed(void *data, const StoreFile *copy, const char *etag) {
    const Push *push = data;
    note_stored(data, push->files->pdata[store_files_find(push->files, copy->key)], etag);
}

static bool relay_group(Push *push, const StoreFiles *group, const char *folder, GError **error) {
    g_autofree char *root = place_join(folder, "files");
    g_autoptr(StoreFiles) copies = store_files_new();
    bool ok = store_download(push->source, &(Batch){group, root}, error);
    for (guint i = 0; ok && i < group->len; i++) {
        const StoreFile *file = group->pdata[i];
        g_autofree char *path = place_join(root, file->key);
        struct stat status;
        store_files_add(
            copies,
            &(StoreFile){file->key, .size = file->size >= 0 || stat(path, &status) < 0 ? file->size : status.st_size});
    }
    return ok && store_upload(push->target, &(Batch){copies, root, note_relayed, push}, error) &&
           folder_remove(root, error);
}

static bool relay(Push *push, GError **error) {
    g_autofree char *folder = g_dir_make_tmp("mlt-cp-XXXXXX", error);
    bool ok = folder != NULL;
    for (guint next = 0; ok && next < push->files->len;) {
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        for (int64_t bytes = 0; next < push->files->len && bytes < RELAY_BYTES;
             bytes += ((StoreFile *)push->files->pdata[next++])->size + 4096)
            g_ptr_array_add(group, push->files->pdata[next]);
        ok = relay_group(push, group, folder, error);
    }
    if (folder)
        folder_remove(folder, NULL);
    return ok;
}

static bool check_keys(const StoreFiles *files, GError **error) {
    for (guint i = 0; i < files->len; i++)
        if (!g_utf8_validate(((StoreFile *)files->pdata[i])->key, -1, NULL))
            return FAIL(error, ERROR_INPUT, "the name %s is not UTF-8, so no store can hold it",
                        ((StoreFile *)files->pdata[i])->key);
    return true;
}

static bool push_files(Store *source, StoreFiles *files, Store *target, Tally *tally, GError **error) {
    g_autofree char *subject = g_strjoin("\n", "cp", source->root ? source->root : source->name, target->name, NULL);
    g_autoptr(Memo) memo = memo_open(subject);
    g_autofree bool *present = g_new0(bool, files->len);
    g_autoptr(StoreFiles) doubtful = store_files_new();
    Push push = {source, target, files, memo, present, doubtful};
    if (!check_keys(files, error))
        return false;
    /* Credentials that may write but not list lose only the skipping. */
    g_autoptr(GError) unlisted = NULL;
    if (!store_walk(target, "", survey_target, &push, &unlisted) && !strstr(unlisted->message, "access denied")) {
        g_propagate_error(error, g_steal_pointer(&unlisted));
        return false;
    }
    survey_target(&push, NULL);
    *tally = tree_drop_present(files, present);

    Batch batch = {files, source->root, note_stored, &push};
    if (source->backend == &FOLDER_BACKEND)
        return store_upload(target, &batch, error);
    return source->place.kind == target->place.kind ? store_copy_from(target, source, &batch, error)
                                                    : relay(&push, error);
}

static bool names_a_folder(const char *text) {
    g_auto(Place) place = {0};
    place_parse(text, &place, NULL);
    return g_str_has_suffix(text, "/") ||
           (place.kind == PLACE_LOCAL ? g_file_test(text, G_FILE_TEST_IS_DIR) : !place.path || !*place.path);
}

bool copy_tree(const char *from, const char *to, const StoreAccess *access, Tally *tally, GError **error) {
    g_autoptr(Store) source = store_open(from, access, error);
    g_autoptr(StoreFiles) files = source ? tree_list(source, from, error) : NULL;
    if (!files)
        return false;
    g_autofree char *name = tree_file_name(from);
    g_autofree char *place =
        !*((StoreFile *)files->pdata[0])->key && names_a_folder(to) ? place_join(to, name) : g_strdup(to);
    g_autoptr(Store) target = store_open(place, access, error);
    if (!target)
        return false;
    if (target->backend == &WEB_BACKEND)
        return FAIL(error, ERROR_INPUT, "%s cannot be written to; use an s3:// or gs:// URI or a local path",
                    target->name);
    return target->bucket ? push_files(source, files, target, tally, error)
                          : tree_fetch(source, files, target->root, tally, error);
}
