/* A job's whole status, from its gang's and from what only the operator knows. Pure. */
#pragma once

#include "gang/record.h"

typedef struct {
    const char *obstacle; /* why the job has no pods or no agents, if that is known */
    bool queued;          /* it waits for the cluster, rather than making headway */
    bool requeued;        /* and without pods, or for pods that were preempted */
    bool durable;
    int64_t generation;
    const json_t *previous;
    Millis now;
} StatusFacts;

/* Completes `status`, which has at least a phase and a message. */
void status_complete(json_t *status, const StatusFacts *facts);
/* The status of a job that cannot even be tried. */
json_t *status_of_refusal(const char *problem);

/* Whether the change is one that someone may be waiting for, rather than progress. */
bool status_is_news(const json_t *previous, const json_t *next);
