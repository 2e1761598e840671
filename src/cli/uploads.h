/* Gets a manifest's local code and data to where a cluster can reach them, and points the manifest there. */
#pragma once

#include "cli/cluster.h"

/* Small code becomes `config_map`, which is the caller's to create. Anything else goes to the namespace's store at
 * once; only then is `cluster` opened, if it is not open yet. */
bool uploads_send(Manifest *manifest, const char *file, Cluster *cluster, const KubeFlags *flags, json_t **config_map,
                  GError **error);
