#include "operator/prometheus.h"

static const double BOUNDS[HISTOGRAM_BUCKETS] = {0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900, 3600, 21600};

void histogram_observe(Histogram *histogram, double seconds) {
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        histogram->counts[i] += seconds <= BOUNDS[i];
    histogram->count++;
    histogram->sum += MAX(seconds, 0);
}

void prometheus_declare(GString *text, const char *name, const char *type, const char *help) {
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void prometheus_histogram(GString *text, const char *name, const char *help, const Histogram *histogram) {
    prometheus_declare(text, name, "histogram", help);
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        g_string_append_printf(text, "%s_bucket{le=\"%g\"} %" G_GUINT64_FORMAT "\n", name, BOUNDS[i],
                               histogram->counts[i]);
    g_string_append_printf(
        text, "%s_bucket{le=\"+Inf\"} %" G_GUINT64_FORMAT "\n%s_count %" G_GUINT64_FORMAT "\n%s_sum %.3f\n", name,
        histogram->count, name, histogram->count, name, histogram->sum);
}
