/* Orphans are what the cloud made for a run that ended before it heard so. They are imported, so that `up` goes on
 * where it would fail on their names. Pure. */
#pragma once

#include "cluster/file.h"

/* Only one state can have made the network, whose name or whose role's is unique. The rest waits for it. */
bool orphans_are_possible(const json_t *state, const Cloud *cloud);
/* Adds {to, id} to `imports` for each of an apply's errors that shows an orphan. Returns whether it added any. */
bool orphans_find(const json_t *plan, const json_t *errors, json_t *imports);
/* Refuses a plan that would import what has the name but not the cluster's tag, and so is someone else's. */
bool orphans_check(const json_t *plan, const char *cluster, GError **error);

bool orphans_name_is_taken(const char *message);
