/* One node group: its checks, its defaults and the module's variable for it. Pure. */
#pragma once

#include "cluster/machine.h"

#define SYSTEM_GROUP "system"

/* The group with everything filled in. `given` has passed the schema. */
json_t *group_resolve(const Review *review, const char *region, const json_t *given);
json_t *group_variable(const Cloud *cloud, const json_t *catalog, const json_t *group);
