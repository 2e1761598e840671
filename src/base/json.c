#include "base/json.h"

#include "base/text.h"

enum { DEEPEST = 1000 };

static size_t tame_string(GString *tamed, const char *text, size_t length) {
    size_t at = 1;
    g_string_append_c(tamed, '"');
    while (at < length && text[at] != '"') {
        if (length - at >= 6 && memcmp(text + at, "\\u0000", 6) == 0) {
            g_string_append(tamed, "\\ufffd");
            at += 6;
            continue;
        }
        size_t width = text[at] == '\\' && at + 1 < length ? 2 : 1;
        g_string_append_len(tamed, text + at, (gssize)width);
        at += width;
    }
    g_string_append_c(tamed, '"');
    return at + 1;
}

static size_t tame_number(GString *tamed, const char *text, size_t length) {
    size_t start = tamed->len, at = 0;
    while (at < length && text[at] && strchr("+-.eE0123456789", text[at]))
        g_string_append_c(tamed, text[at++]);
    const char *number = tamed->str + start;
    if (!strpbrk(number, ".eE") && !g_ascii_string_to_signed(number, 10, INT64_MIN, INT64_MAX, NULL, NULL))
        g_string_append(tamed, ".0");
    return at;
}

/* Rewrites the valid JSON that jansson refuses. */
static GString *tame(const char *text, size_t length) {
    GString *tamed = g_string_sized_new(length);
    size_t too_deep_from = 0;
    int depth = 0;
    for (size_t at = 0; at < length;) {
        char c = text[at];
        if (c == '"') {
            at += tame_string(tamed, text + at, length - at);
        } else if (c == '-' || g_ascii_isdigit(c)) {
            at += tame_number(tamed, text + at, length - at);
        } else {
            if ((c == '[' || c == '{') && depth++ == DEEPEST)
                too_deep_from = tamed->len;
            g_string_append_c(tamed, text[at++]);
            if ((c == ']' || c == '}') && --depth == DEEPEST)
                g_string_append(g_string_truncate(tamed, too_deep_from), "null");
        }
    }
    return tamed;
}

json_t *json_parse(const char *text, size_t length, GError **error) {
    json_error_t problem;
    json_t *value = json_loadb(text, length, 0, &problem);
    if (!value) {
        g_autoptr(GString) tamed = tame(text, length);
        value = json_loadb(tamed->str, tamed->len, 0, NULL);
    }
    if (!value)
        FAIL(error, ERROR_DAMAGED, "not valid JSON: %s", problem.text);
    return value;
}

char *json_to_text(const json_t *value) {
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
}

json_t *json_at(const json_t *root, const char *path) {
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        root = json_object_getn(root, path, (size_t)(dot - path));
    return json_object_get(root, path);
}

const char *json_text_at(const json_t *root, const char *path) {
    return json_string_value(json_at(root, path));
}

const char *json_text_or(const json_t *root, const char *path, const char *fallback) {
    const char *text = json_text_at(root, path);
    return text ? text : fallback;
}

int64_t json_int_or(const json_t *root, const char *path, int64_t fallback) {
    json_t *value = json_at(root, path);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_true_at(const json_t *root, const char *path) {
    return json_is_true(json_at(root, path));
}

void json_put(json_t *root, const char *path, json_t *value) {
    if (!value)
        return;
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        size_t length = (size_t)(dot - path);
        if (!json_is_object(json_object_getn(root, path, length)))
            json_object_setn_new(root, path, length, json_object());
        root = json_object_getn(root, path, length);
    }
    json_object_set_new(root, path, value);
}

json_t *json_array_at(json_t *root, const char *path) {
    if (!json_is_array(json_at(root, path)))
        json_put(root, path, json_array());
    return json_at(root, path);
}

json_t *json_find(const json_t *array, const char *key, const char *value) {
    JSON_EACH (item, (json_t *)array)
        if (value && text_equal(json_text_at(item, key), value))
            return item;
    return NULL;
}

json_t *json_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return json_string(valid);
}

json_t *json_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return json_text(text);
}

json_t *json_from_strv(const char *const *strings) {
    json_t *array = json_array();
    for (; strings && *strings; strings++)
        json_array_append_new(array, json_text(*strings));
    return array;
}

GStrv json_to_strv(const json_t *value) {
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        g_strv_builder_add(strings, key);
    JSON_EACH (item, (json_t *)value)
        if (json_is_string(item))
            g_strv_builder_add(strings, json_string_value(item));
    return g_strv_builder_end(strings);
}

void json_take(json_t **slot, json_t *value) {
    json_decref(*slot);
    *slot = value;
}

bool json_has_text(const json_t *array, const char *text) {
    JSON_EACH (item, (json_t *)array)
        if (text && text_equal(json_string_value(item), text))
            return true;
    return false;
}
