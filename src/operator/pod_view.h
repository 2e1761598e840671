/* The little that the operator keeps of a pod, and what its status means. Pure. */
#pragma once

#include "base/clock.h"
#include "gang/failure.h"
#include "operator/admit.h"

#define REASON_PREEMPTED "Preempted"

/* What the operator has asked of the API server, which the pod itself may not show yet. */
typedef struct {
    Millis at; /* 0 if it has not asked */
    bool at_once;
} Deletion;

typedef struct {
    char *uid, *name, *namespace, *job_uid, *digest, *claims;
    char *machine; /* the Kubernetes node; NULL until it is scheduled */
    int node, generation;
    Millis created_at;
    bool avoids_a_machine, humble;
    bool terminating, unschedulable;
    Block block;
    bool lacks_volume;  /* the scheduler has found none for its claim */
    bool needs_user;    /* it may not run as root, and its image would */
    bool held_by_kueue; /* it is done for, and only Kueue's finalizer keeps it */
    bool agent_started, agent_done;
    bool over; /* Succeeded or Failed */

    char *waiting; /* why its agent is not running */
    Failure *pull_failure;
    bool pull_is_hopeless;
    Failure *failure;
    char *failure_id; /* tells this failure from the pod's earlier ones */

    Deletion deletion;
} PodView;

/* NULL for a pod that no MLTraining controls. */
PodView *pod_view_read(const json_t *pod);
void pod_view_free(PodView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodView, pod_view_free)
