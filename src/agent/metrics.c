#include "agent/metrics.h"

#include "base/text.h"

enum { LONGEST_LINE = 8192, MOST_METRICS = 16, LONGEST_NAME = 64, LONGEST_VALUE = 32 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./@-"
#define VALUE_ENDS " \t,;|)]}"

static json_t *count_from(const char *text) {
    guint64 count = 0;
    return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &count, NULL) ? json_integer((json_int_t)count) : NULL;
}

static void add_value(json_t *progress, const char *name, const char *value) {
    g_auto(GStrv) parts = g_strsplit(value, "/", 2);
    char *end = NULL;
    if (!*parts || !**parts || strlen(name) > LONGEST_NAME || strlen(value) > LONGEST_VALUE)
        return;
    g_ascii_strtod(parts[0], &end);
    if (text_index(name, WORDS("step", "global_step")) >= 0) {
        json_put(progress, "step", count_from(parts[0]));
        json_put(progress, "total", parts[1] ? count_from(parts[1]) : NULL);
    } else if (text_index(name, WORDS("total_steps", "max_steps")) >= 0) {
        json_put(progress, "total", count_from(value));
    } else if (!*end && text_index(name, WORDS("rank", "local_rank", "pid", "time", "timestamp")) < 0 &&
               json_object_size(json_at(progress, "metrics")) < MOST_METRICS) {
        json_object_set_new(json_at(progress, "metrics"), name, json_string(value));
    }
}

static void read_pairs(json_t *progress, const char *line) {
    for (const char *at = line; *at;) {
        size_t name_length = strspn(at, NAME_CHARACTERS);
        if (!name_length || at[name_length] != '=') {
            at += MAX(name_length, 1);
            continue;
        }
        g_autofree char *name = g_strndup(at, name_length);
        at += name_length + 1;
        at += strspn(at, " ");
        g_autofree char *value = g_strndup(at, strcspn(at, VALUE_ENDS));
        if (!strchr(value, '='))
            add_value(progress, name, value);
    }
}

static void read_object(json_t *progress, const char *line) {
    /* Python writes these bare, which is not JSON. */
    g_autoptr(GString) text = g_string_new(line);
    g_string_replace(text, ": NaN", ": \"NaN\"", 0);
    g_string_replace(text, ": Infinity", ": \"Infinity\"", 0);
    g_string_replace(text, ": -Infinity", ": \"-Infinity\"", 0);
    g_autoptr(json_t) object = json_parse(text->str, text->len, NULL);
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        g_autofree char *number = json_is_real(value) ? text_from_double(json_real_value(value)) : json_to_text(value);
        add_value(progress, name, json_is_string(value) ? json_string_value(value) : number);
    }
}

json_t *metrics_parse(const char *line, size_t length) {
    if (length > LONGEST_LINE || !(strstr(line, "step") || strstr(line, "epoch")))
        return NULL;
    g_autoptr(json_t) progress = json_pack("{s:{}}", "metrics");
    if (*line == '{')
        read_object(progress, line);
    else
        read_pairs(progress, line);
    return json_at(progress, "step") || json_at(progress, "metrics.epoch") ? g_steal_pointer(&progress) : NULL;
}

json_t *metrics_merge(const json_t *progress, const json_t *line) {
    json_t *merged = progress ? json_deep_copy(progress) : json_object();
    if (json_object_size(json_at(merged, "metrics")) > MOST_METRICS)
        json_object_del(merged, "metrics");
    json_object_update_recursive(merged, (json_t *)line);
    return merged;
}
