/* What a job has beside its pods, from deploy/job.yaml. Pure. */
#pragma once

#include "spec/job.h"

typedef struct {
    const JobSpec *spec;
    const char *namespace, *name, *uid;
} FixturesQuery;

/* Its NetworkPolicy, and a Service and a PodGroup if it needs them. `policies` are the namespace's, as digests. */
json_t *fixtures_of(const FixturesQuery *query, const json_t *pod, const json_t *policies);
/* Patches for each of its pods. */
json_t *fixtures_pod_patches(const FixturesQuery *query);
json_t *fixtures_claim(const FixturesQuery *query, const char *name, const json_t *volume, int seat);
json_t *fixtures_owners(const FixturesQuery *query);

/* A text field of the job's pods, as its templates leave it. */
const char *pod_field(const JobSpec *spec, const char *field);
/* Kueue or a scheduler of gangs admits it, so mlt's own ordering stands back. */
bool is_admitted_by_others(const JobSpec *spec);
