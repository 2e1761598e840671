#include "base/lines.h"

static void deliver(LineReader *reader, char end) {
    reader->on_line(reader->data, reader->pending->str, reader->pending->len, end);
    g_string_truncate(reader->pending, 0);
}

static size_t span_to_line_end(const LineReader *reader, const char *bytes, size_t length) {
    if (!reader->split_at_return) {
        const char *end = memchr(bytes, '\n', length);
        return end ? (size_t)(end - bytes) : length;
    }
    size_t span = 0;
    while (span < length && bytes[span] != '\n' && bytes[span] != '\r')
        span++;
    return span;
}

void lines_feed(LineReader *reader, const char *bytes, size_t length) {
    if (!reader->pending)
        reader->pending = g_string_new(NULL);
    for (size_t at = 0; at < length;) {
        /* Only the byte after a \r tells a progress bar from a Windows line end. */
        if (reader->after_return && bytes[at] != '\n' && bytes[at] != '\r')
            deliver(reader, '\r');
        reader->after_return = false;

        size_t room = reader->limit - reader->pending->len;
        size_t span = span_to_line_end(reader, bytes + at, MIN(length - at, room + 1));
        g_string_append_len(reader->pending, bytes + at, (gssize)MIN(span, room));
        at += MIN(span, room);
        if (span > room)
            deliver(reader, 0);
        else if (at < length && bytes[at++] == '\n')
            deliver(reader, '\n');
        else
            reader->after_return = reader->split_at_return && bytes[at - 1] == '\r';
    }
}

void lines_finish(LineReader *reader) {
    if (reader->pending && reader->pending->len)
        deliver(reader, 0);
    lines_clear(reader);
}

void lines_clear(LineReader *reader) {
    if (reader->pending)
        g_string_free(g_steal_pointer(&reader->pending), true);
    reader->after_return = false;
}
