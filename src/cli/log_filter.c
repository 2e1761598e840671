#include "cli/log_filter.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

void log_filter_print(void *data, const char *line, size_t length, char end) {
    const LogFilter *filter = data;
    char label[32];
    g_snprintf(label, sizeof label, "[rank %d] ", filter->rank);
    if (filter->rank >= 0 && !g_str_has_prefix(line, label))
        return;
    fwrite(line, 1, length, stdout);
    if (putchar(end ? end : '\n') == EOF)
        _exit(0);
}
