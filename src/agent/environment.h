/* A worker's command and variables. Pure. */
#pragma once

#include "spec/job.h"

typedef struct {
    const JobSpec *spec;
    const char *job_uid;
    int node;
    const char *const *inherited; /* the agent's own variables */
    const json_t *defaults;       /* variables that hold unless they are inherited or in the spec */
    const json_t *folders;        /* dataDir, inputs.NAME, checkpointDir, outputDir and runtimeDir */
    const char *resume_from;
    int attempt;
    const char *master_host;
    int master_port;
    const json_t *addresses; /* as in an Order */
    bool per_node;           /* the command starts the node's ranks itself */
    int gpus;                /* of this node */
    const json_t *devices;   /* the variables that confine it to them */
} Setting;

/* NO_RANK gives the setup command's. */
GStrv environment_for(const Setting *setting, int local_rank);
GStrv command_for(const Setting *setting, int local_rank);

/* What must change for a process that was started with `old` to have `new`: name to value, or to null.
 * NULL if that includes a variable which a library may have read at import. */
json_t *environment_changes(const JobSpec *spec, const char *const *old, const char *const *new);
