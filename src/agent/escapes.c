#include "agent/escapes.h"

#include <string.h>

#define HAS(part) (memmem(line, length, part, strlen(part)) != NULL)
#define CURSOR_UP "\033[A"

bool escapes_steer(const char *line, size_t length) {
    return HAS("\b") || (HAS("\033") && (HAS(CURSOR_UP) || HAS("\033[2K") || HAS("\033[?25")));
}

bool escapes_mark_frame(const char *line, size_t length) {
    /* tqdm goes up after an inner bar, and Rich before its first. A message above the bars begins as Rich's frames do.
     */
    size_t up = strlen(CURSOR_UP);
    return (length >= up && memcmp(line + length - up, CURSOR_UP, up) == 0) || (HAS("\033[1A") && HAS("━"));
}

size_t escapes_strip(const char *line, size_t length, char *plain) {
    if (!memchr(line, '\033', length) && !memchr(line, '\b', length)) {
        memcpy(plain, line, length);
        return length;
    }
    size_t kept = 0;
    for (size_t at = 0; at < length; at++) {
        if (line[at] == '\033' && at + 1 < length && line[at + 1] == '[') {
            /* ECMA-48: parameters, up to a final byte from '@' on. */
            for (at += 2; at < length && line[at] >= ' ' && line[at] < '@'; at++)
                continue;
        } else if (line[at] != '\b') {
            plain[kept++] = line[at];
        }
    }
    return kept;
}
