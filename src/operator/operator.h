/* Runs every MLTraining of a cluster. */
#pragma once

#include "base/clock.h"
#include "kube/config.h"

typedef struct {
    KubeFlags kube;
    const char *identity; /* its pod's name */
    const char *agent_image;
    const char *address;           /* at which agents reach it; NULL looks up its Service */
    json_t *runtime_overrides;     /* an image and a podTemplate for the built-in runtimes */
    const char *const *namespaces; /* NULL for all */
    Millis gang_patience;          /* how long a job may hold some of its machines and gain none */
    Millis certificate_lifetime;
} OperatorOptions;

/* Returns true after SIGTERM, or when it has lost the lead; it must then not be run again in this process. */
bool operator_run(const OperatorOptions *options, bool *deposed, GError **error);
