/* Runtimes: the built-in ones, each a folder of runtimes/ with an MLRuntime and its scripts, and a platform team's.
 * `custom` maps names to the specs of MLRuntimes, hides built-in ones of the same name, and may be NULL. */
#pragma once

#include "base/json.h"
#include "spec/problems.h"

#define RUNTIME_KIND "MLRuntime"

/* "Neural Network" means "neural-network". */
char *runtime_name_of(const char *model_type);
/* Its spec, or NULL. Borrowed. */
json_t *runtime_find(const char *name, const json_t *custom);
/* Gives a job's `spec` the defaults of the runtime that its modelType names, after checking it against that. */
void runtime_apply(json_t *spec, const json_t *custom, Problems *problems);
