/* Shell completion. The scripts only ask the program, so they never go out of date. */
#pragma once

#include <stdbool.h>

#define COMPLETE_WORD "__complete"

/* Prints "WORD<tab>description" for each way to finish the last of a command line's arguments.
 * False if the shell should offer files instead. */
bool completion_print(const char *const *arguments);
