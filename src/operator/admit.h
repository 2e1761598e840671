/* Which jobs may have pods now, so that no two hold a part each of what one needs. Pure. docs/sharing.md has the rules.
 */
#pragma once

#include "operator/demand.h"

/* What keeps a job's pods from their machines. */
typedef enum { BLOCK_NONE, BLOCK_ROOM, BLOCK_QUOTA, BLOCK_FOR_GOOD } Block;

/* From the API server's refusal of one of `pods` pods. */
Block block_of_refusal(const char *message, int pods);

typedef enum {
    TURN_UNDECIDED,
    TURN_GO,
    TURN_NO_GROWTH, /* it runs, and an earlier job needs what it would grow into */
    TURN_IN_LINE,   /* this and the two below: no pods */
    TURN_RESTING,   /* it held some machines for too long */
    TURN_TOO_LARGE, /* its pods would only preempt others, even without their priority class */
} Turn;

/* What admit decides, and remembers for the next time. */
typedef struct {
    Turn turn;
    int place;      /* in line; the job that it waits for has place 1 */
    bool for_quota; /* that line is for a ResourceQuota */
    bool called;    /* its turn has come, and the others wait to see how it fares */
    bool humble;    /* it is too large for the cluster, so its pods go without their priority class, and preempt none */
    Block last_block;
    int placed, releases;
    int rivals; /* that were running when it began to rest */
    Millis gained_at, rests_until;
} Standing;

typedef struct Contender {
    const char *namespace;
    const Demand *demand;
    int64_t priority, arrival;
    int64_t default_priority; /* of a pod that names no class */
    Millis created_at;
    Millis scaled_up_at; /* an autoscaler said that it adds a machine for this job */
    int least, placed;
    Block block;
    bool has_run, preempted;
    bool pinned; /* its checkpoints are in its pods alone */
    void *owner;

    Standing standing;
    const struct Contender *behind; /* set with TURN_IN_LINE */
} Contender;

/* Sorts the contenders and updates their standing. Returns when to call it again if nothing else happens. */
Millis admit(Contender *contenders, size_t count, Millis patience, Millis now);
