/* What a gang must not forget. It is saved, in a job's status, before any order that depends on it goes out. */
#pragma once

#include "gang/protocol.h"

enum { RECORD_FORMAT = 1 };

typedef enum {
    PHASE_QUEUED, /* only shown: to the gang such a job is starting */
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_RESTARTING,
    PHASE_SUSPENDED,
    PHASE_SUCCEEDED,
    PHASE_FAILED,
} Phase;

extern const char *const PHASE_NAMES[];
bool phase_is_final(Phase phase);

typedef struct {
    Phase phase;
    Action action; /* what the workers should be doing */
    int attempt;   /* -1 before the first */
    int restarts;
    int failures;    /* the job's own, since it last made progress */
    int size;        /* how many nodes train */
    int capacity;    /* how many seats there are for agents; those without a node are spares */
    json_t *seats;   /* each node's seat; NULL if they are the first ones */
    json_t *members; /* the attempt's agents */
    char *master_host;
    int master_port;
    json_t *addresses; /* see Order */
    Failure *last_failure;
    Millis started_at, attempt_started_at, stopped_at, ended_at;
    Millis ran;      /* in the attempts that have ended */
    json_t *history; /* see history.c */
    Millis kept;     /* of training, before the last attempt */
    Millis rested;   /* while suspended */

    json_t *checkpoints; /* see ledger.h */
    bool discovered;
    int64_t sequence;
    char *lineage;             /* the job whose first checkpoint these descend from */
    char *resumed_from;        /* by this attempt */
    int failed_starts;         /* from that checkpoint, in a row */
    int64_t resumed_step;      /* its step */
    int64_t first_step;        /* the first that the script prints when it starts from nothing */
    int64_t protected_through; /* no checkpoint up to this sequence number is pruned */
    bool ignores_checkpoints, commits_explicitly;
    char *notice; /* what the user should know about the checkpoints */
} Record;

/* From a job's status, or from NULL for a new job. */
void record_load(Record *record, const json_t *status);
/* As fields of a status. */
json_t *record_to_json(const Record *record);
void record_clear(Record *record);
