/* The first process of a training container, or one node of `mlt run`. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *work; /* for its folders */
    const char *keep; /* for those that should outlive the pod, if that is another place */
    int stream_fd;    /* a socket to `mlt run`; -1 in a pod, where it connects to the operator */
} AgentOptions;

/* Returns when the gang has dismissed it and all its processes have ended. `terminated`: its pod was told to end. */
bool agent_run(const AgentOptions *options, bool *terminated, GError **error);

/* Copies the launcher, the program and its libraries to `folder`, for a pod's main container to run. */
bool agent_install(const char *folder, GError **error);
