/* A cluster's entries in a kubeconfig file: a context, a cluster and a user, all of one name. */
#pragma once

#include "base/json.h"

/* `named`, else the first in KUBECONFIG, else ~/.kube/config. */
char *kubeconfig_path(const char *named);
/* A missing file is an empty one. */
json_t *kubeconfig_read(const char *path, GError **error);

/* Pure. Puts the one cluster and user of `source` into `config` as `name`, and makes that the current context.
 * A context that is there already keeps its namespace. */
void kubeconfig_add(json_t *config, const json_t *source, const char *name, const char *namespace);
void kubeconfig_remove(json_t *config, const char *name);

/* Reads, edits and writes the file, under kubectl's lock. An edit that changes nothing writes nothing. */
typedef void (*KubeconfigEdit)(json_t *config, void *data);
bool kubeconfig_edit(const char *path, KubeconfigEdit edit, void *data, GError **error);
