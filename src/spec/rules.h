/* The checks that the CRD's schema cannot make: on its open fields, and across fields. */
#pragma once

#include "base/json.h"
#include "spec/problems.h"

/* Where a job is about to run, which decides the places that it may name. */
typedef enum {
    TARGET_ANY,
    TARGET_LOCAL,
    TARGET_SUBMIT, /* a cluster, through the CLI, which uploads local code and data */
    TARGET_CLUSTER,
} Target;

/* `spec` has passed the schema and has its runtime's defaults. */
void rules_check(const json_t *spec, Target target, Problems *problems);
void rules_check_pod_template(const json_t *template, Problems *problems);
