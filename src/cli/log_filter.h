/* Which of a job's lines to print. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int rank; /* -1 for all */
} LogFilter;

/* A LineFn. Ends the process quietly when the reader has gone, as in `mlt logs | head`. */
void log_filter_print(void *filter, const char *line, size_t length, char end);
