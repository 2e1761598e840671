/* What a cluster can grow to, and the quota that this takes. Pure. */
#pragma once

#include "cluster/file.h"

/* {gpus: {MODEL: COUNT}, quotas: [{name, unit, needed}], uncounted: [GROUP]} */
json_t *capacity_of(const ClusterFile *file);
char *capacity_describe(const ClusterFile *file, const json_t *capacity);
