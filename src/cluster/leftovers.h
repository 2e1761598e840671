/* What a cluster has made in the cloud by itself, and OpenTofu knows nothing of. Pure. */
#pragma once

#include "base/json.h"

/* From the cluster's PersistentVolumes and Services, three lists of texts:
 * `disks` outlive the cluster, `lost` volumes go with their nodes, and `balancers` keep its network from being deleted.
 */
json_t *leftovers_of(const json_t *volumes, const json_t *services);
