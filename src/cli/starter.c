#include "cli/starter.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/yaml.h"
#include "spec/runtime.h"

#define PLAIN_IMAGE "python:3.12"
enum { LONGEST_NAME = 40 };

/* argparse's calls, as the first long name or else the only one, and the rest of the call. */
#define ARGUMENT_CALL                                                                                                  \
    "^[^#\\n]*?\\.add_argument\\(\\s*(?:['\"]-\\w['\"]\\s*,\\s*)?['\"]([-\\w]+)['\"]((?:[^()]++|\\((?2)\\))*+)\\)"
#define NUMBER_DEFAULT "\\bdefault\\s*=\\s*(-?[0-9][0-9_]*(?:\\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)\\s*(?:,|$)"

static const char *const PATH_OPTIONS[][2] = {
    {"^--(checkpoint|ckpt|save)s?[-_](dir|folder)$|^--checkpoints$", "checkpointDir"},
    {"^--(output|out)[-_](dir|folder)$|^--output$", "outputDir"},
    {"^--resume([-_]from([-_]checkpoint)?)?$", "resumeFrom"},
};

typedef struct {
    GString *command, *hyperparameters;
    GHashTable *seen;
    GPtrArray *unfilled;
} Arguments;

/* As a YAML scalar, quoted if need be. */
static char *scalar_of(const char *text) {
    g_autoptr(json_t) value = json_text(text);
    return text_matches(text, "^(\\.|[a-z][-\\w/]*[-./][-\\w./]*)$") ? g_strdup(text) : json_to_text(value);
}

static char *first_match(const char *pattern, const char *text) {
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
    return parts[0] ? g_strdup(parts[1]) : NULL;
}

static char *camel_case(const char *option) {
    GString *name = g_string_new(NULL);
    for (const char *at = option + 2; *at; at++)
        if (!strchr("-_", *at))
            g_string_append_c(name, name->len && strchr("-_", at[-1]) ? g_ascii_toupper(*at) : *at);
    return g_string_free(name, false);
}

/* Its default, where passing that on the command line changes nothing. */
static char *number_of(const char *option, const char *rest) {
    g_autofree char *found = first_match(NUMBER_DEFAULT, rest);
    g_autoptr(GString) number = g_string_new(found);
    g_string_replace(number, "_", "", 0);
    bool keeps_type = text_matches(rest, "\\btype\\s*=\\s*float\\b") ||
                      (text_matches(rest, "\\btype\\s*=\\s*int\\b") && !strpbrk(number->str, ".eE"));
    bool is_launchers = text_matches(option, "rank$|world[-_]size$");
    return found && keeps_type && !is_launchers ? g_strdup(number->str) : NULL;
}

static void add_argument(Arguments *arguments, const char *option, const char *rest) {
    bool takes_one = g_str_has_prefix(option, "--") && !text_matches(rest, "\\b(action|nargs)\\s*=");
    g_autofree char *number = takes_one ? number_of(option, rest) : NULL, *name = number ? camel_case(option) : NULL;
    bool takes_path = takes_one && !text_matches(rest, "\\btype\\s*=\\s*(int|float|bool)|\\bchoices\\s*=");
    for (size_t i = 0; takes_path && i < G_N_ELEMENTS(PATH_OPTIONS); i++)
        if (text_matches(option, PATH_OPTIONS[i][0]))
            text_take(&name, g_strdup(PATH_OPTIONS[i][1]));
    bool is_required = *option == '-' ? text_matches(rest, "\\brequired\\s*=\\s*True")
                                      : !text_matches(rest, "\\bnargs\\s*=\\s*['\"][?*]");
    if (!name && is_required)
        g_ptr_array_add(arguments->unfilled, g_strdup(option));
    if (!name || !g_hash_table_add(arguments->seen, g_strdup(name)))
        return;
    g_string_append_printf(arguments->command, "\n    - %s=$(%s)", option, name);
    if (number)
        g_string_append_printf(arguments->hyperparameters, "\n    %s: %s", name, number);
}

static void add_arguments(Arguments *arguments, const char *source) {
    /* Which options belong to which subcommand cannot be told from the text. */
    if (strstr(source, "add_subparsers"))
        return;
    g_autoptr(GRegex) calls = g_regex_new(ARGUMENT_CALL, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(calls, source, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *option = g_match_info_fetch(match, 1), *rest = g_match_info_fetch(match, 2);
        add_argument(arguments, option, rest);
    }
}

static const char *framework_of(const char *source) {
    static const char *const IMPORTS[][2] = {
        {"(?m)^\\s*(import|from) (jax|flax)\\b", "jax"},
        {"(?m)^\\s*(import|from) torch\\b", "pytorch"},
        {"(?m)^\\s*(import|from) (tensorflow|keras)\\b", "tensorflow"},
        {"(?m)^\\s*(import|from) xgboost\\b", "xgboost"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(IMPORTS); i++)
        if (text_matches(source, IMPORTS[i][0]))
            return IMPORTS[i][1];
    return "pytorch";
}

static char *name_of(const char *folder) {
    g_autofree char *base = g_path_get_basename(folder);
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = base; *at && name->len < LONGEST_NAME; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(g_string_append(name, name->len && !g_ascii_isalnum(at[-1]) ? "-" : ""),
                              g_ascii_tolower(*at));
    return g_strdup(!name->len ? "training" : text_equal(name->str, "null") ? "\"null\"" : name->str);
}

static char *setup_of(const Starter *starter, const char *framework) {
    if (starter->has_requirements || text_equal(framework, "pytorch"))
        return g_strconcat(starter->has_requirements ? "" : "# ", "setup: [pip, install, -r, requirements.txt]", NULL);
    return g_strdup_printf("setup: [pip, install, %s]", framework);
}

static gboolean fill_in(const GMatchInfo *match, GString *text, void *values) {
    g_autofree char *key = g_match_info_fetch(match, 1);
    g_string_append(text, json_text_at(values, key));
    return false;
}

char *starter_manifest(const Starter *starter, GPtrArray *unfilled) {
    g_autoptr(GString) command = g_string_new(NULL), hyperparameters = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *script = scalar_of(starter->script), *code = scalar_of(starter->code);
    g_string_printf(command, "    - python3\n    - %s", script);
    add_arguments(&(Arguments){command, hyperparameters, seen, unfilled}, starter->source);
    for (guint i = 0; i < unfilled->len; i++) {
        const char *option = unfilled->pdata[i];
        g_string_append_printf(command, "\n    # - %s%s   # the script requires this", option,
                               *option == '-' ? "=" : "");
    }
    const char *framework = framework_of(starter->source);
    const char *image =
        text_equal(framework, "pytorch") ? json_text_at(runtime_find("neural-network", NULL), "image") : PLAIN_IMAGE;
    g_autofree char *name = name_of(starter->folder), *setup = setup_of(starter, framework),
                    *file = text_printable(starter->file, PATH_MAX);
    g_autoptr(json_t) values =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s}", "file", file, "name", name, "code", code, "command",
                  command->str, "hyperparameters", hyperparameters->len ? hyperparameters->str : " {}", "framework",
                  framework, "image", image, "setup", setup);
    g_autoptr(GRegex) blanks = g_regex_new("{{(\\w+)}}", 0, 0, NULL);
    return g_regex_replace_eval(blanks, embedded_text("deploy/init.yaml"), -1, 0, 0, fill_in, values, NULL);
}
