#include "spec/values.h"

#include "base/text.h"

static char *usual_text(const json_t *scalar) {
    return json_is_real(scalar) ? text_from_double(json_real_value(scalar)) : json_to_text(scalar);
}

json_t *spellings_of(const YamlNode *node) {
    if (node->kind == YAML_SCALAR) {
        g_autoptr(json_t) value = yaml_to_json(node, YAML_AS_MODERN);
        g_autofree char *usual = usual_text(value);
        bool survives = json_is_string(value) || json_is_null(value) || text_equal(usual, node->text);
        return survives ? NULL : json_string(node->text);
    }
    g_autoptr(json_t) spellings = json_object();
    for (guint i = 0; i < node->children->len; i++) {
        g_autofree char *index = g_strdup_printf("%u", i);
        const char *key = node->keys ? ((YamlNode *)node->keys->pdata[i])->text : index;
        json_object_set_new(spellings, key, spellings_of(node->children->pdata[i]));
    }
    return json_object_size(spellings) ? g_steal_pointer(&spellings) : NULL;
}

static const char *current_spelling(const json_t *value, const json_t *spelling) {
    if (!json_is_string(spelling))
        return NULL;
    YamlNode typed = {.kind = YAML_SCALAR, .text = (char *)json_string_value(spelling), .plain = true};
    g_autoptr(json_t) meant = yaml_to_json(&typed, YAML_AS_MODERN);
    bool same = json_is_number(value) && json_is_number(meant) ? json_number_value(value) == json_number_value(meant)
                                                               : json_is_boolean(value) && json_equal(value, meant);
    return same ? typed.text : NULL;
}

static void append_json(GString *text, const json_t *value, const json_t *spelling) {
    if (json_is_array(value)) {
        g_string_append_c(text, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            g_autofree char *index = g_strdup_printf("%zu", i);
            g_string_append(text, i ? "," : "");
            append_json(text, json_array_get(value, i), json_object_get(spelling, index));
        }
        g_string_append_c(text, ']');
    } else if (json_is_object(value)) {
        /* In the API server's order, so that the text is the same on a laptop and on a cluster. */
        g_auto(GStrv) keys = json_to_strv(value);
        strings_sort(keys);
        g_string_append_c(text, '{');
        for (size_t i = 0; keys[i]; i++) {
            g_autoptr(json_t) key = json_string(keys[i]);
            g_string_append(text, i ? "," : "");
            append_json(text, key, NULL);
            g_string_append_c(text, ':');
            append_json(text, json_object_get(value, keys[i]), json_object_get(spelling, keys[i]));
        }
        g_string_append_c(text, '}');
    } else {
        const char *typed = current_spelling(value, spelling);
        g_autofree char *usual = usual_text(value);
        bool is_json_number = typed && text_matches(typed, "^-?[0-9]+(\\.[0-9]+)?([eE][-+]?[0-9]+)?$");
        g_string_append(text, is_json_number ? typed : usual);
    }
}

char *value_as_json(const json_t *value, const json_t *spelling) {
    GString *text = g_string_new(NULL);
    append_json(text, value, spelling);
    return g_string_free(text, false);
}

char *value_as_argument(const json_t *value, const json_t *spelling) {
    const char *typed = json_is_string(value) ? json_string_value(value) : current_spelling(value, spelling);
    return typed ? g_strdup(typed) : value_as_json(value, spelling);
}
