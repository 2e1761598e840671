/* How mlt and its user reach a cluster that exists. */
#pragma once

#include "cluster/workspace.h"

char *access_context_name(const ClusterFile *file);
/* Adds the cluster to that kubeconfig file, as the current context. */
bool access_add(const Workspace *workspace, const char *kubeconfig, GError **error);
bool access_remove(const ClusterFile *file, const char *kubeconfig, GError **error);
/* Writes a kubeconfig of this cluster alone into the workspace, and returns its path. */
char *access_private(const Workspace *workspace, GError **error);
