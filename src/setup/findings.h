/* What `mlt doctor` makes of what it reads. Pure. Each function adds to an array of {verdict, topic, text, fix}. */
#pragma once

#include "base/json.h"

#define FINE "ok"
#define WARNING "warning"
#define PROBLEM "problem"
#define UNKNOWN "not checked"

/* `fix` may be NULL. */
void finding_add(json_t *findings, const char *verdict, const char *topic, const char *fix, const char *format, ...)
    G_GNUC_PRINTF(5, 6);
void findings_on_version(json_t *findings, const json_t *version);
/* Returns whether one is the default. */
bool findings_on_classes(json_t *findings, const json_t *classes);
void findings_on_gpus(json_t *findings, const json_t *nodes);
/* From the status that the trial job came to, the machines of its pods, and the namespace's store or NULL. */
void findings_on_trial(json_t *findings, const json_t *status, const json_t *machines, const char *store);
