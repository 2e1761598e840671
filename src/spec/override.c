#include "spec/override.h"

#include "base/text.h"

#define WORD "([^].[\\\\]|\\\\.)+"

/* Splits at dots and brackets. A backslash keeps the next character. */
static GStrv split_path(const char *path) {
    g_autoptr(GStrvBuilder) steps = g_strv_builder_new();
    if (!text_matches(path, "^(spec|metadata)(\\.|$)"))
        g_strv_builder_add(steps, "spec");
    g_autoptr(GString) step = g_string_new(NULL);
    do {
        if (!strchr(".[]", *path)) {
            path += *path == '\\';
            g_string_append_c(step, *path);
        } else if (step->len) {
            g_strv_builder_add(steps, step->str);
            g_string_truncate(step, 0);
        }
    } while (*path++);
    return g_strv_builder_end(steps);
}

/* Only what starts like a list, a mapping or a quotation is read as YAML, so that `a: b` and `#1` stay text. */
static YamlNode *parse_value(const char *text, GError **error) {
    if (!*text || !strchr("[{\"'", *text))
        return yaml_node_new(YAML_SCALAR, text, *text);
    YamlNode *value = yaml_parse_one("its value", text, strlen(text), error);
    if (value)
        value->line = YAML_NO_LINE;
    return value;
}

/* Any name is a valid hyperparameter, so a slip would otherwise train with the old value and say nothing. */
static bool check_spelling(const YamlNode *map, const char *key, GError **error) {
    g_autoptr(json_t) object = yaml_to_json(map, YAML_AS_TEXT);
    g_auto(GStrv) names = json_to_strv(object);
    const char *nearest = text_nearest(key, (const char *const *)names);
    return !nearest || text_matches(key, "[0-9]$") ||
           FAIL(error, ERROR_INPUT, "did you mean \"%s\"? If not, add \"%s\" to the manifest first", nearest, key);
}

static YamlNode *with_value(const YamlNode *node, GStrv steps, bool is_free, YamlNode *value, GError **error) {
    if (!*steps)
        return yaml_is_null(value) ? NULL : g_rc_box_acquire(value);
    bool is_index = text_matches(*steps, "^[0-9]+$");
    g_autoptr(YamlNode) empty = yaml_node_new(is_index ? YAML_LIST : YAML_MAP, NULL, false);
    node = node && !yaml_is_null(node) ? node : empty;
    const YamlNode *old = yaml_child(node, *steps, NULL);
    if (node->kind == YAML_SCALAR)
        FAIL(error, ERROR_INPUT, "\"%s\" is a single value, with no \"%s\" in it", node->text, *steps);
    else if (node->kind == YAML_LIST && (!is_index || g_ascii_strtoull(*steps, NULL, 10) > node->children->len))
        FAIL(error, ERROR_INPUT, "the list has %u items, so it takes an index from 0 to %u, not \"%s\"",
             node->children->len, node->children->len, *steps);
    else if (is_free && !old && node->kind == YAML_MAP)
        check_spelling(node, *steps, error);
    g_autoptr(YamlNode) child =
        *error ? NULL : with_value(old, steps + 1, is_free || text_equal(*steps, "hyperparameters"), value, error);
    return *error ? NULL : yaml_with_child(node, *steps, child);
}

static YamlNode *assign(const YamlNode *source, const char *assignment, GError **error) {
    const char *equals = strchr(assignment, '=');
    g_autofree char *path = equals ? g_strndup(assignment, (size_t)(equals - assignment)) : NULL;
    if (!g_utf8_validate(assignment, -1, NULL) || !path ||
        !text_matches(path, "^" WORD "(\\." WORD "|\\[[0-9]+\\])*$")) {
        FAIL(error, ERROR_INPUT, "it takes FIELD=VALUE in UTF-8, such as hyperparameters.learningRate=0.1");
        return NULL;
    }
    g_auto(GStrv) steps = split_path(path);
    if (g_strv_length(steps) > YAML_MAX_DEPTH) {
        FAIL(error, ERROR_INPUT, "nested deeper than the limit of %d levels", YAML_MAX_DEPTH);
        return NULL;
    }
    g_autoptr(YamlNode) value = parse_value(equals + 1, error);
    return value ? with_value(source, steps, false, value, error) : NULL;
}

YamlNode *override_apply(const YamlNode *source, const char *assignment, GError **error) {
    YamlNode *changed = assign(source, assignment, error);
    if (!changed)
        g_prefix_error(error, "--set %.100s: ", assignment);
    return changed;
}
