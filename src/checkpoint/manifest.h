/* A checkpoint's manifest; docs/checkpoints.md gives the format. Pure. */
#pragma once

#include "base/json.h"

enum { CHECKPOINT_FORMAT = 1 };

char *checkpoint_id(int64_t sequence, int attempt, const char *job_uid);
bool checkpoint_id_is_valid(const char *id);
/* The id that ends a checkpoint's URI, with what precedes it in `place`. NULL if the URI names no checkpoint. */
char *checkpoint_uri_split(const char *uri, char **place);
int64_t checkpoint_id_sequence(const char *id);

/* Which checkpoints may be removed. */
typedef struct {
    const json_t *keep;    /* an array of ids */
    const char *job;       /* only this job's go, if it is set */
    const json_t *also;    /* and these, of other jobs */
    int64_t after, before; /* and only those with a sequence number between these */
} PruneRule;

bool checkpoint_is_pruned(const char *id, const PruneRule *rule);

/* Completes `manifest` with the files, their keys, a digest and the path to resume from.
 * `node_files` has, for each node, an array of {path, size, hash, modified, fresh}. */
void checkpoint_manifest_fill(json_t *manifest, const json_t *node_files);
/* Whether a manifest that was read from somewhere can be used safely. */
bool checkpoint_manifest_check(const json_t *manifest, GError **error);

/* Path to entry, for the files that a node restores: its own version of each, else the lowest node's. */
json_t *checkpoint_files_for(const json_t *manifest, int node);
/* The node that keeps and uploads an entry, also when the job now has fewer nodes. */
int checkpoint_file_owner(const json_t *entry, int nodes);
/* Where an entry is stored, below the store's root. */
char *checkpoint_file_key(const char *id, const json_t *entry);
