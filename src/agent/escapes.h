/* What progress bars send to steer a terminal. Pure. */
#pragma once

#include <stddef.h>

/* Copies `line` without colours, cursor movements and backspaces. `plain` needs room for all of it, and gets no NUL.
 * Returns the new length. */
size_t escapes_strip(const char *line, size_t length, char *plain);
