/* The table of commands as text: help, and the man page. */
#pragma once

#include "cli/command.h"

char *help_overview(void);
char *help_of(const Command *command);
char *help_man_page(void);
