/* One job's gang, as a pure state machine: reports, events and the time go in, and orders come out.
 *
 * Agents have seats, which last. Those that train are the nodes, numbered by rank; the others are spares. */
#pragma once

#include "gang/record.h"
#include "spec/job.h"

typedef struct Gang Gang;

typedef struct {
    int nodes, keep;
    Recovery recovery;
    Millis deadline;
    bool suspend;
    const char *checkpoint_store; /* the root for this job's name; NULL if it has none */
    bool owns_store;              /* nothing but earlier runs of this job wrote there, so theirs may be pruned too */
    bool all_listen;              /* each node needs every other's address, and not only the first one's */
    int least_nodes;              /* fewer than `nodes` make it elastic; 0 means all */
} GangPolicy;

GangPolicy gang_policy_of(const JobSpec *spec, const char *checkpoint_store);

/* `status` is the last one that was saved, or NULL. */
Gang *gang_new(const char *job_uid, const GangPolicy *policy, const json_t *status, Millis now);
void gang_free(Gang *gang);
void gang_set_policy(Gang *gang, const GangPolicy *policy);

void gang_on_report(Gang *gang, int seat, json_t *report);
void gang_on_disconnect(Gang *gang, int seat, Millis now);
/* The node's agent is gone for good, and another may take its place. */
void gang_on_removed(Gang *gang, int seat);
/* Something that no agent can report, such as the end of its container. Its `node` is a seat. */
void gang_on_failure(Gang *gang, const Failure *failure, Millis now);
/* The pod of the seat's agent is being deleted, which the agent may hear of much later. True if that is news. */
bool gang_on_leaving(Gang *gang, int seat);
/* Kubernetes has given up on the machine of a silent agent. */
void gang_on_machine_down(Gang *gang, int seat);

/* Whether nothing is on its way to the seat, so that an elastic job need not wait for it. True if that is news. */
bool gang_set_absent(Gang *gang, int seat, bool absent);

/* Draws the conclusions. Returns when to call it again if nothing else happens. */
Millis gang_advance(Gang *gang, Millis now);

const Record *gang_record(const Gang *gang);
/* Goes up with every change to the record. No order goes out until the newest revision is reported saved. */
int64_t gang_revision(const Gang *gang);
void gang_on_saved(Gang *gang, int64_t revision);
bool gang_is_saved(const Gang *gang);

/* False while there is nothing to say to that seat. The order is valid until the gang changes. */
bool gang_order(const Gang *gang, int seat, Order *order);
/* The rank of the seat's node, or NO_NODE for a spare. */
int gang_node_at(const Gang *gang, int seat);
bool gang_is_spare(const Gang *gang, int seat);
/* How long the node has been without a connected agent; 0 if it has one. */
Millis gang_silence(const Gang *gang, int seat, Millis now);
/* Its agent is taken for dead, and its pod should be replaced elsewhere. */
bool gang_is_lost(const Gang *gang, int seat);
/* Nothing is left for the agents to do. */
bool gang_is_dismissed(const Gang *gang);

/* The record, and the phase, message, nodes, progress and checkpoint to show. */
json_t *gang_status(const Gang *gang, Millis now);
