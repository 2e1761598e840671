/* Runs every MLTraining of a cluster. */
#pragma once

#include "kube/config.h"

typedef struct {
    KubeFlags kube;
    const char *identity; /* its pod's name */
    const char *agent_image;
    const char *address;       /* at which agents reach it; NULL looks up its Service */
    json_t *runtime_overrides; /* see job_spec_resolve */
} OperatorOptions;

/* Returns true after SIGTERM, and false if it cannot go on or another replica has taken over. */
bool operator_run(const OperatorOptions *options, GError **error);
