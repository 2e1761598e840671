#include "check.h"

#include <math.h>

#include "ui/board.h"
#include "ui/curve.h"
#include "ui/guard.h"
#include "ui/transcript.h"

static double column(const json_t *point, size_t index) {
    return json_number_value(json_array_get(point, index));
}

TEST(a_short_curve_is_exact_in_any_order) {
    g_autoptr(Curve) curve = curve_new();
    const double values[][2] = {{3, 1}, {1, 4}, {3, 2}, {9, NAN}, {2, 1e308}, {2, 1e308}, {7, -INFINITY}};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        curve_add(curve, values[i][0], values[i][1]);
    g_autoptr(json_t) shown = curve_to_json(curve);
    assert_json(shown,
                "{points: [[1.0, 4.0, 4.0, 4.0], [2.0, 1e308, 1e308, 1e308], [3.0, 1.5, 1.0, 2.0]], brokenAt: 7.0}");
}

TEST(a_long_curve_keeps_its_shape_and_its_spike) {
    enum { STEPS = 100000, SPIKE = 54321 };
    g_autoptr(Curve) curve = curve_new();
    for (int step = 0; step < STEPS; step++)
        curve_add(curve, step, step == SPIKE ? -1 : 2.0 * step);
    g_autoptr(json_t) shown = curve_to_json(curve);
    assert_in_range(json_array_size(json_at(shown, "points")), CURVE_MOST_POINTS / 2, CURVE_MOST_POINTS);
    int spikes = 0;
    JSON_EACH (point, json_at(shown, "points")) {
        bool spike = column(point, 2) == -1;
        spikes += spike;
        assert_true(spike ? fabs(column(point, 0) - SPIKE) < 256
                          : fabs(column(point, 1) - 2 * column(point, 0)) < 1e-3);
    }
    assert_int_equal(spikes, 1);
}

static void add_lines(Transcript *transcript, const char *const *lines) {
    for (; *lines; lines++)
        transcript_add(transcript, *lines, strlen(*lines));
}

static void assert_curves(const char *const *lines, const char *expected) {
    g_autoptr(Transcript) transcript = transcript_new();
    add_lines(transcript, lines);
    g_autoptr(json_t) reply = transcript_curves(transcript, -1);
    assert_json(json_at(reply, "curves"), expected);
}

TEST(ranks_are_averaged_and_only_workers_count) {
    assert_curves(WORDS("[rank 0] step=1 loss=1", "[rank 1] step=1 loss=3", "[setup] step=2 loss=9", "step=3 loss=9",
                        "[rank 1] epoch=0 accuracy=0.5"),
                  "[{name: loss, axis: step, points: [[1.0, 2.0, 1.0, 3.0]]},"
                  " {name: accuracy, axis: step, points: [[1.0, 0.5, 0.5, 0.5]]}]");
}

TEST(a_script_without_steps_is_drawn_by_epoch) {
    assert_curves(
        WORDS("[rank 0] {'loss': 2.0, 'epoch': 0.25}", "[rank 0] epoch=-1 loss=1", "[rank 0] epoch=nan loss=1"),
        "[{name: loss, axis: epoch, points: [[0.25, 2.0, 2.0, 2.0]]}]");
}

TEST(steps_within_epochs_count_over_the_whole_run) {
    assert_curves(WORDS("[rank 0] Epoch 2:  50%|#####     | 5/10 [00:01<00:01, 4.0it/s, loss=0.5]"),
                  "[{name: loss, axis: step, points: [[25.0, 0.5, 0.5, 0.5]]}]");
}

TEST(a_transcript_is_bounded_and_sends_nothing_twice) {
    g_autoptr(Transcript) transcript = transcript_new();
    for (int i = 0; i < TRANSCRIPT_LINES + 5; i++) {
        g_autofree char *line = g_strdup_printf("[rank 0] step=%d name%d=1", i, i);
        add_lines(transcript, WORDS(line));
    }
    g_autoptr(json_t) curves = transcript_curves(transcript, -1), lines = transcript_lines(transcript, -1);
    assert_int_equal(json_array_size(json_at(curves, "curves")), TRANSCRIPT_CURVES);
    assert_int_equal(json_array_size(json_at(lines, "lines")), TRANSCRIPT_LINES);
    assert_json(json_array_get(json_at(lines, "lines"), 0), "'[rank 0] step=5 name5=1'");
    g_autoptr(json_t) same_curves = transcript_curves(transcript, json_int_or(curves, "version", -1)),
                      same_lines = transcript_lines(transcript, json_int_or(lines, "version", -1));
    assert_false(json_at(same_curves, "curves") || json_at(same_lines, "lines"));
}

TEST(the_stored_lines_stay_until_a_pod_has_some) {
    g_autoptr(Transcript) transcript = transcript_new();
    add_lines(transcript, WORDS("one", "two"));
    transcript_turn_page(transcript);
    g_autoptr(json_t) before = transcript_lines(transcript, -1);
    add_lines(transcript, WORDS("two", "\033[31mthree"));
    g_autoptr(json_t) after = transcript_lines(transcript, -1);
    assert_json(json_at(before, "lines"), "[one, two]");
    assert_json(json_at(after, "lines"), "[two, three]");
}

static int64_t assert_changes(const Board *board, int64_t since, bool whole, const char *const *ids) {
    g_autoptr(json_t) changes = board_changes(board, since);
    assert_int_equal(json_true_at(changes, "whole"), whole);
    assert_int_equal(json_array_size(json_at(changes, "jobs")), g_strv_length((GStrv)ids));
    for (; *ids; ids++)
        assert_non_null(json_find(json_at(changes, "jobs"), "id", *ids));
    return json_int_or(changes, "version", -1);
}

TEST(a_board_tells_only_what_changed) {
    g_autoptr(Board) board = board_new("scope");
    g_autoptr(json_t) job = value_of("{metadata: {uid: job}}"),
                      runs = value_of("[{metadata: {uid: a}}, {metadata: {uid: b}}]"),
                      later = value_of("[{metadata: {uid: a}}, {metadata: {uid: b}, status: {phase: Failed}}]");
    board_put(board, job);
    board_set_local_runs(board, runs);
    int64_t version = assert_changes(board, -1, true, WORDS("job", "a", "b"));
    board_set_local_runs(board, later);
    version = assert_changes(board, version, false, WORDS("b"));
    board_set_local_runs(board, NULL);
    version = assert_changes(board, version, true, WORDS("job"));
    board_remove(board, "job");
    assert_changes(board, version, true, WORDS(NULL));
}

TEST(only_the_own_page_with_the_token_gets_in) {
    assert_true(guard_trusts_source("127.0.0.1:8080", NULL));
    assert_true(guard_trusts_source("localhost:9000", "http://localhost:9000"));
    for (const char *const *host = WORDS("", "localhost.example", "127.0.0.1.example:80", "localhost\n"); *host; host++)
        assert_false(guard_trusts_source(*host, NULL));
    for (const char *const *origin = WORDS("null", "http://localhost:9001", "http://example"); *origin; origin++)
        assert_false(guard_trusts_source("localhost:9000", *origin));
    assert_true(guard_accepts_token("Bearer abc", "abc"));
    for (const char *const *header = WORDS("", "abc", "Bearer ab", "Bearer abd", "Bearer abcd"); *header; header++)
        assert_false(guard_accepts_token(*header, "abc"));
    assert_false(guard_trusts_source(NULL, NULL) || guard_accepts_token(NULL, "abc"));
}

RUN(CASE(a_short_curve_is_exact_in_any_order), CASE(a_long_curve_keeps_its_shape_and_its_spike),
    CASE(ranks_are_averaged_and_only_workers_count), CASE(a_script_without_steps_is_drawn_by_epoch),
    CASE(steps_within_epochs_count_over_the_whole_run), CASE(a_transcript_is_bounded_and_sends_nothing_twice),
    CASE(the_stored_lines_stay_until_a_pod_has_some), CASE(a_board_tells_only_what_changed),
    CASE(only_the_own_page_with_the_token_gets_in))
