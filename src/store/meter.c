#include "store/meter.h"

#include <glib.h>

char *meter_describe(const Meter *meter, Millis elapsed) {
    int64_t done = meter->done_bytes, total = meter->total_bytes;
    if (done <= 0)
        return NULL;
    double bytes_per_milli = (double)done / (double)(elapsed + 1);
    g_autofree char *so_far = g_format_size((guint64)done), *rate = g_format_size((guint64)(bytes_per_milli * 1000));
    if (done > total)
        return g_strdup_printf("%s at %s/s", so_far, rate);
    g_autofree char *all = g_format_size((guint64)total),
                    *left = duration_format((Millis)((double)(total - done) / bytes_per_milli));
    return g_strdup_printf("%s of %s at %s/s, %s left", so_far, all, rate, left);
}
