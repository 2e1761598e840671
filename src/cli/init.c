#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/starter.h"

#define USUAL_FILE "job.yaml"
enum { LARGEST_SCRIPT = 16 * 1024 * 1024 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

static char *find_script(GError **error) {
    for (const char *const *pattern = WORDS("train.py", "main.py", "*train*.py", "*.py"); *pattern; pattern++) {
        g_auto(glob_t) found = {0};
        if (glob(*pattern, 0, NULL, &found) != 0)
            continue;
        if (found.gl_pathc == 1)
            return g_strdup(found.gl_pathv[0]);
        g_autofree char *names = g_strjoinv(", ", found.gl_pathv);
        FAIL(error, ERROR_INPUT, "name the script that trains, as in `mlt init %s`; here are %.500s", found.gl_pathv[0],
             names);
        return NULL;
    }
    FAIL(error, ERROR_INPUT, "there is no Python script in this folder; name one, as in `mlt init src/train.py`");
    return NULL;
}

/* The path from `folder` down to `path`, or NULL if it is not below. Both are canonical. */
static const char *path_below(const char *folder, const char *path) {
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* The way from the manifest's folder to `here`. */
static char *code_path(const char *here, const char *file) {
    g_autofree char *absolute = g_canonicalize_filename(file, here);
    const char *below = path_below(here, absolute);
    GString *path = g_string_new(below ? "" : here);
    for (; below && (below = strchr(below, '/')); below++)
        g_string_append(path, path->len ? "/.." : "..");
    return g_string_free(path->len ? path : g_string_append_c(path, '.'), false);
}

static bool write_new(const char *file, const char *text, GError **error) {
    g_auto(Fd) fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return FAIL(error, ERROR_INPUT, "%s exists already; -o names another file", file);
    return (fd >= 0 && fd_write_all(fd, text, strlen(text))) || FAIL_ERRNO(error, "cannot write %s", file);
}

bool init_command(Invocation *call, GError **error) {
    g_autofree char *output = NULL;
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("output", 'o', &output, "FILE", "Where to write it, or - to print it (default " USUAL_FILE ")"));
    if (!command_parse(call, options, error))
        return false;
    g_autofree char *named = call->words[1] ? g_strdup(call->words[1]) : find_script(error),
                    *here = g_get_current_dir();
    g_autofree char *script = named ? g_canonicalize_filename(named, here) : NULL;
    g_autoptr(GString) source = script ? file_read(script, LARGEST_SCRIPT, error) : NULL;
    if (!source)
        return error_mark(error, ERROR_INPUT);
    if (!path_below(here, script) || !g_str_has_suffix(script, ".py") || !g_utf8_validate(script, -1, NULL))
        return FAIL(error, ERROR_INPUT, "%s must be a .py file in this folder or below it, with a path in UTF-8",
                    named);
    bool prints = text_equal(output, "-");
    const char *file = output && !prints ? output : USUAL_FILE;
    g_autofree char *code = code_path(here, file);
    g_autoptr(GPtrArray) unfilled = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = starter_manifest(&(Starter){file, here, code, path_below(here, script), source->str,
                                                        g_file_test("requirements.txt", G_FILE_TEST_IS_REGULAR)},
                                             unfilled);
    if (prints)
        fputs(text, stdout);
    else if (write_new(file, text, error))
        printf("Wrote %s for %s. Look it over, then train with `%s run %s`.\n", file, named, g_get_prgname(), file);
    for (guint i = 0; !*error && i < unfilled->len; i++)
        log_line("%s requires %s; give it a value in the command", named, (char *)unfilled->pdata[i]);
    return !*error;
}
