/* A job's spec, checked and with its defaults applied. The CLI, the operator and the agent all work from this. */
#pragma once

#include "base/clock.h"
#include "spec/rules.h"

#define HANG_TIMEOUT_AUTO (-1)

typedef enum { FRAMEWORK_PYTORCH, FRAMEWORK_JAX, FRAMEWORK_TENSORFLOW, FRAMEWORK_XGBOOST } Framework;

typedef struct {
    int max_restarts;
    Millis hang_timeout; /* 0 for none */
    Millis grace_period, hold_on_failure;
    bool warm_start;
} Recovery;

typedef struct {
    /* The manifest's fields, with every word of command, setup and env a string, and:
     *   runtime              the runtime's name
     *   runtimePodTemplate   its pod template
     *   arguments            each hyperparameter as a command-line argument
     *   hyperparametersJson  all of them as JSON text */
    json_t *json;
    const char *runtime;
    Framework framework;
    int nodes, least_nodes, processes_per_node, gpus;
    bool launch_per_node;
    int keep;
    Recovery recovery;
    bool suspend;
    Millis deadline;     /* 0 for none */
    Millis time_to_live; /* or NEVER */
} JobSpec;

/* Checks an MLTraining object. NULL if that adds to `problems`. `runtimes` is runtime.h's `custom`. */
JobSpec *job_spec_resolve(const json_t *object, const json_t *runtimes, Target target, Problems *problems);
/* From another JobSpec's `json`, which it shares. */
JobSpec *job_spec_from_json(json_t *json);
void job_spec_free(JobSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobSpec, job_spec_free)

/* Whether a command, or the text of a shell script, runs a known launcher such as torchrun. */
bool command_starts_ranks(const json_t *command);
bool shell_starts_ranks(const char *script);

/* Every string in the spec that names a place. The array shares them, so they can be rewritten in place. */
json_t *job_spec_places(const JobSpec *spec);
