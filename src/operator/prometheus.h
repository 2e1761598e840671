/* Prometheus's text format. Pure. */
#pragma once

#include <glib.h>

enum { HISTOGRAM_BUCKETS = 12 };

typedef struct {
    guint64 counts[HISTOGRAM_BUCKETS], count;
    double sum;
} Histogram;

void histogram_observe(Histogram *histogram, double seconds);
void prometheus_declare(GString *text, const char *name, const char *type, const char *help);
void prometheus_histogram(GString *text, const char *name, const char *help, const Histogram *histogram);
