#pragma once

#include <glib.h>

/* One line on standard error, starting "mlt: ", with control characters removed. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
