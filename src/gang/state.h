/* The inside of a Gang, shared by the files that each hold one of its policies. */
#pragma once

#include "gang/gang.h"
#include "gang/judge.h"

typedef struct {
    int seat;
    json_t *json; /* backs `report`; NULL until an agent has reported */
    Report report;
    bool connected;
    bool removed; /* the attempt's agent is known to be gone */
    bool lost, machine_down;
    bool absent;   /* no agent is on its way to this seat */
    bool prepared; /* its agent has been ready to train */
    Millis silent_since;
    int64_t failure_order; /* among the nodes that have reported a failure */
    json_t *tasks[TASK_COUNT];
} Node;

/* A checkpoint in the making: every node copies its files, then every node keeps the manifest. */
typedef struct {
    char *id;
    Verdict verdict;
    json_t *versions; /* for each node, unit to version */
    json_t *manifest; /* NULL during the first step */
} Round;

struct Gang {
    char *uid;
    GangPolicy policy;
    Record record;
    int64_t revision, saved_revision;
    Node *nodes;    /* those that train, by rank, and then the spares */
    int *positions; /* in `nodes`, by seat */
    Millis enough_since, committed_at;
    Millis now, wake_at;

    int64_t failures_seen;
    Failure *outside_failure;
    Millis suspicious_since;

    Judge *judge;
    Round round;
    Millis next_round_at;
    char *round_problem;
    char *uploading, *unsendable; /* the id of the upload under way, and the key of one that cannot be made */
    bool saving, sending;         /* a checkpoint is being made, or may yet be; one is being made safe */
    bool settled;                 /* no worker runs, and nothing that can be saved is unsaved */
    bool dismissed;
    json_t *progress;
};

#define EACH_NODE(node, gang) for (Node *node = (gang)->nodes; node < (gang)->nodes + (gang)->record.size; node++)

#define EACH_SEAT(node, gang) for (Node *node = (gang)->nodes; node < (gang)->nodes + (gang)->record.capacity; node++)

/* roster.c */
Node *node_at_seat(const Gang *gang, int seat);
bool node_is_spare(const Gang *gang, const Node *node);
/* Arranges the nodes as the record says, with at least the seats that the policy wants. */
void roster_arrange(Gang *gang);
int roster_count_ready_spares(const Gang *gang);
/* Whether the live attempt should give way to one of another size. */
bool roster_is_outdated(const Gang *gang);
/* Picks the next attempt's nodes. False while there are too few, or more may be about to join. */
bool roster_choose(Gang *gang);
/* Gives up the seats that are no longer wanted. */
void roster_trim(Gang *gang);

/* history.c */
void history_begin(Gang *gang);
void history_note_progress(Gang *gang, const json_t *progress);
void history_end(Gang *gang);
void history_explain(Gang *gang);
/* Adds `history`, and `goodput` to the progress. */
void history_show(const Gang *gang, json_t *status);

/* state.c */
int node_index(const Gang *gang, const Node *node);
bool node_is_member(const Gang *gang, const Node *node);
/* Connected, and reporting on the current attempt. */
bool node_is_current(const Gang *gang, const Node *node);
char *node_address(const Node *node, int port);
char *node_url(const Node *node);
json_t *peer_urls(const Gang *gang);
json_t *newest_checkpoint(const Gang *gang);
bool attempt_is_live(const Gang *gang);
void record_changed(Gang *gang);
void gang_notice(Gang *gang, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether that time has come; if not, the gang wakes then. */
bool is_due(Gang *gang, Millis time);
/* Puts a task, which it takes over, in the node's next order, and returns how far the node is with it. */
const Result *assign(Node *node, TaskKind kind, const char *key, json_t *task);

/* liveness.c */
void watch_liveness(Gang *gang);

/* blame.c */
void watch_attempt(Gang *gang);
void stop_attempt(Gang *gang, Action action);
void end_job(Gang *gang, Phase phase);
void accept_failure(Gang *gang, const Failure *failure, Action action);

/* commit.c */
void advance_commits(Gang *gang);
void abandon_round(Gang *gang);

/* upload.c */
void advance_uploads(Gang *gang);

/* start.c */
void advance_start(Gang *gang);
void watch_first_step(Gang *gang);
