/* $(name) in commands and variables. `values` maps each known name to its text, or to null if it has none now. */
#pragma once

#include "base/json.h"

/* NULL if the text refers to a name that has no value. */
char *expand_text(const char *text, const json_t *values);
/* Leaves out an argument that has no value, and the option that it belonged to. */
GStrv expand_command(const json_t *command, const json_t *values);

/* The names that the text refers to, known or not. */
GStrv expand_references(const char *text);
