#include "cli/log_file.h"

#include <unistd.h>

int64_t log_file_find_last(int fd, int *lines) {
    char chunk[65536];
    int64_t size = lseek(fd, 0, SEEK_END);
    /* The last byte is skipped, because the line end there starts no line. */
    for (int64_t end = size - 1; end > 0; end -= (int64_t)sizeof chunk) {
        int64_t start = MAX(end - (int64_t)sizeof chunk, 0);
        ssize_t length = pread(fd, chunk, (size_t)(end - start), start);
        for (const char *found; length > 0 && (found = memrchr(chunk, '\n', (size_t)length)); length = found - chunk)
            if (--*lines == 0)
                return start + (found - chunk) + 1;
    }
    *lines -= size > 0;
    return 0;
}

static bool feed(void *reader, const char *bytes, size_t length) {
    lines_feed(reader, bytes, length);
    return true;
}

bool log_file_feed(int fd, int64_t *offset, LineReader *reader) {
    int64_t start = *offset;
    *offset = MAX(lseek(fd, 0, SEEK_END), start);
    return fd_read_range(fd, start, *offset - start, feed, reader);
}
