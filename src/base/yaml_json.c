/* The typing half of yaml.h. */
#include <math.h>
#include <yaml.h>

#include "base/text.h"
#include "base/yaml.h"

#define DIGITS "0123456789"

static json_t *decimal_number(const char *text) {
    const char *digits = text + (*text == '-' || *text == '+');
    bool zero_padded = digits[0] == '0' && g_ascii_isdigit(digits[1]);
    if (zero_padded || digits[strspn(digits, DIGITS ".eE+-")] || !strpbrk(digits, DIGITS))
        return NULL;
    gint64 whole = 0;
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &whole, NULL))
        return json_integer(whole);
    char *end = NULL;
    double real = g_ascii_strtod(text, &end);
    return *end || !isfinite(real) ? NULL : json_real(real);
}

static json_t *older_yaml_value(const char *text) {
    if (text_index(text, WORDS("y", "Y", "yes", "Yes", "YES", "on", "On", "ON")) >= 0)
        return json_true();
    if (text_index(text, WORDS("n", "N", "no", "No", "NO", "off", "Off", "OFF")) >= 0)
        return json_false();
    char *end = NULL;
    gint64 whole = g_ascii_strtoll(text, &end, 0);
    return *text == '0' && !*end ? json_integer(whole) : NULL;
}

static json_t *plain_value(const char *text, YamlTyping typing) {
    if (text_index(text, WORDS("", "~", "null", "Null", "NULL")) >= 0)
        return json_null();
    if (text_index(text, WORDS("true", "True", "TRUE")) >= 0)
        return json_true();
    if (text_index(text, WORDS("false", "False", "FALSE")) >= 0)
        return json_false();
    json_t *value = decimal_number(text);
    return !value && typing == YAML_AS_KUBECTL ? older_yaml_value(text) : value;
}

json_t *yaml_to_json(const YamlNode *node, YamlTyping typing) {
    if (node->kind == YAML_SCALAR) {
        json_t *typed = node->plain && typing != YAML_AS_TEXT ? plain_value(node->text, typing) : NULL;
        return typed ? typed : json_text(node->text);
    }
    json_t *collection = node->kind == YAML_MAP ? json_object() : json_array();
    for (guint i = 0; i < node->children->len; i++) {
        json_t *child = yaml_to_json(node->children->pdata[i], typing);
        if (node->kind == YAML_MAP)
            json_object_set_new(collection, ((YamlNode *)node->keys->pdata[i])->text, child);
        else
            json_array_append_new(collection, child);
    }
    return collection;
}

bool yaml_is_null(const YamlNode *node) {
    g_autoptr(json_t) value = node->kind == YAML_SCALAR ? yaml_to_json(node, YAML_AS_MODERN) : NULL;
    return json_is_null(value);
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style) {
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

static int add_string(yaml_document_t *document, const char *text) {
    g_autoptr(json_t) typed = plain_value(text, YAML_AS_KUBECTL);
    /* Other readers also find dates, times and 1_000 in what starts like a number. */
    bool ambiguous = typed || strchr(DIGITS ".+-<=", *text);
    if (strchr(text, '\n'))
        return add_scalar(document, text, YAML_LITERAL_SCALAR_STYLE);
    return add_scalar(document, text, ambiguous ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static int add_value(yaml_document_t *document, json_t *value) {
    if (json_is_string(value))
        return add_string(document, json_string_value(value));
    if (json_is_array(value)) {
        int list = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        JSON_EACH (item, value)
            yaml_document_append_sequence_item(document, list, add_value(document, item));
        return list;
    }
    if (json_is_object(value)) {
        int map = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
        const char *key;
        json_t *member;
        json_object_foreach (value, key, member) {
            int key_node = add_string(document, key);
            yaml_document_append_mapping_pair(document, map, key_node, add_value(document, member));
        }
        return map;
    }
    g_autofree char *text = json_is_real(value) ? text_from_double(json_real_value(value)) : json_to_text(value);
    return add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
}

static int append_output(void *output, unsigned char *bytes, size_t length) {
    g_string_append_len(output, (const char *)bytes, (gssize)length);
    return 1;
}

char *yaml_from_json(const json_t *value) {
    GString *output = g_string_new(NULL);
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1);
    add_value(&document, (json_t *)value);

    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_output, output);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document);
    yaml_emitter_delete(&emitter);
    return g_string_free(output, false);
}
