/* A checkpoint's manifest as it comes from a store. One that passes the check leads nowhere outside its folder. */
#include "fuzz.h"

#include "checkpoint/layout.h"
#include "checkpoint/manifest.h"
#include "gang/ledger.h"

static void assert_stays_below(const char *folder, const char *path) {
    g_autofree char *joined = g_canonicalize_filename(path, "/root"), *root = g_strconcat("/root/", folder, NULL);
    g_assert(g_str_has_prefix(joined, root));
}

void fuzz(const char *text, size_t length) {
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) manifest = json_parse(text, length, &error);
    bool sound = manifest && checkpoint_manifest_check(manifest, &error);
    assert_either(sound, error);
    if (!sound)
        return;
    const char *id = json_text_at(manifest, "id"), *path;
    g_autoptr(json_t) files = checkpoint_files_for(manifest, 1), entry = ledger_entry(manifest);
    g_assert(json_object_size(files) && text_equal(json_text_at(entry, "id"), id) && checkpoint_id_sequence(id) >= 0);
    json_t *file;
    json_object_foreach (files, path, file) {
        g_autofree char *key = checkpoint_file_key(id, file), *folder = layout_save_folder(path);
        assert_stays_below("", path);
        assert_stays_below(id, key);
        g_assert(!folder || g_str_has_prefix(path, folder));
        g_assert((unsigned)checkpoint_file_owner(file, 3) < 3);
    }
}
