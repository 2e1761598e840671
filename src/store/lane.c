#include "store/lane.h"

#include <unistd.h>

enum { MOST_LANES = 16, TRIES = 5 };

#define STALL_TIMEOUT SECONDS(30)
#define CANCEL_POLL 100

struct Lane {
    Meter *meter;
    Loop *loop;
    Http *http;
    Trigger *tick;
};

typedef struct {
    Meter *meter;
    const FileRange *sink;
    int64_t received;
    ReplyFn judge;
    void *data;
    bool done;
    GError *error;
} Fetch;

Lane *lane_new(Meter *meter) {
    return g_memdup2(&(Lane){.meter = meter}, sizeof(Lane));
}

void lane_free(Lane *lane) {
    if (!lane)
        return;
    trigger_free(lane->tick);
    http_free(lane->http);
    g_clear_pointer(&lane->loop, event_base_free);
    g_free(lane);
}

static void keep_ticking(void *data) {
    Lane *lane = data;
    timer_reset(lane->tick, CANCEL_POLL);
}

static bool write_to_sink(void *data, const char *bytes, size_t length) {
    Fetch *fetch = data;
    if (fetch->sink->length >= 0 && fetch->received + (int64_t)length > fetch->sink->length)
        return FAIL(&fetch->error, ERROR_DAMAGED, "the server sent more bytes than the file has");
    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(fetch->sink->fd, bytes + done, length - done, fetch->sink->offset + fetch->received);
        if (written < 0)
            return FAIL_ERRNO(&fetch->error, "cannot write the file");
        done += (size_t)written;
        fetch->received += written;
        fetch->meter->done_bytes += written;
    }
    return true;
}

static void on_reply(void *data, const HttpResponse *response) {
    Fetch *fetch = data;
    fetch->done = true;
    if (fetch->error)
        return;
    if (response->error)
        fetch->error = g_error_copy(response->error);
    else if (fetch->judge(fetch->data, response, &fetch->error) && fetch->sink && fetch->received < fetch->sink->length)
        FAIL(&fetch->error, ERROR_DAMAGED, "the file is shorter than expected");
}

static bool is_cancelled(const Lane *lane, GError **error) {
    return lane->meter->cancelled && !FAIL(error, ERROR_FAILED, "cancelled");
}

bool lane_fetch(Lane *lane, const HttpRequest *request, const FileRange *sink, ReplyFn judge, void *data,
                GError **error) {
    if (!lane->loop) {
        lane->loop = loop_new();
        lane->http = http_new(lane->loop);
        lane->tick = timer_new(lane->loop, keep_ticking, lane);
        keep_ticking(lane);
    }
    HttpRequest timed = *request;
    timed.stall_timeout = request->stall_timeout ? request->stall_timeout : STALL_TIMEOUT;
    timed.on_body = sink ? write_to_sink : NULL;
    for (int tries = 0; !is_cancelled(lane, error); tries++) {
        Fetch fetch = {.meter = lane->meter, .sink = sink, .judge = judge, .data = data};
        HttpCall *call = http_send(lane->http, &timed, on_reply, &fetch);
        while (!fetch.done && !lane->meter->cancelled)
            event_base_loop(lane->loop, EVLOOP_ONCE);
        g_autoptr(GError) failure = fetch.error;
        if (!fetch.done) {
            http_cancel(call);
            continue;
        }
        if (!failure)
            return true;
        lane->meter->done_bytes -= fetch.received;
        if (!error_is(failure, ERROR_TRANSIENT) || tries + 1 == TRIES) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_usleep((gulong)backoff_delay(tries, 100, SECONDS(1)) * 1000);
    }
    return false;
}

typedef struct {
    Meter *meter;
    LaneWork work;
    void *data;
    size_t count;
    atomic_size_t next;
    GError *_Atomic error;
} Shift;

static void work_through(Shift *shift, Lane *lane) {
    for (size_t index; !shift->error && (index = shift->next++) < shift->count;) {
        GError *error = NULL, *none = NULL;
        if (!is_cancelled(lane, &error))
            shift->work(shift->data, lane, index, &error);
        if (error && !atomic_compare_exchange_strong(&shift->error, &none, error))
            g_error_free(error);
    }
}

static void *run_lane(void *data) {
    Shift *shift = data;
    Lane *lane = lane_new(shift->meter);
    work_through(shift, lane);
    lane_free(lane);
    return NULL;
}

bool lanes_run(Lane *lane, size_t count, LaneWork work, void *data, GError **error) {
    Shift shift = {.meter = lane->meter, .work = work, .data = data, .count = count};
    GThread *threads[MOST_LANES] = {0};
    for (size_t i = 1; i < MIN(count, MOST_LANES); i++)
        threads[i] = g_thread_try_new("transfer", run_lane, &shift, NULL);
    work_through(&shift, lane);
    for (size_t i = 1; i < MOST_LANES; i++)
        if (threads[i])
            g_thread_join(threads[i]);
    if (shift.error)
        g_propagate_error(error, shift.error);
    return !shift.error;
}
