/* The little that the operator keeps of a pod, and what its status means. Pure. */
#pragma once

#include "base/clock.h"
#include "gang/failure.h"

typedef struct {
    char *uid, *name, *namespace, *job_uid, *digest;
    char *machine; /* the Kubernetes node; NULL until it is scheduled */
    int node, generation;
    Millis created_at;
    bool avoids_a_machine;
    bool terminating, unschedulable;
    bool agent_started, agent_done;
    bool over; /* Succeeded or Failed */

    char *waiting; /* why its agent is not running */
    Failure *pull_failure;
    bool pull_is_hopeless;
    Failure *failure;
    char *failure_id; /* tells this failure from the pod's earlier ones */
} PodView;

/* NULL for a pod that no MLTraining controls. */
PodView *pod_view_read(const json_t *pod);
void pod_view_free(PodView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodView, pod_view_free)
