/* A machine's NVIDIA GPUs as nvidia-smi lists them, and a node's share of them. Pure. */
#pragma once

#include "base/json.h"

#define GPU_QUERY                                                                                                      \
    "nvidia-smi", "--query-gpu=index,uuid,utilization.gpu,memory.used,memory.total", "--format=csv,noheader,nounits"

/* One line of the query's output as {index, uuid, utilization, memoryMiB, totalMiB}, without the numbers that the
 * driver does not know. NULL for any other line. */
json_t *gpu_parse(const char *line);

/* The names of the GPUs that a program sees under this CUDA_VISIBLE_DEVICES, which may be NULL. */
json_t *gpus_visible(const json_t *gpus, const char *visible);
/* An equal part of `names` for each node, and no more than `wanted` if that is not 0. */
json_t *gpus_share(const json_t *names, int wanted, int node, int nodes);
/* The numbers of the named GPUs. */
json_t *gpus_usage(const json_t *gpus, const json_t *names);
/* The most MiB that any GPU of one usage holds beyond the other. */
int64_t gpus_growth(const json_t *before, const json_t *now);
