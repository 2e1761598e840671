/* The small parsers: lines, JSON, durations, timestamps, quantities, places and $(name). */
#include "fuzz.h"

#include <math.h>

#include "base/clock.h"
#include "base/lines.h"
#include "spec/expand.h"
#include "spec/place.h"
#include "spec/quantity.h"

enum { LONGEST_LINE = 16 };

static void keep_line(void *lines, const char *line, size_t length, char end) {
    g_assert(length <= LONGEST_LINE && !line[length]);
    g_string_append_c(g_string_append_len(lines, line, (gssize)length), end);
}

static GString *split(const char *text, size_t length, size_t piece) {
    GString *lines = g_string_new(NULL);
    LineReader reader = {keep_line, lines, LONGEST_LINE, true};
    for (size_t at = 0; at < length; at += piece)
        lines_feed(&reader, text + at, MIN(piece, length - at));
    lines_finish(&reader);
    return lines;
}

static void check_json(const char *text, size_t length) {
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) ours = json_parse(text, length, &error), strict = json_loadb(text, length, 0, NULL);
    assert_either(ours != NULL, error);
    g_assert(!strict || ours);
}

static void check_times(const char *text) {
    Millis duration = duration_parse(text), time = timestamp_parse(text);
    g_autofree char *duration_text = duration >= 0 ? duration_format(duration) : NULL;
    g_autofree char *time_text = time > 0 ? timestamp_format(time) : NULL;
    g_assert(duration >= -1 && (!duration_text || *duration_text));
    g_assert(!time_text || timestamp_parse(time_text) == time - time % 1000);
}

static void check_expansion(const char *text) {
    g_autoptr(json_t) values = json_pack("{s:s, s:n}", "known", "$(known)", "unset");
    g_autofree char *expanded = expand_text(text, values);
    g_auto(GStrv) names = expand_references(text);
    g_assert(expanded || g_strv_contains((const char *const *)names, "unset"));
    g_assert(strchr(text, '$') || text_equal(expanded, text));
}

void fuzz(const char *text, size_t length) {
    g_autoptr(GString) at_once = split(text, length, length), bytewise = split(text, length, 1);
    g_assert(g_string_equal(at_once, bytewise));
    g_autofree char *printable = text_printable(text, 40);
    assert_printable(printable);
    check_json(text, length);
    check_times(text);
    check_expansion(text);
    g_assert(!isnan(quantity_parse(text)));
    g_auto(Place) place = {0};
    g_autoptr(GError) error = NULL;
    bool is_place = place_parse(text, &place, &error);
    assert_either(is_place, error);
}
