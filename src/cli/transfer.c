#include "cli/transfer.h"

#include <signal.h>

#include "cli/screen.h"
#include "cli/view.h"

#define REDRAW_EVERY 100

typedef struct {
    const char *label;
    Background *work;
    Screen screen;
    Trigger *redraw;
    Millis started;
    bool done;
} Watcher;

static void redraw(void *data) {
    Watcher *watcher = data;
    const Meter *meter = background_meter(watcher->work);
    g_autofree char *progress = meter_describe(meter, clock_now() - watcher->started);
    g_autofree char *bar =
        view_bar((double)meter->done_bytes, (double)meter->total_bytes, progress ? progress : watcher->label);
    screen_show(&watcher->screen, bar);
    timer_reset(watcher->redraw, REDRAW_EVERY);
}

static void on_update(void *data) {
    Watcher *watcher = data;
    watcher->done = background_is_done(watcher->work);
}

static void on_interrupt(void *data) {
    background_cancel(((Watcher *)data)->work);
}

json_t *transfer_run(const char *label, BackgroundFn work, void *context, GError **error) {
    g_autoptr(Loop) loop = loop_new();
    Watcher watcher = {label, .screen = screen_open(), .started = clock_now()};
    g_autoptr(Trigger) timer = watcher.redraw = timer_new(loop, redraw, &watcher);
    g_autoptr(Trigger) interrupt = trigger_on_signal(loop, SIGINT, on_interrupt, &watcher),
                       termination = trigger_on_signal(loop, SIGTERM, on_interrupt, &watcher);
    watcher.work = background_start(loop, &(BackgroundPlan){work, context, false, on_update, &watcher}, NULL);
    timer_reset(timer, REDRAW_EVERY);
    loop_run_until(loop, &watcher.done);
    screen_erase(&watcher.screen);
    json_t *value = json_incref(background_value(watcher.work));
    if (!value && background_meter(watcher.work)->cancelled)
        FAIL(error, ERROR_FAILED, "stopped; the same command goes on from here");
    else if (!value)
        g_propagate_error(error, g_error_copy(background_error(watcher.work)));
    background_free(watcher.work);
    return value;
}
