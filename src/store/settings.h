/* A store's settings, from a Secret, the environment and AWS's profile files. */
#pragma once

#include "store/store.h"

/* The keys of the Secret in `access`; empty if there is none. */
json_t *settings_of_secret(const StoreAccess *access);

/* A profile's keys, from the config file and over those the credentials file. NULL names AWS_PROFILE or "default".
 * Only a default profile may be missing. */
json_t *settings_of_profile(const char *name, GError **error);

/* A variable of the environment; NULL if it is unset or empty. */
const char *settings_variable(const char *name);
/* The first of these keys in the Secret, else of these variables, else the profile's key. Fit for a header. */
char *settings_choose(const json_t *secret, const char *const *names, const json_t *profile, const char *key);
