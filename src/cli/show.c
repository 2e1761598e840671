#include "cli/show.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/yaml.h"

enum { LONGEST_VALUE = 2000, ROOMY_WIDTH = 10, COLUMN_GAP = 3, MIB_IN_GIB = 1024 };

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

static bool is_running(const json_t *status) {
    return text_equal(json_text_at(status, "phase"), "Running");
}

char *show_time_left(const json_t *status) {
    const json_t *left = json_at(status, "progress.secondsLeft");
    return left && is_running(status) ? duration_format(SECONDS(CLAMP(json_number_value(left), 0, 1e12))) : NULL;
}

char *show_speed(const json_t *status) {
    double rate = json_number_value(json_at(status, "progress.rate"));
    const json_t *goodput = json_at(status, "progress.goodput");
    g_autoptr(GString) text = g_string_new(NULL);
    if (rate >= 1)
        g_string_printf(text, "%.*f steps/s", rate < 100, rate);
    else if (rate > 0)
        g_string_printf(text, "%.1f s/step", 1 / rate);
    if (goodput)
        g_string_append_printf(text, "%s%.0f%% goodput", text->len ? ", " : "",
                               floor(100 * json_number_value(goodput)));
    return text->len ? g_strdup(text->str) : NULL;
}

char *show_gpus(const json_t *status) {
    json_t *gpus = json_at(status, "progress.gpus");
    double count = (double)json_array_size(gpus), busy = 0, used = 0, total = 0;
    JSON_EACH (gpu, gpus) {
        busy += json_number_value(json_at(gpu, "utilization"));
        used += json_number_value(json_at(gpu, "memoryMiB"));
        total += json_number_value(json_at(gpu, "totalMiB"));
    }
    return count > 0 && is_running(status) ? g_strdup_printf("%.0f, %.0f%% busy, %.1f of %.0f GiB in use", count,
                                                             busy / count, used / MIB_IN_GIB, total / MIB_IN_GIB)
                                           : NULL;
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

char *show_checkpoint(const json_t *status, Millis now) {
    const json_t *checkpoint = json_at(status, "checkpoint");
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

static json_t *span_of(Millis from, Millis to) {
    g_autofree char *span = from && to ? duration_format(to - from) : NULL;
    return json_string(span ? span : "-");
}

/* With one attempt that has no cause, the fields have said it all. */
static void add_history(GString *text, const json_t *status, Millis now) {
    json_t *history = json_at(status, "history");
    if (json_array_size(history) < 2 && !json_at(json_array_get(history, 0), "cause"))
        return;
    g_autoptr(json_t) rows = json_pack("[[ssssss]]", "ATTEMPT", "NODES", "AGE", "RAN", "LOST", "ENDED BECAUSE");
    JSON_EACH (attempt, history) {
        Millis started = json_int_or(attempt, "startedAt", 0), ended = json_int_or(attempt, "endedAt", 0);
        json_array_append_new(
            rows, json_pack("[ooooos]", json_format("%" PRId64, json_int_or(attempt, "attempt", 0)),
                            json_format("%" PRId64, json_int_or(attempt, "nodes", 0)), span_of(started, now),
                            span_of(started, ended || !is_running(status) ? ended : now),
                            span_of(json_int_or(attempt, "keptUntil", 0), ended), json_text_or(attempt, "cause", "-")));
    }
    g_autofree char *table = show_table(rows);
    g_string_append_printf(text, "\n%s", table);
}

char *show_job(const json_t *job, Millis now) {
    const json_t *status = json_at(job, "status");
    g_autofree char *progress = show_progress(status), *checkpoint = show_checkpoint(status, now),
                    *left = show_time_left(status), *speed = show_speed(status), *gpus = show_gpus(status),
                    *output = show_failure_output(status);
    g_autofree char *age = show_age(json_text_at(job, "metadata.creationTimestamp"), now),
                    *restarts = g_strdup_printf("%" PRId64, json_int_or(status, "restarts", 0));
    GString *text = g_string_new(NULL);
    add_field(text, "Name:", json_text_at(job, "metadata.name"));
    add_field(text, "Phase:", json_text_or(status, "phase", "Queued"));
    add_field(text, "Message:", json_text_or(status, "message", NOT_SEEN_YET));
    add_field(text, "Nodes:", json_text_at(status, "nodes"));
    add_field(text, "Progress:", progress);
    add_field(text, "Time left:", left);
    add_field(text, "Speed:", speed);
    add_field(text, "GPUs:", gpus);
    add_field(text, "Restarts:", restarts);
    add_field(text, "Age:", age);
    add_field(text, "Checkpoint:", checkpoint);
    add_field(text, "Stored at:", json_text_at(status, "checkpoint.uri"));
    add_field(text, "Output:", json_text_at(status, "output"));
    add_field(text, "Folder:", json_text_at(status, "stateFolder"));
    add_field(text, "Warning:", json_text_at(json_find(json_at(status, "conditions"), "type", "Durable"), "message"));
    add_field(text, "Notice:", json_text_at(status, "notice"));
    add_field(text, "Last failure:", json_text_at(status, "lastFailure.message"));
    add_history(g_string_append(text, output), status, now);
    return g_string_free(text, false);
}

char *show_rows(const json_t *rows, Columns *columns) {
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    JSON_EACH (row, (json_t *)rows)
        for (size_t column = 0; column < MIN(json_array_size(row), MOST_COLUMNS); column++) {
            char *cell = text_printable(json_string_value(json_array_get(row, column)), LONGEST_VALUE);
            int width = MAX(text_width(cell), columns->roomy ? ROOMY_WIDTH : 0);
            columns->widths[column] = MAX(columns->widths[column], width);
            g_ptr_array_add(cells, cell);
        }
    GString *text = g_string_new(NULL);
    char **cell = (char **)cells->pdata;
    JSON_EACH (row, (json_t *)rows)
        for (size_t column = 0, count = MIN(json_array_size(row), MOST_COLUMNS); column < count; column++, cell++) {
            g_string_append(text, *cell);
            for (int at = text_width(*cell); column + 1 < count && at < columns->widths[column] + COLUMN_GAP; at++)
                g_string_append_c(text, ' ');
            g_string_append(text, column + 1 < count ? "" : "\n");
        }
    return g_string_free(text, false);
}

char *show_table(const json_t *rows) {
    return show_rows(rows, &(Columns){0});
}

bool show_check_format(const char *format, GError **error) {
    return !format || text_index(format, WORDS("json", "yaml")) >= 0 ||
           FAIL(error, ERROR_INPUT, "-o takes json or yaml, not \"%s\"", format);
}

char *show_as(const char *format, const json_t *value) {
    if (text_equal(format, "yaml"))
        return yaml_from_json(value);
    /* In ASCII, because some terminals obey the control characters above it too. */
    g_autofree char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    return g_strconcat(text, "\n", NULL);
}
