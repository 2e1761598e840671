/* Which files of a folder are a job's code. */
#pragma once

#include "base/error.h"

/* Relative paths, sorted: what git would not ignore, without .git, .env files and mlt's own state. Needs git. */
GStrv code_files(const char *folder, GError **error);
