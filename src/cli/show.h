/* Jobs as text for people. Pure; what a job printed never reaches the terminal with its control characters. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

#define NOT_SEEN_YET "The operator has not seen this job yet."

enum { MOST_COLUMNS = 16 };

/* Such as "step 120/400, loss 0.31"; NULL if there is no progress. */
char *show_progress(const json_t *status);
/* These four are NULL too where the status has nothing to say. */
char *show_time_left(const json_t *status);
char *show_speed(const json_t *status);
char *show_gpus(const json_t *status);
char *show_checkpoint(const json_t *status, Millis now);
/* The last failure's output, indented, with a heading; "" if there is none. */
char *show_failure_output(const json_t *status);
char *show_job(const json_t *job, Millis now);
char *show_age(const char *timestamp, Millis now);

/* `rows` is an array of arrays of strings, the first being the heading. */
char *show_table(const json_t *rows);

typedef struct {
    int widths[MOST_COLUMNS];
    bool roomy; /* leaves space for later rows */
} Columns;

/* More rows of a table whose columns so far are these, which it widens as needed. */
char *show_rows(const json_t *rows, Columns *columns);

/* For -o; NULL is the table or the text. */
bool show_check_format(const char *format, GError **error);
char *show_as(const char *format, const json_t *value);
