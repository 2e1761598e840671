/* The little that the operator keeps of the cluster's other objects. Pure. */
#pragma once

#include "base/json.h"

json_t *digest_store(const json_t *config_map);    /* {uri, account} */
json_t *digest_class(const json_t *storage_class); /* {default, waitsForPod, provisioner} */
json_t *digest_claim(const json_t *claim);         /* {class, volume, bound, leaving, exclusive} */
json_t *digest_volume(const json_t *volume);       /* {terms}, if it is on one machine's own disks */
json_t *digest_machine(const json_t *node);        /* {labels, taints, allocatable, ready, cordoned, createdAt} */
json_t *digest_policy(const json_t *policy);       /* {selector}, if it limits egress */
json_t *digest_priority(const json_t *class);      /* {value, default} */
json_t *digest_runtime(const json_t *runtime);     /* {spec} */
json_t *digest_scale_up(const json_t *event);      /* {pod, at} */
json_t *digest_nothing(const json_t *object);      /* only its name is of interest */

/* The first digest of a group whose `default` is true. */
const char *digests_default(const json_t *group);
