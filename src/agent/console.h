/* The agent's standard output, and the copy of it that is kept for the store. */
#pragma once

#include "net/loop.h"

typedef struct Console Console;

/* `on_drained` is called when all that was printed has been written. */
Console *console_new(Loop *loop, Callback on_drained, void *data);
void console_free(Console *console);

/* Prints "[LABEL] LINE". Never blocks. */
void console_print(Console *console, const char *label, const char *line, size_t length);
/* So much is waiting that whoever prints should pause. */
bool console_is_full(const Console *console);
bool console_is_drained(const Console *console);

/* Ends the current copy, if anything is in it, by renaming it to its final name, and starts one for `path`.
 * The copy is dropped while `path`'s folder holds too much that has not been taken away. */
void console_copy_to(Console *console, const char *path);
