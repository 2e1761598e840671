#pragma once

#include <stdatomic.h>

#include "base/clock.h"

/* Shared between a transfer's threads and whoever watches it. */
typedef struct {
    atomic_llong done_bytes, total_bytes;
    atomic_bool cancelled;
} Meter;

/* Such as "1.2 GB of 5.0 GB at 110.0 MB/s, 34s left"; NULL before the first byte. */
char *meter_describe(const Meter *meter, Millis elapsed);
