/* How the clouds differ, apart from their modules and the catalog. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name;
    const char *region_pattern, *region_example, *zone_separator;
    const char *type_pattern, *type_example;
    const char *cluster_type, *network_type, *bucket_type; /* the module's resources */
    const char *bucket_in_use;    /* in the provider's refusal to delete a bucket that holds data */
    const char *sign_in_program;  /* the kubeconfig's exec plugin */
    const char *registry_program; /* prints the registry's password */
} Cloud;

extern const Cloud CLOUD_EKS, CLOUD_GKE;

/* Fails with how to install it. */
bool cloud_require_program(const char *program, GError **error);
