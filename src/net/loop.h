/* Timers, descriptors and signals on a libevent loop. */
#pragma once

#include <event2/event.h>
#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

typedef struct event_base Loop;
typedef void (*Callback)(void *data);

Loop *loop_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, event_base_free)
void loop_run_until(Loop *loop, const bool *done);

/* Calls back until it is freed, which the callback itself may do. */
typedef struct Trigger Trigger;
void trigger_free(Trigger *trigger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trigger, trigger_free)

Trigger *trigger_on_readable(Loop *loop, int fd, Callback callback, void *data);
Trigger *trigger_on_signal(Loop *loop, int signal, Callback callback, void *data);
void trigger_pause(Trigger *trigger, bool paused);

/* A timer starts unset and fires once for each setting. */
Trigger *timer_new(Loop *loop, Callback callback, void *data);
/* Sets the timer to `delay` from now, unless it is already set to fire sooner. */
void timer_within(Trigger *timer, Millis delay);
void timer_reset(Trigger *timer, Millis delay);
void timer_cancel(Trigger *timer);
