/* This user's runs on this machine, as jobs. Each state folder holds its newest run, and
 * $XDG_STATE_HOME/mlt/runs links to those folders. */
#pragma once

#include "base/json.h"

#define LOCAL_NAMESPACE "local"
#define STATE_FOLDERS ".mlt" /* beside a manifest, by default */

/* MLTraining objects, newest first; two may share a name. A run whose process has died is Failed.
 * `status.store` is the run's home, and `status.stateFolder` its state folder. */
json_t *local_runs_list(void);
/* The run of that name in this folder, else the newest of that name, else the one with that UID. */
json_t *local_runs_find(const char *name, GError **error);
/* The run that a state folder holds, or NULL. */
json_t *local_run_in(const char *state_folder);
/* The run as it is now; NULL if its folder is gone or holds a later run. */
json_t *local_run_reload(const json_t *run);
/* Takes it off the list, and deletes nothing else. */
bool local_run_forget(const json_t *run, GError **error);

bool job_is_local(const json_t *job);
/* The file with all that the run has printed so far. */
char *local_run_console(const json_t *run);

/* For `mlt run`. The run counts as alive for as long as the returned descriptor is open; -1 on failure. */
int local_run_lock(const char *state_folder, GError **error);
bool local_run_save(const json_t *run, GError **error);
/* Puts a saved run on the list. */
bool local_run_enlist(const json_t *run, GError **error);
