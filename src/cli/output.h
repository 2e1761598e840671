/* What a job has printed, line by line. The lines are as the job wrote them, control characters and all.
 * For a local run, `cluster` needs only its loop, and only to follow. */
#pragma once

#include "cli/cluster.h"

typedef struct {
    LineFn on_line;
    void *data;
    int last;    /* only so many lines from the end of each pod's log, or of the whole; 0 for all */
    bool stored; /* from the store's copy, which has the pods that are gone too; implied once none is left */
    bool one_attempt;
    int attempt; /* implies `stored` */
} OutputQuery;

/* All that there is now. Blocks, and runs the cluster's loop meanwhile. ERROR_NOT_FOUND if there is nothing. */
bool output_read(Cluster *cluster, const json_t *job, const OutputQuery *query, GError **error);

/* What the present pods or the local run hold, and then each line as it comes, across restarts and new pods. */
typedef struct OutputFeed OutputFeed;

/* Takes on_line, data and last from the query. `on_change`, if set, gets `data` after each batch of lines and when
 * the answers below may have changed. Neither callback may free the feed. */
OutputFeed *output_feed_start(const Cluster *cluster, const json_t *job, const OutputQuery *query, Callback on_change);
void output_feed_free(OutputFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFeed, output_feed_free)

/* Whether every log has been read to its end. With `all_ran`, a pod that is not yet seen to have started counts. */
bool output_feed_is_drained(const OutputFeed *feed, bool all_ran);
/* A refusal that trying again will not cure, or NULL. */
const GError *output_feed_error(const OutputFeed *feed);
