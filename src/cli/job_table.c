#include "cli/job_table.h"

#include "base/embedded.h"
#include "base/text.h"
#include "cli/show.h"
#include "gang/record.h"

const json_t *job_table_columns(void) {
    static json_t *columns;
    if (columns)
        return columns;
    g_autoptr(json_t) definition = embedded_document("deploy/crd.yaml");
    columns = json_pack("[{s:s, s:s}]", "name", "Name", "jsonPath", ".metadata.name");
    json_array_extend(columns,
                      json_at(json_array_get(json_at(definition, "spec.versions"), 0), "additionalPrinterColumns"));
    return columns;
}

static bool is_shown(const TableShape *shape, const json_t *column) {
    return shape->wide || !json_int_or(column, "priority", 0);
}

json_t *job_table_heading(const TableShape *shape, const json_t *columns) {
    json_t *heading = json_pack("[s*]", shape->with_namespace ? "NAMESPACE" : NULL);
    JSON_EACH (column, (json_t *)columns) {
        g_autofree char *name = g_ascii_strup(json_text_or(column, "name", ""), -1);
        if (is_shown(shape, column))
            json_array_append_new(heading, json_string(name));
    }
    if (shape->local)
        json_array_append_new(heading, json_string("FOLDER"));
    return heading;
}

static json_t *cell_of(const json_t *column, json_t *value) {
    if (json_is_string(value))
        return json_incref(value);
    if (json_is_number(value))
        return json_format("%.15g", json_number_value(value));
    return json_string(text_equal(json_text_at(column, "name"), "Phase") ? PHASE_NAMES[PHASE_QUEUED] : "-");
}

json_t *job_table_row(const TableShape *shape, const json_t *columns, const json_t *row) {
    json_t *cells =
        json_pack("[s*]", shape->with_namespace ? json_text_or(row, "object.metadata.namespace", "") : NULL);
    JSON_EACH (column, (json_t *)columns)
        if (is_shown(shape, column))
            json_array_append_new(cells, cell_of(column, json_array_get(json_at(row, "cells"), column_index)));
    if (shape->local)
        json_array_append_new(cells, json_string(json_text_or(row, "object.status.stateFolder", "")));
    return cells;
}

json_t *job_table_row_of(const TableShape *shape, const json_t *job, Millis now) {
    g_autoptr(json_t) row = json_pack("{s:O, s:[]}", "object", job, "cells");
    JSON_EACH (column, (json_t *)job_table_columns()) {
        json_t *value = json_at(job, json_text_at(column, "jsonPath") + 1);
        g_autofree char *age =
            text_equal(json_text_at(column, "type"), "date") ? show_age(json_string_value(value), now) : NULL;
        json_array_append_new(json_at(row, "cells"), age ? json_string(age) : value ? json_incref(value) : json_null());
    }
    return job_table_row(shape, job_table_columns(), row);
}
