/* What a job's pods ask of a machine, and which machines have it. Pure.
 * It places nothing: it only tells whether two jobs are rivals, and whether one could fit an empty cluster. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* A LabelSelector; NULL and an empty one select all. */
bool labels_match(const json_t *selector, const json_t *labels);
/* Whether any of a NodeSelector's terms holds for a machine's digest. */
bool machine_matches(const json_t *terms, const char *name, const json_t *machine);

/* Resource to amount, as the scheduler sums a pod's containers. */
json_t *pod_requests(const json_t *pod);
/* All that the demand depends on, as text, so that jobs can share one. */
char *demand_describe(const json_t *pod);

typedef struct {
    json_t *requests;
    GByteArray *suits; /* for each machine, whether a pod fits there when it is empty */
    int room;          /* how many pods those hold */
    Millis grew_at;    /* when the newest machine that suits it, or may once it is ready, was added */
} Demand;

/* `machines` maps names to digests. */
Demand *demand_new(const char *description, const json_t *machines);
void demand_free(Demand *demand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Demand, demand_free)

/* Whether `other` asks for what `first` is most likely short of: its devices if it has any, else anything. */
bool demand_shares_resources(const Demand *first, const Demand *other);
bool demand_shares_machines(const Demand *first, const Demand *other);
