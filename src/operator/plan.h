/* What should happen to a job's pods. Pure. */
#pragma once

#include "operator/pod_view.h"

/* By then Kubernetes has noticed a dead machine itself, or the machine is back. */
#define AVOID_FOR MINUTES(2)

typedef enum {
    WANT_PODS,    /* one for each node */
    WANT_NO_MORE, /* keep those there are: the job is winding down */
    WANT_ENDED,   /* keep only those that have ended, for their logs */
    WANT_NONE,
} Want;

typedef struct {
    const char *pod_uid; /* whose agent has or last had the seat; NULL if none */
    bool attached, lost;
    bool unwanted;      /* it is to have no pod */
    bool held_back;     /* it gets no new pod now */
    const char *claims; /* that a pod which is not placed yet must have, as pod_claims_text gives them */
} SeatView;

typedef struct {
    Want want;
    Millis wanted_since;
    const char *digest; /* pods made from another spec go; NULL keeps all */
    bool has_run;
    int nodes;
    const SeatView *seats;
    const GPtrArray *pods;
    Millis now;
    bool elastic, queued_by_kueue;
    bool humble; /* see Standing */
} PlanInput;

typedef enum {
    STEP_CREATE,
    STEP_DELETE,
    STEP_DELETE_NOW, /* with no grace period */
    STEP_AVOID,      /* the pod's machine is dead */
    STEP_VACATE,     /* the seat's agent is gone for good */
    STEP_FAIL,       /* with the pod's pull_failure */
    STEP_GIVE_USER,  /* later pods need one */
} StepKind;

typedef struct {
    StepKind kind;
    int node;
    const PodView *pod; /* NULL for STEP_CREATE and STEP_VACATE */
} Step;

typedef struct {
    GArray *steps;
    const PodView *blocker; /* the pod that best explains why the job cannot start */
    bool has_active_pods, lacks_volume, deletes;
    Millis again_at;
} Plan;

Plan plan_pods(const PlanInput *input);
void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
