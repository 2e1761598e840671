/* A worker's output, through the metric parser to a job's progress and the dashboard's curves. */
#include "fuzz.h"

#include "agent/course.h"
#include "base/lines.h"
#include "ui/curve.h"
#include "ui/transcript.h"

typedef struct {
    Course course;
    Transcript *transcript;
    Millis now;
} Reader;

static void on_line(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    Reader *reader = data;
    g_autoptr(GString) labelled = g_string_append_len(g_string_new("[rank 0] "), line, (gssize)length);
    transcript_add(reader->transcript, labelled->str, labelled->len);
    /* Without a NUL after it, so that reading on shows. */
    g_autofree char *exact = g_memdup2(line, length);
    Metrics metrics;
    if (!length || !metrics_parse(exact, length, &metrics))
        return;
    g_assert(metrics.step >= -1 && metrics.total >= -1 && metrics.count <= MOST_METRICS);
    for (int i = 0; i < metrics.count; i++) {
        g_assert(text_matches(metrics.values[i].name, "\\A[-A-Za-z0-9_./@]+\\z"));
        assert_printable(metrics.values[i].text);
    }
    course_add(&reader->course, &metrics, reader->now += SECONDS(10));
}

static void check_curve(const json_t *curve) {
    double previous = -1;
    g_assert(json_array_size(json_at(curve, "points")) <= CURVE_MOST_POINTS);
    JSON_EACH (point, json_at(curve, "points")) {
        double position = 0, mean = 0, least = 0, most = 0;
        g_assert(!json_unpack(point, "[ffff]", &position, &mean, &least, &most));
        g_assert(position > previous && least <= mean && mean <= most);
        previous = position;
    }
}

void fuzz(const char *text, size_t length) {
    g_autoptr(Transcript) transcript = transcript_new();
    Reader reader = {.transcript = transcript};
    course_init(&reader.course);
    LineReader lines = {on_line, &reader, LONGEST_PROGRESS_LINE, true};
    lines_feed(&lines, text, length);
    lines_finish(&lines);
    g_autoptr(json_t) progress = course_to_json(&reader.course), curves = transcript_curves(transcript, -1),
                      shown = transcript_lines(transcript, -1);
    g_assert(json_int_or(progress, "step", 0) >= 0 && json_number_value(json_at(progress, "rate")) >= 0);
    JSON_EACH (curve, json_at(curves, "curves"))
        check_curve(curve);
    JSON_EACH (line, json_at(shown, "lines"))
        assert_printable(json_string_value(line));
}
