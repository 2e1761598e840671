/* A cluster's private folder, in which OpenTofu runs and, without a backend, keeps its state. */
#pragma once

#include "base/files.h"
#include "cluster/file.h"

typedef struct {
    ClusterFile *file;
    char *folder;
    char *state_place; /* for messages */
    Fd lock;
    json_t *state;  /* NULL if there is none */
    json_t *errors; /* of the last apply, as tofu_run gives them */
} Workspace;

/* Locks the folder, writes the module and reads the state. `folder` is NULL for the usual one. */
Workspace *workspace_open(ClusterFile *file, const char *folder, GError **error);
void workspace_close(Workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_close)

/* Saves a plan and returns it as JSON. Fails if the cloud has the cluster and the state does not. */
json_t *workspace_plan(Workspace *workspace, bool destroy, GError **error);
/* Has later plans of this run import these, each {to, id}. */
bool workspace_import(const Workspace *workspace, const json_t *imports, GError **error);
/* Carries the saved plan out, and reads the state again, also after a failure. */
bool workspace_apply(Workspace *workspace, GError **error);
/* Says that the state is missing, how that shows, and what to do. Returns false. */
bool workspace_fail_lost(const Workspace *workspace, const char *evidence, GError **error);
