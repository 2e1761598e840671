/* Which machine and which GPUs a node group means. Pure. */
#pragma once

#include "base/json.h"
#include "cluster/cloud.h"
#include "spec/problems.h"

/* What is being checked, and where the findings go. Notes are things to know that refuse nothing. */
typedef struct {
    const Cloud *cloud;
    const json_t *catalog;
    const char *const *path;
    Problems *problems, *notes;
} Review;

/* Adds to `list` at the field below the review's path. */
#define REPORT(review, list, field, ...)                                                                               \
    ({                                                                                                                 \
        g_auto(GStrv) reported = field_path((review)->path, field);                                                    \
        problem_add((review)->list, (const char *const *)reported, __VA_ARGS__);                                       \
        false;                                                                                                         \
    })

/* Completes the group's instanceType, gpu and gpuCount. An unlisted GPU machine that it does not describe gets
 * `unknownGpus` in their place. False if there is a problem. */
bool machine_resolve(const Review *review, json_t *group);
/* The first listed machine with the group's GPUs and with EFA, or NULL. */
const char *machine_with_efa(const json_t *catalog, const json_t *group);
