/* What OpenTofu's state and plans say about a cluster. Pure; every reader accepts NULL for no state. */
#pragma once

#include "cluster/file.h"

/* The attributes of the first resource of that type, from `tofu state pull`. */
const json_t *state_resource(const json_t *state, const char *type);
/* The module's output. */
json_t *state_output(const json_t *state, const char *name);
/* The addresses of what exists in the cloud. */
json_t *state_addresses(const json_t *state);
/* False only if nothing was ever applied. After a removal a state is empty, but has a history. */
bool state_has_history(const json_t *state);

/* Refuses the state of another cluster. Otherwise ties the variables to its account and, unless the file names a
 * version, to its Kubernetes version. */
bool state_adopt(const json_t *state, ClusterFile *file, GError **error);
/* Whether a plan found the cluster in the cloud, though not in its state. */
bool state_misses_cluster(const json_t *plan, const Cloud *cloud);
