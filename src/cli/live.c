#include "cli/live.h"

#include "cli/screen.h"
#include "cli/view.h"

#define REDRAW_WITHIN 50
#define TICK SECONDS(1)

struct Live {
    Screen screen;
    Trigger *redraw;
    json_t *status;
    Trend trend;
};

static void redraw(void *data) {
    Live *live = data;
    g_autofree char *view =
        live->screen.live ? view_of(live->status, &live->trend, clock_now(), live->screen.colour) : NULL;
    screen_show(&live->screen, view);
    if (view)
        timer_within(live->redraw, TICK);
}

Live *live_new(Loop *loop) {
    Live *live = g_new(Live, 1);
    *live = (Live){screen_open(), timer_new(loop, redraw, live)};
    return live;
}

void live_free(Live *live) {
    if (!live)
        return;
    screen_erase(&live->screen);
    trigger_free(live->redraw);
    json_decref(live->status);
    g_free(live);
}

bool live_has_view(const Live *live) {
    return live->screen.live;
}

void live_update(Live *live, const json_t *status) {
    json_take(&live->status, json_incref((json_t *)status));
    trend_note(&live->trend, json_at(status, "progress"));
    timer_within(live->redraw, REDRAW_WITHIN);
}

void live_make_room(Live *live) {
    screen_erase(&live->screen);
    timer_within(live->redraw, 0);
}
