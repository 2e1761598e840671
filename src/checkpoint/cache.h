/* A node's own copies of checkpoints: ID.json is a manifest, and ID/HASH a file's contents.
 * Those files never change, so checkpoints share them by hard links. */
#pragma once

#include "checkpoint/manifest.h"
#include "store/store.h"

typedef struct {
    char *folder;         /* the cache */
    char *workers_folder; /* MLT_CHECKPOINT_DIR */
    const json_t *ignore;
    int node, nodes;
    GRWLock lock; /* cache_tidy writes; whatever adds to the cache reads */
} Cache;

char *cache_blob_path(const Cache *cache, const char *id, const char *hash);
/* Whether the checkpoint has this file, after linking it from another one if need be. */
bool cache_link_blob(const Cache *cache, const char *id, const char *hash);

json_t *cache_read_manifest(const Cache *cache, const char *id, GError **error);
bool cache_write_manifest(const Cache *cache, const json_t *manifest, GError **error);

bool cache_tidy(Cache *cache, const PruneRule *rule, const Meter *meter, GError **error);

/* Copies from the start of `from` to its end, and returns the hash. With `to` negative it only hashes. */
char *copy_and_hash(int from, int to, const Meter *meter, GError **error);
