/* Where a job's checkpoints, logs and output go. Pure. */
#pragma once

#include "spec/job.h"

#define FALLBACK_VOLUME "mlt"

typedef struct {
    char *home;   /* for checkpoints and logs; shared by the jobs of one name, so that one can resume another */
    char *output; /* never shared */
    char *namespace_store; /* the prefix of this job's places in the namespace's store */
    bool fallback_claim;   /* each node gets a claim of the default class, for want of any other place */
} Places;

void places_clear(Places *places);

typedef struct {
    const JobSpec *spec;
    const char *namespace, *name, *uid;
    const char *namespace_store; /* NULL if there is none */
    bool has_default_class;
    const json_t *status; /* of a job that has run, whose places stay as they are; else NULL */
} PlacesQuery;

Places places_choose(const PlacesQuery *query);
/* As fields of a status. */
json_t *places_to_json(const Places *places);

char *places_home_in(const char *store, const char *namespace, const char *name);
/* Every URI that the job reads or writes. */
json_t *places_all(const Places *places, const JobSpec *spec);

/* The first volume with a size, which holds mlt's folders; NULL if there is none. */
const json_t *places_work_volume(const JobSpec *spec);
bool places_on_volume(const Places *places, const JobSpec *spec);
