/* The add-ons of deploy/addons.yaml, and their settings. Pure. */
#pragma once

#include "base/json.h"

/* Borrowed. */
const json_t *addon_definition(const char *name);
bool addon_is_store(const char *name);
/* From "NAME" or "NAME:key=value,...". Returns the settings that were given, and sets `name`. */
json_t *addon_parse(const char *text, char **name, GError **error);
/* Lays new settings over those that are in force, which may be NULL, and checks them as a whole. */
json_t *addon_merge(const char *name, const json_t *in_force, const json_t *given, GError **error);
/* Every setting, null or at its default where it is not set, and what the add-on's objects derive from them. */
json_t *addon_values(const char *name, const json_t *settings, const json_t *versions);
