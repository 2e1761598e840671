#include "cli/trend.h"

#include <math.h>

static void choose_metric(Trend *trend, json_t *metrics) {
    const char *name;
    json_t *value;
    json_object_foreach (metrics, name, value)
        if (!*trend->name && strcasestr(name, "loss"))
            g_strlcpy(trend->name, name, sizeof trend->name);
}

static void halve(Trend *trend) {
    for (size_t cell = 0; cell < TREND_CELLS; cell++)
        trend->sums[cell] = cell < TREND_CELLS / 2 ? trend->sums[2 * cell] + trend->sums[2 * cell + 1] : 0;
    trend->stride *= 2;
}

void trend_note(Trend *trend, const json_t *progress) {
    choose_metric(trend, json_at(progress, "metrics"));
    const char *text = json_string_value(json_object_get(json_at(progress, "metrics"), trend->name));
    char *end = NULL;
    double value = text ? g_ascii_strtod(text, &end) : 0;
    int64_t step = json_int_or(progress, "step", -1);
    bool is_old = trend->samples && step == trend->last_step && !islessgreater(value, trend->last);
    if (end == text || is_old)
        return;
    if (!trend->samples) {
        trend->stride = 1;
        trend->first = value;
    }
    if (trend->samples == trend->stride * TREND_CELLS)
        halve(trend);
    trend->sums[trend->samples++ / trend->stride] += value;
    trend->last = value;
    trend->last_step = step;
}

char *trend_sparkline(const Trend *trend) {
    static const char *const LEVELS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (trend->samples < 2)
        return NULL;
    double means[TREND_CELLS], low = INFINITY, high = -INFINITY;
    int cells = 0;
    for (int64_t left = trend->samples; left > 0; left -= trend->stride, cells++) {
        means[cells] = trend->sums[cells] / (double)MIN(left, trend->stride);
        low = isfinite(means[cells]) ? fmin(low, means[cells]) : low;
        high = isfinite(means[cells]) ? fmax(high, means[cells]) : high;
    }
    GString *line = g_string_new(NULL);
    for (int cell = 0; cell < cells; cell++) {
        /* On a linear scale a loss would be one tall cell and then a flat line. */
        double share = low > 0 ? log(means[cell] / low) / log(high / low) : (means[cell] - low) / (high - low);
        size_t level = isfinite(share) ? (size_t)lround(share * (double)(G_N_ELEMENTS(LEVELS) - 1)) : 0;
        g_string_append(line, isfinite(means[cell]) ? LEVELS[level] : "!");
    }
    return g_string_free(line, false);
}
