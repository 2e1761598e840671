/* Local code and data in a store, for a job on a cluster. Below one root, blobs/HASH holds each content once, and
 * DIGEST.mlt-tree lists one upload's paths. So a URI always means the same files, and nothing is sent twice. */
#pragma once

#include "store/store.h"

/* Uploads these files of `folder`, or for NULL `paths` everything at that place. Returns the index's URI. */
char *upload_index_create(const char *root, const StoreAccess *access, const char *folder, const char *const *paths,
                          GError **error);

/* The root of the index that a place names; NULL if it names none. */
char *upload_index_root(const char *place);
/* Its files as blobs in `root`, each with its path below `folder`. */
StoreFiles *upload_index_read(Store *root, const char *place, const char *folder, GError **error);
