/* Which claims a seat's next pod mounts, and what keeps it from them. Pure. */
#pragma once

#include "operator/places.h"

/* The maps hold digests by name. */
typedef struct {
    const JobSpec *spec;
    const Places *places;
    const char *namespace, *name, *uid;
    const json_t *all_claims, *classes, *volumes, *machines;
    bool can_refill; /* the checkpoints are also somewhere else */
} ClaimsQuery;

typedef struct {
    json_t *names;   /* volume to claim */
    json_t *missing; /* claims to create */
    char *obstacle;  /* why it can have no pod yet */
    char *delay;     /* what its pod waits for */
    bool stranded;   /* a volume is on a machine that is gone */
} SeatClaims;

void seat_claims_clear(SeatClaims *claims);

/* What is wrong with the existing claims that the job names; NULL if nothing. */
char *claims_check_shared(const ClaimsQuery *query);
/* `newest` is from claims_newest. `dead_machine` may be NULL. */
SeatClaims claims_for_seat(const ClaimsQuery *query, const json_t *newest, int seat, const char *dead_machine);
/* The highest generation of each of the job's claims, by the first one's name. */
json_t *claims_newest(const json_t *own_claims);
