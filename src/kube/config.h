/* How to reach an API server: from kubeconfig files, or from inside a pod. */
#pragma once

#include "base/json.h"

/* As kubectl's flags of the same names. All are optional. */
typedef struct {
    char *kubeconfig, *context, *namespace;
} KubeFlags;

typedef struct {
    char *server, *namespace;
    /* A kubeconfig's "cluster" and "user" entries, with paths made absolute. */
    json_t *cluster, *user;
} KubeConfig;

KubeConfig *kube_config_load(const KubeFlags *flags, GError **error);
void kube_config_free(KubeConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KubeConfig, kube_config_free)

/* The PEM that an entry holds in NAME-data or in the file NAME. Succeeds with NULL if it has neither. */
bool kube_config_pem(const json_t *entry, const char *name, char **pem, GError **error);
