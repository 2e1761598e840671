#include "net/loop.h"

struct Trigger {
    struct event *event;
    Callback callback;
    void *data;
    Millis due;
};

Loop *loop_new(void) {
    struct event_config *config = event_config_new();
    /* The default coarse clock would fire timers before clock_now() reaches their deadline. */
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    Loop *loop = event_base_new_with_config(config);
    event_config_free(config);
    return loop;
}

void loop_run_until(Loop *loop, const bool *done) {
    while (!*done && event_base_loop(loop, EVLOOP_ONCE) == 0)
        continue;
}

static void fire(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data) {
    Trigger *trigger = data;
    trigger->due = NEVER;
    trigger->callback(trigger->data);
}

static Trigger *trigger_new(Loop *loop, int source, short what, Callback callback, void *data) {
    Trigger *trigger = g_new(Trigger, 1);
    *trigger = (Trigger){event_new(loop, source, what, fire, trigger), callback, data, NEVER};
    if (what)
        event_add(trigger->event, NULL);
    return trigger;
}

void trigger_free(Trigger *trigger) {
    if (trigger)
        event_free(trigger->event);
    g_free(trigger);
}

Trigger *trigger_on_readable(Loop *loop, int fd, Callback callback, void *data) {
    return trigger_new(loop, fd, EV_READ | EV_PERSIST, callback, data);
}

Trigger *trigger_on_signal(Loop *loop, int signal, Callback callback, void *data) {
    return trigger_new(loop, signal, EV_SIGNAL | EV_PERSIST, callback, data);
}

void trigger_pause(Trigger *trigger, bool paused) {
    if (paused)
        event_del(trigger->event);
    else
        event_add(trigger->event, NULL);
}

Trigger *timer_new(Loop *loop, Callback callback, void *data) {
    return trigger_new(loop, -1, 0, callback, data);
}

void timer_within(Trigger *timer, Millis delay) {
    if (clock_now() + delay < timer->due)
        timer_reset(timer, delay);
}

void timer_reset(Trigger *timer, Millis delay) {
    delay = MAX(delay, 0);
    timer->due = clock_now() + delay;
    event_add(timer->event, &(struct timeval){.tv_sec = delay / 1000, .tv_usec = delay % 1000 * 1000});
}

void timer_cancel(Trigger *timer) {
    timer->due = NEVER;
    event_del(timer->event);
}
