/* What agents and their gang say to each other.
 *
 * Each message holds its sender's whole state, so a lost or repeated one does no harm:
 *   agent: {hello: {protocol, token}} to an operator, then {report: ...} whenever something changes
 *   host:  {welcome: ...}, then {order: ...} whenever that changes */
#pragma once

#include "base/clock.h"
#include "gang/failure.h"

enum { PROTOCOL_VERSION = 1, OPERATOR_PORT = 7443, LARGEST_MESSAGE = 32 * 1024 * 1024 };

#define SILENCE_LIMIT SECONDS(7)

typedef enum {
    STAGE_PREPARING, /* staging data and running setup */
    STAGE_IDLE,      /* no process of any attempt is left */
    STAGE_RUNNING,
    STAGE_FINISHED, /* every worker exited 0 unasked */
} Stage;

/* Jobs that the gang gives an agent. Each has a `key`, and runs for as long as orders carry that key. */
typedef enum {
    TASK_DISCOVER, /* find an earlier job's checkpoints */
    TASK_RESTORE,
    TASK_SNAPSHOT,
    TASK_COMMIT, /* keep a manifest */
    TASK_UPLOAD,
    TASK_MIRROR,
    TASK_PUBLISH,
    TASK_TIDY,
    TASK_DELIVER, /* upload the output folder */
    TASK_PROBE,   /* try to reach a silent agent */
    TASK_COUNT,
} TaskKind;

extern const char *const TASK_NAMES[];

typedef enum {
    OUTCOME_PENDING,
    OUTCOME_DONE,
    OUTCOME_FAILED,
    OUTCOME_STALE, /* what it was asked about has changed */
} Outcome;

/* The strings and JSON values of a Result, a Report and an Order are borrowed. */
typedef struct {
    const char *key;
    Outcome outcome;
    const char *message; /* why it failed, or why it is being tried again */
    json_t *value;
} Result;

typedef struct {
    const char *agent; /* new with each agent process */
    int64_t sequence;
    bool routine; /* only progress or activity changed */
    Stage stage;
    int attempt; /* the newest that it has run or been told to stop; it will never run that one again */
    const char *host;
    int peer_port, master_port;
    const char *activity;
    bool leaving;    /* its pod is being removed */
    bool clean_exit; /* every process of the attempt ended as it meant to */
    bool hung;
    json_t *failure, *progress, *outputs;
    int64_t first_step; /* of the attempt; -1 if it has printed none */
    const char *base;   /* the checkpoint that `saves` are relative to, or "" */
    json_t *saves;      /* see tracker_facts */
    json_t *drafts;     /* the set of units that have a temporary file open for writing */
    bool has_part;      /* some of the base's files are this node's */
    /* The newest marks that it has seen one step, and two steps, after. */
    int64_t stepped_once, stepped_twice;
    Result results[TASK_COUNT];
} Report;

typedef enum {
    ACTION_KILL, /* no worker may run; also the order to wait */
    ACTION_RUN,
    ACTION_TERMINATE, /* SIGTERM, and the grace period to save */
    ACTION_DUMP,      /* record stacks, then kill */
    ACTION_EXIT,
} Action;

extern const char *const ACTION_NAMES[];

typedef struct {
    Action action;
    bool unfinished; /* with ACTION_EXIT: the job will go on, so the pod must not pass for Succeeded */
    int attempt;
    const char *master_host;
    int master_port;
    json_t *addresses;     /* each node's HOST:PORT, for a framework in which all nodes listen */
    int64_t mark;          /* steps count as later than a save only if they come after the mark that it caused */
    const char *committed; /* the newest checkpoint */
    json_t *tasks[TASK_COUNT];
} Order;

json_t *report_to_json(const Report *report);
void report_from_json(Report *report, const json_t *json);
json_t *order_to_json(const Order *order);
void order_from_json(Order *order, const json_t *json);
