#include "cli/completion.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cluster.h"
#include "cli/local_runs.h"
#include "spec/schema.h"

enum { PATIENCE_SECONDS = 3, LONGEST_DESCRIPTION = 100 };

static const struct {
    const char *shell, *script;
} SCRIPTS[] = {
    {"bash", "_mlt() {\n"
             "  local words found\n"
             "  read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
             "  [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')\n"
             "  found=$(\"${words[0]}\" " COMPLETE_WORD " \"${words[@]:1}\" 2>/dev/null) || compopt -o default\n"
             "  mapfile -t COMPREPLY < <(printf %s \"$found\" | cut -f1 | sed 's/^-[^=]*=//')\n"
             "  [[ ${COMPREPLY[0]-} != *[.=] ]] || compopt -o nospace\n"
             "}\n"
             "complete -F _mlt mlt\n"},
    {"zsh", "#compdef mlt\n"
            "_mlt() {\n"
            "  local found\n"
            "  found=$(\"$words[1]\" " COMPLETE_WORD " \"${(@)words[2,CURRENT]}\" 2>/dev/null) || { _files; return; }\n"
            "  local -a offers=(${${(f)found}/$'\\t'/:}) space=()\n"
            "  [[ ${offers[1]%%:*} != *[.=] ]] || space=(-S '')\n"
            "  _describe mlt offers \"${space[@]}\"\n"
            "}\n"
            "if [[ $funcstack[1] == _mlt ]]; then _mlt; else compdef _mlt mlt; fi\n"},
    {"fish", "function __mlt_complete\n"
             "    set -l words (commandline -opc)\n"
             "    set -l last (commandline -ct)\n"
             "    $words[1] " COMPLETE_WORD " $words[2..] \"$last\" 2>/dev/null; or __fish_complete_path \"$last\"\n"
             "end\n"
             "complete -c mlt -f -a '(__mlt_complete)'\n"},
};

bool completion_command(Invocation *call, GError **error) {
    if (!command_parse(call, NULL, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(SCRIPTS); i++)
        if (text_equal(call->words[1], SCRIPTS[i].shell))
            return fputs(SCRIPTS[i].script, stdout) >= 0;
    return FAIL(error, ERROR_INPUT, "the shell is one of %s, not \"%s\"", call->command->operands, call->words[1]);
}

/* A command line up to the cursor. */
typedef struct {
    json_t *options, *given; /* the command's, and the values so far by name */
    const json_t *option;    /* whose value the last word is */
    int operands;            /* before the last word */
    const char *word;        /* the last */
    int kept;                /* its first bytes, such as "--output=", which go before each offer */
} Line;

static void offer(const Line *line, const char *word, const char *description) {
    g_autofree char *printable = text_printable(description, LONGEST_DESCRIPTION);
    /* A shell puts the word on the command line as it is. */
    if (text_matches(word, "^[-\\w.=/@+:]+$") && g_str_has_prefix(word, line->word + line->kept))
        printf("%.*s%s\t%s\n", line->kept, line->word, word, printable);
}

static void offer_choices(const Line *line, const char *choices) {
    g_auto(GStrv) words = g_strsplit(choices, "|", 0);
    for (GStrv word = words; *word; word++)
        offer(line, *word, "");
}

static void give_up(G_GNUC_UNUSED int signal) {
    _exit(EXIT_SUCCESS);
}

static void offer_objects(const Line *line, const char *api_version, const char *kind, bool namespaced) {
    signal(SIGALRM, give_up);
    alarm(PATIENCE_SECONDS);
    KubeFlags flags = {(char *)json_text_at(line->given, "kubeconfig"), (char *)json_text_at(line->given, "context"),
                       (char *)json_text_at(line->given, "namespace")};
    g_auto(Cluster) cluster = {0};
    g_autoptr(GError) error = NULL;
    if (!cluster_open(&cluster, &flags, &error))
        return;
    g_autofree char *path = kube_path(api_version, kind, namespaced ? kube_namespace(cluster.kube) : NULL, NULL);
    g_autoptr(json_t) table = cluster_table(&cluster, path, false, &error);
    JSON_EACH (row, json_at(table, "rows")) {
        g_auto(GStrv) cells = json_to_strv(json_at(row, "cells"));
        if (*cells)
            offer(line, cells[0], cells[1] ? cells[1] : "");
    }
}

static void offer_jobs(const Line *line) {
    g_autoptr(json_t) runs = json_at(line->given, "local") ? local_runs_list() : NULL;
    JSON_EACH (run, runs) {
        const char *name = json_text_at(run, "metadata.name");
        if (json_find(runs, "metadata.name", name) == run)
            offer(line, name, json_text_or(run, "status.phase", ""));
    }
    if (!runs)
        offer_objects(line, API_VERSION, JOB_KIND, true);
}

static void offer_fields(const Line *line, const json_t *schema, const char *parent) {
    const char *key;
    json_t *field;
    json_object_foreach (json_at(schema, "properties"), key, field) {
        bool has_fields = text_equal(json_text_at(field, "type"), "object");
        g_autofree char *path = g_strconcat(parent, key, has_fields ? "." : "=", NULL);
        if (g_str_has_prefix(line->word + line->kept, path))
            offer_fields(line, field, path);
        else
            offer(line, path, json_text_or(field, "description", ""));
    }
}

static bool offer_value(const Line *line) {
    const char *name = json_text_at(line->option, "name"), *argument = json_text_at(line->option, "argument");
    if (text_equal(name, "namespace"))
        offer_objects(line, "v1", "Namespace", false);
    else if (text_equal(name, "set"))
        offer_fields(line, schema_of_member(schema_of_job(), "spec"), "");
    else if (text_equal(argument, "PHASE"))
        for (const char *const *phase = PHASE_NAMES; *phase; phase++)
            offer(line, *phase, "");
    else if (strchr(argument, '|'))
        offer_choices(line, argument);
    return !text_contains_any(argument, WORDS("FILE", "DIR"));
}

static bool offer_operand(const Line *line, const Command *command) {
    g_auto(GStrv) operands = g_strsplit(command->operands, " ", 0);
    if (line->operands >= command->most_operands)
        return true;
    const char *operand = operands[MIN(line->operands, (int)g_strv_length(operands) - 1)];
    if (g_str_has_prefix(operand, "NAME") && !strpbrk(line->word, "./"))
        offer_jobs(line);
    else if (g_ascii_islower(*operand))
        offer_choices(line, operand);
    else
        return !text_contains_any(operand, WORDS("FILE", "DIR", "SCRIPT", "SOURCE", "DEST"));
    return true;
}

static const json_t *option_in(const Line *line, const char *word) {
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    return g_str_has_prefix(name, "--") ? json_find(line->options, "name", name + 2)
           : *name == '-'               ? json_find(line->options, "letter", name + 1)
                                        : NULL;
}

/* `arguments` has at least the command, at `position`, and the last word. */
static void read_line(Line *line, const char *const *arguments, int position) {
    for (int i = 0; arguments[i + 1]; i++) {
        const char *word = arguments[i], *equals = strchr(word, '=');
        const json_t *option = line->option ? line->option : option_in(line, word);
        if (option)
            json_object_set_new(line->given, json_text_at(option, "name"),
                                json_text(equals && !line->option ? equals + 1 : word));
        line->operands += !option && i != position && (*word != '-' || !word[1]);
        line->option = !line->option && !equals && json_at(option, "argument") ? option : NULL;
    }
    if (!line->option && strchr(line->word, '=') && json_at(option_in(line, line->word), "argument")) {
        line->option = option_in(line, line->word);
        line->kept = (int)strcspn(line->word, "=") + 1;
    }
}

bool completion_print(const char *const *arguments) {
    int last = (int)g_strv_length((GStrv)arguments) - 1, position = command_position(arguments);
    Line line = {.word = last >= 0 ? arguments[last] : ""};
    bool wants_command = position >= last || (text_equal(arguments[position], "help") && position + 1 == last);
    for (const Command *command = COMMANDS; wants_command && position <= MAX(last, 0) && command->name; command++)
        offer(&line, command->name, command->summary);
    const Command *command = wants_command ? NULL : command_find(arguments[position], NULL);
    if (!command)
        return true;
    g_autoptr(json_t) options = line.options = command_options(command), given = line.given = json_object();
    read_line(&line, arguments, position);
    if (line.option)
        return offer_value(&line);
    if (*line.word != '-')
        return offer_operand(&line, command);
    JSON_EACH (option, options) {
        g_autofree char *spelling = g_strconcat("--", json_text_at(option, "name"), NULL);
        offer(&line, spelling, json_text_at(option, "help"));
    }
    return true;
}
