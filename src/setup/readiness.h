#pragma once

#include "kube/client.h"

/* Why an applied Deployment, Job or CRD does not work yet; NULL once it does, and for any other kind. */
char *readiness_obstacle(Kube *kube, const json_t *object);
/* NULL if it cannot be read. */
json_t *fetch_current(Kube *kube, const json_t *object);
