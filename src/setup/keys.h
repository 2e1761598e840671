/* A store's credentials: made once, at random, and kept only in the cluster's Secrets. */
#pragma once

#include "kube/client.h"

/* `keys` is a Keys of deploy/addons.yaml. Makes those that are missing, and gives the named teams theirs. */
bool keys_provide(Kube *kube, const json_t *keys, GError **error);
