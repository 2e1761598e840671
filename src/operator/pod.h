/* The pod and the claims for one node of a job. Pure. */
#pragma once

#include "operator/places.h"

typedef struct {
    const JobSpec *spec;
    const char *namespace, *name, *uid, *digest;
    const Places *places;
    const char *agent_image, *operator_address, *operator_certificate;
    int node, generation;
    const char *avoided_machine; /* or NULL */
} PodRequest;

json_t *pod_build(const PodRequest *request);
/* An array. They have no owner, because they outlive the job. */
json_t *pod_build_claims(const PodRequest *request);
