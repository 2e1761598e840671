/* Blocking work on a thread of its own, so that transfers and hashing never hold up the heartbeat. */
#pragma once

#include "net/loop.h"
#include "store/store.h"

typedef struct Background Background;

/* Returns its result, or NULL with an error. It may read its arguments and its context, which nothing else changes. */
typedef json_t *(*BackgroundFn)(const json_t *arguments, void *context, Meter *meter, GError **error);

typedef struct {
    BackgroundFn run;
    void *context;
    bool patient;       /* try again for as long as the error is ERROR_TRANSIENT */
    Callback on_update; /* from the loop, when it has ended or met trouble; it may free the work */
    void *data;
} BackgroundPlan;

/* Takes over `arguments`. */
Background *background_start(Loop *loop, const BackgroundPlan *plan, json_t *arguments);
/* Asks it to end soon. */
void background_cancel(Background *work);
/* Cancels it and waits for its thread. */
void background_free(Background *work);

bool background_is_done(const Background *work);
/* Once it is done, one of these two is set. Before, the error is the one that it is trying to get past. */
json_t *background_value(const Background *work);
const GError *background_error(const Background *work);
const Meter *background_meter(const Background *work);
