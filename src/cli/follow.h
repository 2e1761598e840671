/* Stays with a job until it gets somewhere. */
#pragma once

#include "cli/cluster.h"
#include "cli/printer.h"

typedef struct {
    Phase until;        /* or until it has ended */
    Millis timeout;     /* 0 for none */
    bool narrate;       /* show the live view or, with no terminal, say each new status message */
    Printer *logs;      /* print its output, if set */
    int last;           /* as in OutputQuery */
    const char *format; /* print the object at each change, as for show_as */
} FollowPlan;

/* Returns the job as it then is. */
json_t *follow_job(const Cluster *cluster, const json_t *job, const FollowPlan *plan, GError **error);
/* Says how the job ended. True if it is in the phase that was wanted. */
bool follow_conclude(const json_t *job, Phase wanted);
