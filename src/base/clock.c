#include "base/clock.h"

#include <glib.h>
#include <inttypes.h>

static const struct {
    const char *suffix;
    Millis length;
} UNITS[] = {{"ms", 1}, {"s", SECONDS(1)}, {"m", MINUTES(1)}, {"h", MINUTES(60)}, {"d", MINUTES(60 * 24)}};

Millis clock_now(void) {
    static gsize known;
    static gint64 offset;
    if (g_once_init_enter(&known)) {
        offset = g_get_real_time() - g_get_monotonic_time();
        g_once_init_leave(&known, 1);
    }
    return (g_get_monotonic_time() + offset) / 1000;
}

char *timestamp_format(Millis wall) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(wall / 1000);
    return g_date_time_format_iso8601(time);
}

Millis timestamp_parse(const char *text) {
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    return time ? SECONDS(g_date_time_to_unix(time)) + g_date_time_get_microsecond(time) / 1000 : 0;
}

Millis duration_parse(const char *text) {
    double total = 0;
    do {
        char *rest = NULL;
        double count = g_ascii_strtod(text, &rest);
        size_t unit = 0;
        while (unit < G_N_ELEMENTS(UNITS) && !g_str_has_prefix(rest, UNITS[unit].suffix))
            unit++;
        if (!g_ascii_isdigit(*text) || unit == G_N_ELEMENTS(UNITS))
            return -1;
        total += count * (double)UNITS[unit].length;
        text = rest + strlen(UNITS[unit].suffix);
    } while (*text);
    return total < 1e15 ? (Millis)total : -1;
}

char *duration_format(Millis duration) {
    duration = MAX(duration, 0);
    size_t unit = G_N_ELEMENTS(UNITS) - 1;
    while (unit > 1 && duration < UNITS[unit].length)
        unit--;
    Millis whole = duration / UNITS[unit].length;
    Millis rest = duration % UNITS[unit].length / UNITS[unit - 1].length;
    if (unit == 1 || rest == 0)
        return g_strdup_printf("%" PRId64 "%s", whole, UNITS[unit].suffix);
    return g_strdup_printf("%" PRId64 "%s%" PRId64 "%s", whole, UNITS[unit].suffix, rest, UNITS[unit - 1].suffix);
}

Millis backoff_delay(int tries, Millis first, Millis longest) {
    Millis delay = MIN(first << MIN(tries, 20), longest);
    return delay - (Millis)(g_random_double() * (double)delay / 2);
}
