/* What progress bars send to steer a terminal. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the line moves the cursor, hides it or erases. */
bool escapes_steer(const char *line, size_t length);
/* Whether it is one line of several bars that are drawn again and again, although no \r ends it. */
bool escapes_mark_frame(const char *line, size_t length);

/* Copies `line` without colours, cursor movements and backspaces. `plain` needs room for all of it, and gets no NUL.
 * Returns the new length. */
size_t escapes_strip(const char *line, size_t length, char *plain);
