/* Machine types, GPUs, quotas and Kubernetes versions, from deploy/cloud/catalog.yaml. */
#pragma once

#include "base/json.h"

/* Both clouds' catalogs, by name. `overrides` names a file to merge over them, or is NULL. */
json_t *catalogs_load(const char *overrides, GError **error);

/* The rest take one cloud's, and return what is borrowed from it, or NULL. */
const json_t *catalog_machine(const json_t *catalog, const char *type);
const json_t *catalog_gpu(const json_t *catalog, const char *name);
/* The listed name for "l4" or "nvidia-l4". */
const char *catalog_gpu_name(const json_t *catalog, const char *given);
/* Why this type cannot be used. */
const json_t *catalog_refusal(const json_t *catalog, const char *type);

bool catalog_matches(const json_t *patterns, const char *type);
/* From the type's name if it is not listed; 0 if that does not tell. */
int64_t catalog_vcpus(const json_t *catalog, const char *type);
