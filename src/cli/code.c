#include "cli/code.h"

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

/* Its output, or NULL if it fails. The error is set only if it cannot be run. */
static GString *run_git(const char *folder, const char *const *command, GError **error) {
    GString *output = process_output(&(ProcessPlan){command, folder, .quiet = true}, error);
    if (*error && (*error)->domain == G_SPAWN_EXIT_ERROR)
        g_clear_error(error);
    return output;
}

#define LIST_FILES "ls-files", "-z", "--cached", "--others", "--exclude-standard"

/* For a folder that is in no repository, or that its repository ignores as a whole. */
static GString *list_by_itself(const char *folder, GError **error) {
    g_autofree char *scratch = g_dir_make_tmp("mlt-git-XXXXXX", error);
    g_autoptr(GString) created =
        scratch ? run_git(folder, WORDS("git", "init", "--bare", "--template=", scratch), error) : NULL;
    GString *listing =
        created ? run_git(folder, WORDS("git", "--git-dir", scratch, "--work-tree", ".", LIST_FILES), error) : NULL;
    if (scratch)
        folder_remove(scratch, NULL);
    return listing;
}

static bool add_files(const char *root, const char *below, GHashTable *files, GError **error) {
    g_autofree char *folder = g_build_filename(root, below, NULL);
    g_autoptr(GString) listing = run_git(folder, WORDS("git", LIST_FILES), error);
    if (!*error && (!listing || !listing->len || text_equal(listing->str, "./"))) {
        if (listing)
            g_string_free(listing, true);
        listing = list_by_itself(folder, error);
    }
    if (!listing)
        return *error ? false : FAIL(error, ERROR_FAILED, "git cannot list the files of %s", folder);
    for (const char *name = listing->str; name < listing->str + listing->len; name += strlen(name) + 1) {
        g_autofree char *relative = g_build_filename(below, name, NULL), *path = g_build_filename(root, relative, NULL);
        if (text_matches(relative, "(^|/)(\\.env(\\.[^/]*)?|\\.mlt|\\.venv|__pycache__)(/|$)"))
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_hash_table_add(files, g_steal_pointer(&relative));
        /* git lists a submodule or a nested repository as one entry. */
        else if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                 !add_files(root, relative, files, error))
            return false;
    }
    return true;
}

GStrv code_files(const char *folder, GError **error) {
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!add_files(folder, "", files, error))
        return NULL;
    GStrv paths = (GStrv)g_hash_table_get_keys_as_array(files, NULL);
    g_hash_table_steal_all(files);
    strings_sort(paths);
    return paths;
}
