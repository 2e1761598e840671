/* Stays with a job on a cluster until it gets somewhere. */
#pragma once

#include "cli/cluster.h"
#include "cli/log_filter.h"

typedef struct {
    Phase until;           /* or until it has ended */
    Millis timeout;        /* 0 for none */
    bool narrate;          /* say each new status message */
    const LogFilter *logs; /* print its pods' output, if set */
} FollowPlan;

/* Returns the job as it then is. */
json_t *follow_job(const Cluster *cluster, const json_t *job, const FollowPlan *plan, GError **error);
/* Says how the job ended. True if it is in the phase that was wanted. */
bool follow_conclude(const json_t *job, Phase wanted);
