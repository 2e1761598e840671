#include "agent/escapes.h"

#include <string.h>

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
