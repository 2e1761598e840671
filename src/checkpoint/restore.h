/* Brings a checkpoint to this node, from its cache, the other agents or the store. */
#pragma once

#include "checkpoint/cache.h"

typedef struct {
    const char *id;
    const json_t *peers; /* each node's URL */
    const char *peer_key;
    const char *store; /* the root that holds it, or NULL */
    StoreAccess access;
} CheckpointSources;

/* Makes the workers' folder hold exactly this checkpoint, or nothing but logs for a NULL id.
 * Returns the new base (see tracker_base), with the path to resume from under "resume".
 * The error is ERROR_TRANSIENT if a source that may have the missing piece cannot be reached now. */
json_t *restore_checkpoint(Cache *cache, const CheckpointSources *sources, const json_t *base, GError **error);

/* Copies another node's files into the cache, so that the checkpoint outlives that node. */
bool restore_mirror(Cache *cache, const CheckpointSources *sources, int node, GError **error);
