/* Puts a job's lines, or the job itself, on standard output. */
#pragma once

#include "base/json.h"

typedef struct {
    char prefix[32]; /* only the lines that start so */
    bool raw;        /* with their control sequences */
} Printer;

/* Gives standard output a large buffer, which is the caller's to flush. Before anything is printed. */
void print_in_blocks(void);

/* A LineFn. Ends the process quietly when the reader has gone, as in `mlt logs | head`. */
void printer_print(void *printer, const char *line, size_t length, char end);
/* One line, without its control sequences. False if the reader has gone. */
bool print_plain_line(const char *line, size_t length);

/* As show_as does, and after a separator if it `follows` another YAML document.
 * Like kubectl, it first takes out managedFields. */
void print_object(const char *format, json_t *object, bool follows);
