#include <glib/gstdio.h>
#include <math.h>

#include "check.h"
#include "cli/log_file.h"
#include "cli/screen.h"
#include "cli/show.h"
#include "cli/view.h"

static const char STATUS[] =
    "{phase: Running, message: Training., restarts: 1, checkpoint: {step: 40, time: '1970-01-01T00:09:50Z'},"
    " progress: {step: 50, total: 200, metrics: {loss: \"0.5\\e[2J\"}, rate: 0.25, secondsLeft: 600, goodput: 0.999,"
    "  gpus: [{utilization: 90, memoryMiB: 1024, totalMiB: 4096}, {utilization: 70, memoryMiB: 512, totalMiB: 4096}]},"
    " history: [{attempt: 0, nodes: 2, startedAt: 60000, keptUntil: 90000, endedAt: 120000, cause: \"it\\nfell\"},"
    "  {attempt: 1, nodes: 1, startedAt: 180000}]}";

static void note(Trend *trend, int step, double loss) {
    g_autoptr(json_t) progress =
        json_pack("{s:i, s:{s:s, s:o}}", "step", step, "metrics", "lr", "1", "train/Loss", json_format("%g", loss));
    trend_note(trend, progress);
}

TEST(the_view_says_all_that_the_status_has) {
    g_autoptr(json_t) status = value_of(STATUS);
    assert_text(view_of(status, &(Trend){.samples = 0}, MINUTES(10), false),
                "\n● Running, 10m left  Training.\n"
                "█████░░░░░░░░░░░░░░░  25%  step 50/200, loss 0.5\n"
                "speed       4.0 s/step, 99% goodput\n"
                "GPUs        2, 80% busy, 1.5 of 8 GiB in use\n"
                "checkpoint  step 40, 10s ago\n"
                "restarts    1\n"
                "            8m ago, it fell");
    assert_text(view_of(NULL, &(Trend){.samples = 0}, 0, true), "\n\033[1;33m● Queued\033[m  " NOT_SEEN_YET);
}

TEST(status_lists_the_attempts) {
    g_autoptr(json_t) job = json_pack("{s:o}", "status", value_of(STATUS));
    g_autofree char *text = show_job(job, MINUTES(10));
    assert_contains(text, "Time left:    10m\nSpeed:        4.0 s/step, 99% goodput\nGPUs:         2, 80% busy");
    assert_contains(text, "ATTEMPT   NODES   AGE   RAN   LOST   ENDED BECAUSE\n"
                          "0         2       9m    1m    30s    it fell\n"
                          "1         1       7m    7m    -      -\n");
}

TEST(a_sparkline_is_logarithmic_and_marks_what_is_no_number) {
    Trend trend = {.samples = 0};
    note(&trend, 0, 128);
    note(&trend, 0, 128);
    assert_null(trend_sparkline(&trend));
    for (int step = 1; step <= 7; step++)
        note(&trend, step, step == 4 ? NAN : (float)(128 >> step));
    assert_text(trend_sparkline(&trend), "█▇▆▅!▃▂▁");
}

TEST(a_sparkline_keeps_the_whole_run) {
    Trend trend = {.samples = 0};
    for (int step = 0; step < TREND_CELLS * 256; step++)
        note(&trend, step, step < TREND_CELLS * 64 ? 0 : -1);
    assert_text(trend_sparkline(&trend), "██████████▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁");
}

TEST(text_is_measured_in_columns) {
    assert_text(screen_fit("\033[1mabcdef\033[m\n漢字漢\nhidden", 5, 2), "\033[1mabcde\033[m\n漢字");
    g_autoptr(json_t) rows = value_of("[[漢字, a], [é, b]]");
    assert_text(show_table(rows), "漢字   a\né      b\n");
}

TEST(the_last_lines_of_a_file_are_found_across_reads) {
    g_autofree char *path = NULL, *wide = g_strnfill(65535, 'x'), *text = g_strconcat("a\n", wide, "\n\nb\n", NULL);
    g_auto(Fd) fd = g_file_open_tmp(NULL, &path, NULL);
    g_unlink(path);
    assert_true(fd_write_all(fd, text, strlen(text)));
    static const int EXPECTED[][3] = {{1, 65539, 0}, {2, 65538, 0}, {3, 2, 0}, {4, 0, 0}, {6, 0, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(EXPECTED); i++) {
        int lines = EXPECTED[i][0];
        assert_int_equal(log_file_find_last(fd, &lines), EXPECTED[i][1]);
        assert_int_equal(lines, EXPECTED[i][2]);
    }
}

RUN(CASE(the_view_says_all_that_the_status_has), CASE(status_lists_the_attempts),
    CASE(a_sparkline_is_logarithmic_and_marks_what_is_no_number), CASE(a_sparkline_keeps_the_whole_run),
    CASE(text_is_measured_in_columns), CASE(the_last_lines_of_a_file_are_found_across_reads))
