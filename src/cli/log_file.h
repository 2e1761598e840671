/* Lines from a log in a file. */
#pragma once

#include "base/files.h"
#include "base/lines.h"

enum { LONGEST_LOG_LINE = 2 * 1024 * 1024 };

/* Where the last `*lines` lines of the file start. Takes the lines that it found off `*lines`. */
int64_t log_file_find_last(int fd, int *lines);
/* Feeds the file from `*offset` to its present end, and moves `*offset` there. */
bool log_file_feed(int fd, int64_t *offset, LineReader *reader);
