/* Who has a cluster's GPUs. */
#pragma once

#include "kube/client.h"

/* Of all resources named like nvidia.com/gpu. */
int gpus_in(const json_t *resources);
/* From all nodes and pods: {nodes: [{name, total, used, usable}], users: [{namespace, name, job, used, waiting}]},
 * where a user is a job or another pod. */
json_t *gpus_survey(Kube *kube, GError **error);
/* Such as "3 of 16 free, at most 2 on one node". */
char *gpus_describe_free(const json_t *tally);
