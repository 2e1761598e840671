#include "cli/show.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/yaml.h"

enum { MOST_COLUMNS = 16, LONGEST_VALUE = 2000 };

char *show_progress(const json_t *status) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (json_at(status, "progress.step"))
        g_string_append_printf(text, "step %" PRId64, json_int_or(status, "progress.step", 0));
    if (text->len && json_at(status, "progress.total"))
        g_string_append_printf(text, "/%" PRId64, json_int_or(status, "progress.total", 0));
    const char *name;
    json_t *value;
    json_object_foreach (json_at(status, "progress.metrics"), name, value)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", name,
                               json_is_string(value) ? json_string_value(value) : "");
    return text->len ? text_printable(text->str, LONGEST_VALUE) : NULL;
}

char *show_failure_output(const json_t *status) {
    g_auto(GStrv) lines = g_strsplit(json_text_or(status, "lastFailure.output", ""), "\n", 0);
    GString *text = g_string_new(*lines ? "Its last lines of output:\n" : "");
    for (GStrv line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line, LONGEST_VALUE);
        g_string_append_printf(text, "  | %s\n", printable);
    }
    return g_string_free(text, false);
}

char *show_age(const char *timestamp, Millis now) {
    return duration_format(now - timestamp_parse(timestamp));
}

static void add_field(GString *text, const char *label, const char *value) {
    g_autofree char *printable = value && *value ? text_printable(value, LONGEST_VALUE) : NULL;
    if (printable)
        g_string_append_printf(text, "%-14s%s\n", label, printable);
}

static char *show_checkpoint(const json_t *checkpoint, Millis now) {
    if (!checkpoint)
        return NULL;
    g_autofree char *age = show_age(json_text_at(checkpoint, "time"), now),
                    *lag = duration_format(SECONDS(json_int_or(checkpoint, "lagSeconds", 0)));
    GString *text = g_string_new(NULL);
    if (json_at(checkpoint, "step"))
        g_string_append_printf(text, "step %" PRId64 ", ", json_int_or(checkpoint, "step", 0));
    g_string_append_printf(text, "%s ago", age);
    if (json_int_or(checkpoint, "lagSeconds", 0))
        g_string_append_printf(text, "; the store is %s behind", lag);
    return g_string_free(text, false);
}

char *show_job(const json_t *job, Millis now) {
    const json_t *status = json_at(job, "status");
    g_autofree char *progress = show_progress(status),
                    *checkpoint = show_checkpoint(json_at(status, "checkpoint"), now),
                    *output = show_failure_output(status);
    g_autofree char *age = show_age(json_text_at(job, "metadata.creationTimestamp"), now),
                    *restarts = g_strdup_printf("%" PRId64, json_int_or(status, "restarts", 0));
    GString *text = g_string_new(NULL);
    add_field(text, "Name:", json_text_at(job, "metadata.name"));
    add_field(text, "Phase:", json_text_or(status, "phase", "Queued"));
    add_field(text, "Message:", json_text_or(status, "message", "The operator has not seen this job yet."));
    add_field(text, "Nodes:", json_text_at(status, "nodes"));
    add_field(text, "Progress:", progress);
    add_field(text, "Restarts:", restarts);
    add_field(text, "Age:", age);
    add_field(text, "Checkpoint:", checkpoint);
    add_field(text, "Stored at:", json_text_at(status, "checkpoint.uri"));
    add_field(text, "Output:", json_text_at(status, "output"));
    add_field(text, "Warning:", json_text_at(json_find(json_at(status, "conditions"), "type", "Durable"), "message"));
    add_field(text, "Notice:", json_text_at(status, "notice"));
    add_field(text, "Last failure:", json_text_at(status, "lastFailure.message"));
    return g_string_free(g_string_append(text, output), false);
}

char *show_table(const json_t *rows) {
    size_t widths[MOST_COLUMNS] = {0};
    JSON_EACH (row, (json_t *)rows)
        for (size_t column = 0; column < json_array_size(row); column++)
            widths[column] = MAX(widths[column], json_string_length(json_array_get(row, column)));
    GString *text = g_string_new(NULL);
    JSON_EACH (row, (json_t *)rows) {
        for (size_t column = 0; column < json_array_size(row); column++) {
            bool last = column + 1 == json_array_size(row);
            g_autofree char *cell = text_printable(json_string_value(json_array_get(row, column)), LONGEST_VALUE);
            g_string_append_printf(text, "%-*s%s", last ? 0 : (int)widths[column], cell, last ? "\n" : "   ");
        }
    }
    return g_string_free(text, false);
}

bool show_check_format(const char *format, GError **error) {
    return !format || text_index(format, WORDS("json", "yaml")) >= 0 ||
           FAIL(error, ERROR_INPUT, "-o takes json or yaml, not \"%s\"", format);
}

char *show_as(const char *format, const json_t *value) {
    if (text_equal(format, "yaml"))
        return yaml_from_json(value);
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    return g_strconcat(text, "\n", NULL);
}
