/* The live view of a job, as text for a Screen. Pure. */
#pragma once

#include "base/clock.h"
#include "cli/trend.h"

char *view_of(const json_t *status, const Trend *trend, Millis now, bool colour);
/* The text, after a bar if `total` is known. */
char *view_bar(double done, double total, const char *text);
