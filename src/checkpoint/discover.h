/* Finds what an earlier job left to resume from. */
#pragma once

#include "store/store.h"

/* Follows `checkpoints.resume`. Returns summaries of checkpoints, newest first: each is a manifest without its files.
 * `place` is where checkpoints of this job's name are kept. Fails with ERROR_INPUT if the user must choose. */
json_t *discover_checkpoints(const char *place, const char *resume, const json_t *experiment, const StoreAccess *access,
                             GError **error);
