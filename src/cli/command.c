#include "cli/command.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/help.h"

const Command *command_find(const char *name, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const Command *command = COMMANDS; command->name; command++) {
        if (text_equal(command->name, name))
            return command;
        g_strv_builder_add(builder, command->name);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autofree char *hint = text_suggest(name, (const char *const *)names);
    FAIL(error, ERROR_INPUT, "unknown command \"%s\"; %s", name, hint);
    return NULL;
}

int command_position(const char *const *arguments) {
    int position = 0;
    for (const char *word; (word = arguments[position]); position++) {
        if (text_index(word, WORDS("-n", "--namespace", "--context", "--kubeconfig")) >= 0)
            position += arguments[position + 1] != NULL;
        else if (!g_str_has_prefix(word, "-n") && !(g_str_has_prefix(word, "--") && strchr(word, '=')))
            break;
    }
    return position;
}

json_t *command_options(const Command *command) {
    Invocation call = {command, .options = json_array()};
    g_autoptr(GError) error = NULL;
    command->run(&call, &error);
    return call.options;
}

static void add_entries(GArray *entries, const GOptionEntry *more) {
    for (; more && more->long_name; more++)
        g_array_append_vals(entries, more, 1);
}

static GOptionEntry *all_entries(Invocation *call, const GOptionEntry *own) {
    GArray *entries = g_array_new(true, true, sizeof(GOptionEntry));
    add_entries(entries, own);
    if (call->command->reach == CLUSTER_OR_LOCAL)
        add_entries(entries, OPTIONS(FLAG_OPTION("local", 0, &call->local, "What `mlt run` has run on this machine")));
    if (call->command->reach != NO_CLUSTER)
        add_entries(entries,
                    OPTIONS(TEXT_OPTION("namespace", 'n', &call->kube.namespace, "NAME",
                                        "The namespace, in place of the context's"),
                            TEXT_OPTION("context", 0, &call->kube.context, "NAME", "The kubeconfig context to use"),
                            TEXT_OPTION("kubeconfig", 0, &call->kube.kubeconfig, "FILE",
                                        "In place of KUBECONFIG and ~/.kube/config")));
    return (GOptionEntry *)g_array_free(entries, false);
}

static void describe(json_t *options, const GOptionEntry *entry) {
    for (; entry->long_name; entry++)
        if (!(entry->flags & G_OPTION_FLAG_HIDDEN))
            json_array_append_new(options, json_pack("{s:s, s:o*, s:s*, s:s}", "name", entry->long_name, "letter",
                                                     entry->short_name ? json_stringn(&entry->short_name, 1) : NULL,
                                                     "argument", entry->arg_description, "help", entry->description));
}

/* GLib does not know kubectl's -ojson and -o=json. */
static char *spell_out(const char *word, const GOptionEntry *entry) {
    for (; word[0] == '-' && word[1] && word[2] && entry->long_name; entry++)
        if (entry->short_name == word[1] && entry->arg != G_OPTION_ARG_NONE)
            return g_strconcat("--", entry->long_name, "=", word + 2 + (word[2] == '='), NULL);
    return g_strdup(word);
}

static bool parse_words(Invocation *call, const GOptionEntry *entries, GError **error) {
    g_auto(GStrv) words = g_steal_pointer(&call->words);
    call->words = g_new0(char *, g_strv_length(words) + 1);
    guint count = 0;
    for (; words[count] && !text_equal(words[count], "--"); count++)
        call->words[count] = spell_out(words[count], entries);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    gboolean help = false;
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, OPTIONS(FLAG_OPTION("help", 'h', &help, NULL)), NULL);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse_strv(context, &call->words, &problem))
        return FAIL(error, ERROR_INPUT, "%s; see `%s --help`", problem->message, words[0]);
    if (help) {
        g_autofree char *text = help_of(call->command);
        fputs(text, stdout);
        exit(EXIT_SUCCESS);
    }
    /* Parsing only takes words away, so there is room for those after the "--". */
    GStrv end = call->words + g_strv_length(call->words);
    while (words[count] && words[++count])
        *end++ = g_strdup(words[count]);
    *end = NULL;
    return true;
}

bool command_parse(Invocation *call, const GOptionEntry *options, GError **error) {
    const Command *command = call->command;
    g_autofree GOptionEntry *entries = all_entries(call, options);
    if (call->options)
        describe(call->options, entries);
    if (call->options || !parse_words(call, entries, error))
        return false;
    if (call->local && (call->kube.namespace || call->kube.context || call->kube.kubeconfig))
        return FAIL(error, ERROR_INPUT, "--local takes no namespace, context or kubeconfig");
    int operands = (int)g_strv_length(call->words) - 1;
    return (operands >= command->least_operands && operands <= command->most_operands) ||
           FAIL(error, ERROR_INPUT, "usage: %s [OPTION...] %s", call->words[0], command->operands);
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
