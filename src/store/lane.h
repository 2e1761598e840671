/* One thread's way to a store: blocking HTTP with retries, and work spread over several such threads. */
#pragma once

#include "net/http.h"
#include "store/store.h"

typedef struct Lane Lane;

Lane *lane_new(Meter *meter);
void lane_free(Lane *lane);

/* Judges a whole reply; false with ERROR_TRANSIENT asks for another try. */
typedef bool (*ReplyFn)(void *data, const HttpResponse *response, GError **error);

/* With `sink`, a 2xx body goes to that range of a file, and must fill it unless its length is negative. */
bool lane_fetch(Lane *lane, const HttpRequest *request, const FileRange *sink, ReplyFn judge, void *data,
                GError **error);

typedef bool (*LaneWork)(void *data, Lane *lane, size_t index, GError **error);
/* Runs `work` for each index below `count`, on `lane` and on further threads. Stops at the first error. */
bool lanes_run(Lane *lane, size_t count, LaneWork work, void *data, GError **error);
