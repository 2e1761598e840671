/* A plan of OpenTofu's, in short. Pure. */
#pragma once

#include "base/json.h"

/* From `tofu show -json`: [{address, type, action: create|update|replace|delete, details: [TEXT]}] */
json_t *changes_of(const json_t *plan);
/* One line for each, with its details, and the totals. */
char *changes_describe(const json_t *changes);
/* Whether a run of the plan would only repeat what the state says. */
bool changes_are_none(const json_t *plan);
