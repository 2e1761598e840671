/* Takes this node's copy of a save. */
#pragma once

#include "checkpoint/cache.h"

/* Copies the new files of `units` (a set) as `scan` saw them; the node's other files carry over from `base`.
 * Returns the next base (see tracker_base), or fails with ERROR_CONFLICT if a file changed meanwhile. */
json_t *snapshot_take(Cache *cache, const char *id, const json_t *units, const json_t *scan, const json_t *base,
                      const Meter *meter, GError **error);
