/* From a request, and what is installed already, to the objects to apply. Pure. */
#pragma once

#include "base/json.h"

#define SETTINGS_NAME "mlt-install"

/* The settings that are in force after the request (see install.h): those of `installed`, which may be NULL, with the
 * request's over them. */
json_t *blueprint_settings(const json_t *installed, const json_t *request, GError **error);
/* The CRDs, the operator and its roles. */
json_t *blueprint_core(const json_t *settings);
/* All that the request touches, in order: the core, its add-ons and its teams. Some are Charts and Keys. */
json_t *blueprint_objects(const json_t *settings, const json_t *request, const json_t *versions);
/* The ConfigMap that keeps the settings for the next request. */
json_t *blueprint_record(const json_t *settings);
/* A team's store; NULL if it has none. */
char *blueprint_store_uri(const json_t *settings, const char *team);
