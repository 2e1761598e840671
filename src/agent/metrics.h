/* Progress from one line of a worker's output. Pure, and it never allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_METRICS = 16, LONGEST_METRIC_NAME = 64, LONGEST_METRIC_TEXT = 32, LONGEST_PROGRESS_LINE = 8192 };

typedef struct {
    char name[LONGEST_METRIC_NAME + 1]; /* ASCII letters, digits and _./@- */
    char text[LONGEST_METRIC_TEXT + 1]; /* a number as it was printed; it may be NaN or infinite */
} Metric;

/* A count that the line does not give is -1. */
typedef struct {
    int64_t step, total;
    bool guessed;          /* it is not the documented `step=12` or {"step": 12}, so it is only fit to be shown */
    bool per_epoch;        /* step and total are those of one epoch; course.h counts them over the whole run */
    int64_t epoch, epochs; /* the epochs that lie before this one, and all of them, from a bar or its heading */
    int count;
    Metric values[MOST_METRICS];
} Metrics;

/* Reads `key=value` pairs, JSON objects, Python dictionaries, XGBoost's rounds, and tqdm, Rich and Keras bars.
 * `line` is any `length` bytes and needs no NUL. False if it is no progress, and then `metrics` means nothing. */
bool metrics_parse(const char *line, size_t length, Metrics *metrics);

/* NULL if there is none of that name. */
const Metric *metrics_find(const Metrics *metrics, const char *name);
/* Replaces the one of its name, or adds it. False if there is no room. */
bool metrics_put(Metrics *metrics, const Metric *metric);
