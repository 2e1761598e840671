#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/show.h"
#include "cluster/catalog.h"
#include "cluster/kubeconfig.h"
#include "cluster/lifecycle.h"
#include "cluster/module.h"

typedef json_t *(*Action)(ClusterFile *file, const LifecycleOptions *options, GError **error);

static bool ask(const char *question, GError **error) {
    char answer[80];
    fflush(stdout);
    fprintf(stderr, "\n%s [y/N] ", question);
    bool answered = fgets(answer, sizeof answer, stdin);
    if (!answered || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    if (!answered)
        return FAIL(error, ERROR_INPUT, "there was no answer, so nothing was changed; --yes goes ahead unasked");
    return text_matches(answer, "(?i)^\\s*y(es)?\\s*$") || FAIL(error, ERROR_FAILED, "nothing was changed");
}

static ClusterFile *read_file(const char *path, const char *catalog, bool to_remove, GError **error) {
    g_autoptr(json_t) catalogs = catalogs_load(catalog, error);
    g_autoptr(GString) text = catalogs ? file_read(path, MANIFEST_MAX_BYTES, error) : NULL;
    ClusterFile *file =
        text ? cluster_file_parse(text_equal(path, "-") ? "<stdin>" : path, text, catalogs, to_remove, error) : NULL;
    error_mark(error, ERROR_INPUT);
    for (guint i = 0; file && i < file->notes->len; i++) {
        g_autofree char *note = problem_describe(file->notes->pdata[i]);
        log_line("note: %s", note);
    }
    return file;
}

/* With a format, standard output holds the result alone, and the story goes to standard error. */
static bool act(Action action, ClusterFile *file, const LifecycleOptions *options, const char *format, GError **error) {
    g_auto(Fd) output = format ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (format)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    setlinebuf(stdout);
    g_autoptr(json_t) result = action(file, options, error);
    g_autofree char *text = result && format ? show_as(format, result) : NULL;
    return result &&
           (!text || fd_write_all(output, text, strlen(text)) || FAIL_ERRNO(error, "cannot write the result"));
}

static bool check_operands(GStrv operands, GError **error) {
    const char *const *verbs = WORDS("plan", "up", "down", "export");
    if (text_index(operands[0], verbs) < 0) {
        g_autofree char *hint = text_suggest(operands[0], verbs);
        return FAIL(error, ERROR_INPUT, "unknown command \"cluster %s\"; %s", operands[0], hint);
    }
    bool takes_folder = text_equal(operands[0], "export");
    return takes_folder == (operands[2] != NULL) || FAIL(error, ERROR_INPUT, "usage: mlt cluster %s [OPTION...] FILE%s",
                                                         operands[0], takes_folder ? " DIR" : "");
}

bool cloud_command(Invocation *call, GError **error) {
    g_autofree char *state = NULL, *named = NULL, *catalog = NULL, *versions = NULL, *timeout = NULL, *format = NULL;
    gboolean yes = false, force = false;
    Millis duration = 0;
    const GOptionEntry *entries = OPTIONS(
        FLAG_OPTION("yes", 'y', &yes, "Do not ask"),
        TEXT_OPTION("output", 'o', &format, "FORMAT", "Print the result as json or yaml"),
        TEXT_OPTION("kubeconfig", 0, &named, "FILE",
                    "Where the context goes, in place of KUBECONFIG or ~/.kube/config"),
        TEXT_OPTION("state-dir", 0, &state, "DIR", "In place of ~/.local/state/mlt/clusters/PROVIDER-NAME"),
        TEXT_OPTION("catalog", 0, &catalog, "FILE", "Machine types, GPUs and versions to merge over mlt's own"),
        TEXT_OPTION("versions", 0, &versions, "FILE", "The add-ons' versions, as for `mlt install`"),
        TEXT_OPTION("timeout", 0, &timeout, "DURATION", "How long to wait for mlt and the add-ons (default 10m)"),
        FLAG_OPTION("force", 0, &force, "Let export overwrite files that differ"));
    if (!command_parse(call, entries, error) || !check_operands(call->words + 1, error) ||
        !show_check_format(format, error) || !command_parse_duration("--timeout", timeout, &duration, error))
        return false;
    if (versions && access(versions, R_OK) < 0)
        return FAIL_ERRNO(error, "cannot read %s", versions) || error_mark(error, ERROR_INPUT);

    const char *verb = call->words[1], *folder = call->words[3];
    g_autoptr(ClusterFile) file = read_file(call->words[2], catalog, text_equal(verb, "down"), error);
    if (!file)
        return false;
    if (folder)
        return module_export(file, folder, force, error) &&
               printf("Wrote the module and " VARIABLES_FILE " to %s\n", folder) > 0;
    g_autofree char *kubeconfig = kubeconfig_path(named);
    LifecycleOptions options = {state, kubeconfig, versions, timeout ? timeout : "10m", yes ? NULL : ask};
    Action action = text_equal(verb, "plan") ? lifecycle_plan : text_equal(verb, "up") ? lifecycle_up : lifecycle_down;
    return act(action, file, &options, format, error);
}
