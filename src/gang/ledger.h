/* The list of checkpoints that a job can resume from, newest first. An entry has:
 *   id, step, time, digest
 *   certain  it was marked as complete, not inferred to be
 *   safe     it is in the store or, for a job without one, on a second node
 *   store    for an earlier job's checkpoint, the root that holds it */
#pragma once

#include "base/json.h"

/* The entry for a manifest, or for a summary of one. */
json_t *ledger_entry(const json_t *manifest);
json_t *ledger_newest_safe(const json_t *ledger);

/* The entries that stay: `keep` safe ones, and before those the two newest and the one being uploaded. */
json_t *ledger_trim(const json_t *ledger, int keep, const char *uploading);
json_t *ledger_ids(const json_t *ledger);
/* The ids that nodes keep copies of. */
json_t *ledger_cached_ids(const json_t *ledger, bool has_store);
