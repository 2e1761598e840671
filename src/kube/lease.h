/* Leader election on a Lease, by the rules of client-go's. */
#pragma once

#include "kube/client.h"

typedef struct Election Election;

typedef struct {
    Callback on_elected;
    Callback on_deposed; /* the process must stop acting as the leader at once */
    void (*on_error)(void *data, const GError *error);
    void *data;
} ElectionHandler;

/* `identity` names a pod, which runs one candidate at a time: so after a crash it takes its own lease back at once. */
Election *election_start(Kube *kube, const char *lease, const char *identity, const ElectionHandler *handler);
/* Hands the lease back if it is held, so that the next leader need not wait for it to expire. Runs the loop. */
void election_end(Election *election);
