/* The built-in runtimes: each is a folder of runtimes/ with a runtime.yaml and its scripts. */
#pragma once

#include "base/json.h"

GStrv runtime_names(void);
/* "Neural Network" means "neural-network". */
char *runtime_name_of(const char *model_type);
/* Its runtime.yaml, or NULL. Borrowed. */
const json_t *runtime_find(const char *name);
