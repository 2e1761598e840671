/* Jobs as text for people. Pure; what a job printed never reaches the terminal with its control characters. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* Such as "step 120/400, loss 0.31"; NULL if there is no progress. */
char *show_progress(const json_t *status);
/* The last failure's output, indented, with a heading; "" if there is none. */
char *show_failure_output(const json_t *status);
char *show_job(const json_t *job, Millis now);
char *show_age(const char *timestamp, Millis now);

/* `rows` is an array of arrays of strings, the first being the heading. */
char *show_table(const json_t *rows);
/* For -o; NULL is the table or the text. */
bool show_check_format(const char *format, GError **error);
char *show_as(const char *format, const json_t *value);
