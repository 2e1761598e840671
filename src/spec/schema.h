/* The part of OpenAPI that the CRD and the runtimes use. */
#pragma once

#include "base/json.h"
#include "spec/problems.h"

#define API_VERSION "mlt.dev/v1alpha1"
#define JOB_KIND "MLTraining"

/* The schema of a whole MLTraining, from deploy/crd.yaml. Borrowed. */
const json_t *schema_of_job(void);
/* The schema of an object's member, or NULL. */
const json_t *schema_of_member(const json_t *schema, const char *key);

void schema_check(const json_t *schema, const json_t *value, const char *const *path, Problems *problems);
