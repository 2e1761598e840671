/* Jobs as rows for show_table, with the columns that the CRD gives kubectl. Pure. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef struct {
    bool wide, with_namespace;
    bool local; /* with each run's state folder */
} TableShape;

/* As a Table's columnDefinitions, with each one's jsonPath. Borrowed. */
const json_t *job_table_columns(void);
json_t *job_table_heading(const TableShape *shape, const json_t *columns);
/* From a row of the API server's Table, which has these columns. */
json_t *job_table_row(const TableShape *shape, const json_t *columns, const json_t *row);
/* From the whole object, for job_table_columns. */
json_t *job_table_row_of(const TableShape *shape, const json_t *job, Millis now);
