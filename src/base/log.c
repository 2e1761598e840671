#include "base/log.h"

#include <stdio.h>

#include "base/text.h"

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text, 4000);
    fflush(stdout);
    fprintf(stderr, "mlt: %s\n", printable);
}
