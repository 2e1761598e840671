/* Checkpoints in a store: ID/PATH are the files, as the script wrote them, and ID.json, written last, is the manifest.
 */
#pragma once

#include "checkpoint/cache.h"

/* Uploads this node's files. Those that `previous`, a stored checkpoint, has too are copied inside the store.
 * ERROR_NOT_FOUND means that the cache lacks something. */
bool archive_upload(Cache *cache, Store *store, const char *id, const char *previous, GError **error);
bool archive_publish(const Cache *cache, Store *store, const char *id, GError **error);

/* Also removes what broken-off uploads left. */
bool archive_prune(Store *store, const PruneRule *rule, GError **error);

/* The ids of the complete checkpoints, newest first. */
GStrv archive_list(Store *store, GError **error);
/* ERROR_DAMAGED if it is there but unusable. */
json_t *archive_read_manifest(Store *store, const char *id, GError **error);
/* Downloads and verifies a checkpoint's files. */
bool archive_fetch(Store *store, const json_t *manifest, const char *folder, GError **error);
