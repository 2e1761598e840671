/* What the fuzz targets share. Each is one fuzz_NAME.c that defines `fuzz`, with its first inputs in seeds/NAME/. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* The text is NUL-terminated, and may hold more NULs. */
void fuzz(const char *text, size_t length);

/* A refusal has an error, and nothing else has. */
void assert_either(bool accepted, const GError *error);
/* Fit for one line of a terminal. */
void assert_printable(const char *text);
/* Written as YAML, it reads back the same, to mlt and to kubectl. */
void assert_survives_yaml(const json_t *object);
/* A file in memory with these bytes, which lasts until the next call. */
const char *fuzz_file(const char *text, size_t length);

/* A target's own version of a function that mlt's code calls. CMakeLists.txt finds these and has the linker swap them.
 */
#define REPLACES(function) __asm__("__wrap_" #function)
