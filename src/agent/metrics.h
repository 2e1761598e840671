/* Progress from a worker's standard output. Pure. */
#pragma once

#include "base/json.h"

/* Reads a line of `key=value` pairs or a JSON object that has a step or an epoch, as {step, total, metrics}.
 * Metrics stay text, as the script printed them. NULL for any other line. */
json_t *metrics_parse(const char *line, size_t length);

/* `progress` with a newer line's values over it. */
json_t *metrics_merge(const json_t *progress, const json_t *line);
