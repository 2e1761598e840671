/* The pod for one seat of a job. Pure. */
#pragma once

#include "operator/places.h"

/* What the cluster has turned out to ask of a job's pods. */
typedef struct {
    bool restricted; /* the namespace enforces that level of Pod Security */
    bool needs_user; /* and the image would run as root */
} Confinement;

typedef struct {
    const JobSpec *spec;
    const char *namespace, *name, *uid, *digest;
    const Places *places;
    const char *agent_image, *operator_address, *operator_certificate;
    int node, generation;
    const char *avoided_machine; /* this and the rest may be NULL */
    const json_t *claims;        /* volume to the seat's own claim */
    const char *default_account;
    Confinement confinement;
    bool humble; /* see Standing */
} PodRequest;

json_t *pod_build(const PodRequest *request);
/* How a pod's annotation names its claims; NULL for none. */
char *pod_claims_text(const json_t *claims);
