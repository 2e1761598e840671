#include "cli/help.h"

#include "base/text.h"
#include "cli/show.h"

#define PURPOSE "runs machine-learning training, here or on Kubernetes, and keeps it running"
#define EXAMPLE_SEPARATOR "  # "

/* Headings, each followed by terms and what they mean. */
static const char *const REFERENCE[][2] = {
    {"ENVIRONMENT"},
    {"KUBECONFIG", "The kubeconfig files, as for kubectl."},
    {"NO_COLOR", "If it is not empty, the live view has no colours."},
    {"TERM", "If it is dumb, there is no live view."},
    {"XDG_STATE_HOME", "The list of local runs is in its mlt/runs. The default is ~/.local/state."},
    {"AWS_*", "Credentials and the endpoint for s3:// URIs, as for the AWS CLI."},
    {"EXIT STATUS"},
    {"0", "Success."},
    {"1", "The job or the operation failed, or was interrupted."},
    {"2", "Bad input."},
};

static char *usage_of(const Command *command) {
    return g_strchomp(g_strconcat(command->name, " ", command->operands, NULL));
}

static char *spelling_of(const json_t *option) {
    const char *letter = json_text_at(option, "letter"), *argument = json_text_at(option, "argument");
    return g_strdup_printf("%s%s%s--%s%s%s", letter ? "-" : "", letter ? letter : "", letter ? ", " : "",
                           json_text_at(option, "name"), argument ? " " : "", argument ? argument : "");
}

static char *examples_of(const Command *command, const char *indent) {
    GString *text = g_string_new(NULL);
    for (const char *const *example = command->examples; *example; example++) {
        const char *separator = strstr(*example, EXAMPLE_SEPARATOR);
        g_string_append_printf(text, "%s# %s\n%s%s %s%s%.*s\n", indent, separator + strlen(EXAMPLE_SEPARATOR), indent,
                               g_get_prgname(), command->name, separator > *example ? " " : "",
                               (int)(separator - *example), *example);
    }
    return g_string_free(text, false);
}

char *help_overview(void) {
    g_autoptr(json_t) rows = json_array();
    for (const Command *command = COMMANDS; command->name; command++)
        json_array_append_new(rows, json_pack("[os]", json_format("  %s", command->name), command->summary));
    g_autofree char *table = show_table(rows);
    const char *program = g_get_prgname();
    return g_strdup_printf("mlt " PURPOSE ".\n\nUsage: %s COMMAND [OPTION...]\n\n%s\n"
                           "Start with `%s init` beside your script. `%s COMMAND --help` has options and examples.\n",
                           program, table, program, program);
}

char *help_of(const Command *command) {
    g_autoptr(json_t) options = command_options(command), rows = json_array();
    JSON_EACH (option, options) {
        g_autofree char *spelling = spelling_of(option);
        json_array_append_new(rows,
                              json_pack("[oO]", json_format("%*s%s", json_at(option, "letter") ? 2 : 6, "", spelling),
                                        json_at(option, "help")));
    }
    g_autofree char *usage = usage_of(command), *table = show_table(rows), *examples = examples_of(command, "  ");
    return g_strdup_printf("%s.\n\nUsage: %s %s\n\n%s%s%sExamples:\n%s", command->summary, g_get_prgname(), usage,
                           *table ? "Options:\n" : "", table, *table ? "\n" : "", examples);
}

/* `start` is roff, and `text` stays text. */
static void add_roff(GString *page, const char *start, const char *text) {
    g_autoptr(GString) escaped = g_string_new(text);
    static const char *const ESCAPES[][2] = {{"\\", "\\e"},  {"-", "\\-"},   {"'", "\\(aq"},
                                             {"`", "\\(ga"}, {"~", "\\(ti"}, {"\"", "\\(dq"}};
    for (size_t i = 0; i < G_N_ELEMENTS(ESCAPES); i++)
        g_string_replace(escaped, ESCAPES[i][0], ESCAPES[i][1], 0);
    g_string_append_printf(page, "%s%s%s\n", start, *text == '.' ? "\\&" : "", escaped->str);
}

static void add_option(GString *page, const json_t *option) {
    g_autofree char *spelling = spelling_of(option);
    add_roff(page, ".TP\n.B ", spelling);
    add_roff(page, "", json_text_at(option, "help"));
}

static void add_command(GString *page, const Command *command) {
    g_autofree char *usage = usage_of(command), *examples = examples_of(command, "");
    g_autoptr(json_t) options = command_options(command);
    add_roff(page, ".SS mlt ", usage);
    add_roff(page, "", command->summary);
    JSON_EACH (option, options)
        add_option(page, option);
    add_roff(page, ".PP\n.EX\n", g_strchomp(examples));
    g_string_append(page, ".EE\n");
}

char *help_man_page(void) {
    GString *page = g_string_new(".TH MLT 1 \"\" \"mlt " MLT_VERSION "\" \"User Commands\"\n"
                                 ".SH NAME\nmlt \\- " PURPOSE "\n"
                                 ".SH SYNOPSIS\n.B mlt\n.I COMMAND\n.RI [ OPTION ...]\n.br\n"
                                 ".B kubectl mlt\n.I COMMAND\n.RI [ OPTION ...]\n");
    add_roff(page, ".SH DESCRIPTION\n",
             "One manifest, an MLTraining, runs on this machine or on a cluster.\n"
             "mlt starts the ranks, brings the data, looks after the checkpoints, and recovers from failures.\n"
             "A FILE of - is standard input.");
    g_string_append(page, ".SH COMMANDS\n");
    for (const Command *command = COMMANDS; command->name; command++)
        add_command(page, command);
    for (size_t i = 0; i < G_N_ELEMENTS(REFERENCE); i++) {
        add_roff(page, REFERENCE[i][1] ? ".TP\n.B " : ".SH ", REFERENCE[i][0]);
        if (REFERENCE[i][1])
            add_roff(page, "", REFERENCE[i][1]);
    }
    return g_string_free(g_string_append(page, ".SH SEE ALSO\n.BR kubectl (1)\n"), false);
}
