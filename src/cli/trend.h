/* A job's loss from its start until now, in bounded memory, as a sparkline. Pure. */
#pragma once

#include "base/json.h"

enum { TREND_CELLS = 40 };

typedef struct {
    char name[64];            /* of the metric; empty until one is seen */
    double sums[TREND_CELLS]; /* each of `stride` samples, but for the last */
    int64_t samples, stride, last_step;
    double first, last;
} Trend;

/* Follows the first metric with "loss" in its name. */
void trend_note(Trend *trend, const json_t *progress);
/* NULL until there are two samples. A cell that holds no finite number is a "!". */
char *trend_sparkline(const Trend *trend);
