/* Splits a byte stream into lines, in linear time and bounded memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `end` is '\n', '\r', or 0 for a line cut at the limit or by the end of the stream. The line is NUL-terminated. */
typedef void (*LineFn)(void *data, const char *line, size_t length, char end);

typedef struct {
    LineFn on_line;
    void *data;
    size_t limit;
    bool split_at_return; /* a lone \r ends a line too, as progress bars use it */
    GString *pending;
    bool after_return;
} LineReader;

void lines_feed(LineReader *reader, const char *bytes, size_t length);
/* Delivers an unfinished last line and frees the buffer. */
void lines_finish(LineReader *reader);
/* Drops an unfinished last line and frees the buffer. */
void lines_clear(LineReader *reader);
