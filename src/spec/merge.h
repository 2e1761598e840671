#pragma once

#include "base/json.h"

/* Merges `patch` into `target` as kubectl's strategic merge does for a pod: objects by key, the lists that have a
 * merge key by that key, null and `$patch: delete` remove, and `$patch: replace` replaces. */
void merge_pod(json_t *target, const json_t *patch);
