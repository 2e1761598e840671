#include "cli/command.h"

#include "base/files.h"
#include "base/text.h"

bool command_parse(Invocation *call, const GOptionEntry *options, GError **error) {
    const Command *command = call->command;
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    if (command->uses_cluster)
        g_option_context_add_main_entries(
            context,
            OPTIONS(TEXT_OPTION("namespace", 'n', &call->kube.namespace, "NAME",
                                "The namespace, in place of the context's"),
                    TEXT_OPTION("context", 0, &call->kube.context, "NAME", "The kubeconfig context to use"),
                    TEXT_OPTION("kubeconfig", 0, &call->kube.kubeconfig, "FILE",
                                "In place of KUBECONFIG and ~/.kube/config")),
            NULL);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse_strv(context, &call->words, &problem))
        return FAIL(error, ERROR_INPUT, "%s; see `mlt %s --help`", problem->message, command->name);
    int operands = (int)g_strv_length(call->words) - 1;
    return (operands >= command->least_operands && operands <= command->most_operands) ||
           FAIL(error, ERROR_INPUT, "usage: mlt %s [OPTION...] %s", command->name, command->operands);
}

Manifest *command_read_manifest(const char *file, Target target, GError **error) {
    g_autoptr(GString) text = file_read(file, MANIFEST_MAX_BYTES, error);
    if (!text) {
        error_mark(error, ERROR_INPUT);
        return NULL;
    }
    return manifest_parse(text_equal(file, "-") ? "<stdin>" : file, text->str, text->len, target, NULL, error);
}

char *command_manifest_folder(const char *file) {
    g_autofree char *absolute = g_canonicalize_filename(file, NULL);
    return g_path_get_dirname(absolute);
}

bool command_parse_duration(const char *option, const char *text, Millis *duration, GError **error) {
    if (text)
        *duration = duration_parse(text);
    return *duration >= 0 ||
           FAIL(error, ERROR_INPUT, "%s takes a duration such as 90s or 10m, not \"%s\"", option, text);
}
