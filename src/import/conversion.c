#include "import/conversion.h"

#include <inttypes.h>

#include "base/text.h"

enum { LONGEST_NOTE = 400 };

json_t *take_field(json_t *from, const char *path) {
    json_t *value = json_incref(json_at(from, path));
    const char *dot = strrchr(path, '.');
    g_autofree char *parent = dot ? g_strndup(path, (size_t)(dot - path)) : NULL;
    json_object_del(dot ? json_at(from, parent) : from, dot ? dot + 1 : path);
    return json_is_null(value) ? NULL : value;
}

void drop_field(json_t *from, const char *path) {
    json_decref(take_field(from, path));
}

void carry(Conversion *conversion, json_t *from, const char *path, const char *field) {
    json_put(conversion->spec, field, take_field(from, path));
}

void carry_seconds(Conversion *conversion, json_t *from, const char *path, const char *field) {
    if (!json_is_integer(json_at(from, path)))
        return;
    json_put(conversion->spec, field, json_format("%" PRId64 "s", json_int_or(from, path, 0)));
    drop_field(from, path);
}

void carry_process_count(Conversion *conversion, json_t *from, const char *path) {
    const char *text = json_text_or(from, path, "");
    guint64 count = 0;
    if (g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &count, NULL))
        json_put(from, path, json_integer((json_int_t)count));
    else if (text_index(text, WORDS("auto", "gpu")) >= 0)
        drop_field(from, path);
    if (json_is_integer(json_at(from, path)))
        carry(conversion, from, path, "processesPerNode");
}

void carry_run_policy(Conversion *conversion, json_t *policy) {
    carry(conversion, policy, "backoffLimit", "recovery.maxRestarts");
    carry(conversion, policy, "suspend", "suspend");
    carry_seconds(conversion, policy, "activeDeadlineSeconds", "deadline");
    carry_seconds(conversion, policy, "ttlSecondsAfterFinished", "ttlAfterFinished");
}

void note(Conversion *conversion, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments), *line = text_printable(text, LONGEST_NOTE);
    va_end(arguments);
    json_array_append_new(conversion->notes, json_text(line));
}

json_t *member_of(const json_t *value, const char *key, size_t index) {
    return key ? json_object_get(value, key) : json_array_get(value, index);
}

char *member_path(const char *path, const char *key, size_t index) {
    return key ? g_strdup_printf("%.200s%s%.200s", path, *path ? "." : "", key)
               : g_strdup_printf("%.200s[%zu]", path, index);
}

void note_leftovers(Conversion *conversion, const json_t *whole, const json_t *rest, const char *path) {
    if (!rest || json_is_null(rest))
        return;
    if (json_equal(whole, rest) || !(json_is_object(rest) || json_is_array(rest))) {
        g_autofree char *text = json_to_text(rest);
        note(conversion, "%s is not carried over: %s", path, text);
        return;
    }
    g_auto(GStrv) keys = json_is_object(rest) ? json_to_strv(rest) : NULL;
    for (size_t i = 0; i < json_object_size(rest) + json_array_size(rest); i++) {
        const char *key = keys ? keys[i] : NULL;
        g_autofree char *inner = member_path(path, key, i);
        note_leftovers(conversion, member_of(whole, key, i), member_of(rest, key, i), inner);
    }
}
