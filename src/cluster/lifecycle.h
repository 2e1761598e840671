/* `mlt cluster plan`, `up` and `down`. Each tells its story on standard output, and returns its result for -o. */
#pragma once

#include "cluster/file.h"

typedef struct {
    const char *state_folder; /* NULL for the usual one */
    const char *kubeconfig;
    const char *versions, *timeout; /* for setup_install */
    /* NULL to go ahead unasked. */
    bool (*confirm)(const char *question, GError **error);
} LifecycleOptions;

json_t *lifecycle_plan(ClusterFile *file, const LifecycleOptions *options, GError **error);
json_t *lifecycle_up(ClusterFile *file, const LifecycleOptions *options, GError **error);
json_t *lifecycle_down(ClusterFile *file, const LifecycleOptions *options, GError **error);
