/* One thread's way to a store: blocking HTTP, retries, and work spread over several such threads. */
#pragma once

#include "net/http.h"
#include "store/store.h"

typedef struct Lane Lane;

Lane *lane_new(Meter *meter);
void lane_free(Lane *lane);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lane, lane_free)

/* Where a reply's body goes. It must fill the range, unless the range's length is negative. */
typedef struct {
    FileRange range;
    GMutex *turn; /* if several lanes write to the file: they would otherwise spin on its lock in the kernel */
    int64_t received;
    uint32_t crc;
} Sink;

/* Returns the reply, whatever its status, until the lane's next request. `sink` may be NULL. */
const HttpResponse *lane_fetch(Lane *lane, const HttpRequest *request, Sink *sink, GError **error);

/* Tries again, a few times and after a pause, while the error is ERROR_TRANSIENT. */
bool lane_retry(Lane *lane, bool (*attempt)(void *data, GError **error), void *data, GError **error);

typedef bool (*LaneWork)(void *data, Lane *lane, size_t index, GError **error);

/* Small requests wait for the network, and large ones for the processor. */
typedef enum { FEW_LANES, MANY_LANES } Width;

/* Runs `work` for each index below `count`, on `lane` and on further threads. Stops at the first error. */
bool lanes_run(Lane *lane, Width width, size_t count, LaneWork work, void *data, GError **error);
