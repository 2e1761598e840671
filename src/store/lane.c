#include "store/lane.h"

#include <sched.h>
#include <unistd.h>

#include "store/parts.h"

enum { MOST_LANES = 64, TRIES = 7, BUFFER_BYTES = 256 * 1024 };

#define STALL_TIMEOUT SECONDS(15)

struct Lane {
    Meter *meter;
    HttpSession *session;
    Sink *sink;
    char *buffer;
    size_t buffered;
    GError *sink_error;
    int64_t counted; /* bytes that the present try has added to the meter */
};

Lane *lane_new(Meter *meter) {
    return g_memdup2(&(Lane){.meter = meter}, sizeof(Lane));
}

void lane_free(Lane *lane) {
    if (!lane)
        return;
    http_session_free(lane->session);
    g_free(lane->buffer);
    g_free(lane);
}

static bool flush(Lane *lane) {
    Sink *sink = lane->sink;
    sink->crc = crc32c_add(sink->crc, lane->buffer, lane->buffered);
    g_autoptr(GMutexLocker) locker = sink->turn ? g_mutex_locker_new(sink->turn) : NULL;
    for (size_t done = 0; done < lane->buffered;) {
        ssize_t written =
            pwrite(sink->range.fd, lane->buffer + done, lane->buffered - done, sink->range.offset + sink->received);
        if (written < 0)
            return FAIL_ERRNO(&lane->sink_error, "cannot write the file");
        done += (size_t)written;
        sink->received += written;
    }
    lane->counted += (int64_t)lane->buffered;
    lane->meter->done_bytes += (int64_t)lane->buffered;
    lane->buffered = 0;
    return true;
}

/* libcurl hands over at most 16 KiB at a time, which is too little for a system call each. */
static bool write_to_sink(void *data, const char *bytes, size_t length) {
    Lane *lane = data;
    const Sink *sink = lane->sink;
    if (sink->range.length >= 0 && sink->received + (int64_t)(lane->buffered + length) > sink->range.length)
        return FAIL(&lane->sink_error, ERROR_DAMAGED, "the server sent more bytes than the file has");
    for (size_t taken; length; bytes += taken, length -= taken) {
        taken = MIN(length, BUFFER_BYTES - lane->buffered);
        memcpy(lane->buffer + lane->buffered, bytes, taken);
        if ((lane->buffered += taken) == BUFFER_BYTES && !flush(lane))
            return false;
    }
    return true;
}

static bool is_cancelled(const Lane *lane, GError **error) {
    return lane->meter->cancelled && !FAIL(error, ERROR_FAILED, "cancelled");
}

const HttpResponse *lane_fetch(Lane *lane, const HttpRequest *request, Sink *sink, GError **error) {
    if (!lane->session) {
        lane->session = http_session_new(&lane->meter->cancelled);
        lane->buffer = g_malloc(BUFFER_BYTES);
    }
    lane->buffered = 0;
    HttpRequest timed = *request;
    timed.stall_timeout = request->stall_timeout ? request->stall_timeout : STALL_TIMEOUT;
    timed.on_body = sink ? write_to_sink : NULL;
    if ((lane->sink = sink))
        *sink = (Sink){sink->range, sink->turn};
    const HttpResponse *response = http_session_send(lane->session, &timed, lane);
    if (sink && !response->error)
        flush(lane);
    if (lane->sink_error)
        g_propagate_error(error, g_steal_pointer(&lane->sink_error));
    else if (response->error)
        g_propagate_error(error, g_error_copy(response->error));
    else if (sink && response->status / 100 == 2 && sink->received < sink->range.length)
        FAIL(error, ERROR_DAMAGED, "the file is shorter than expected");
    else
        return response;
    return NULL;
}

bool lane_retry(Lane *lane, bool (*attempt)(void *data, GError **error), void *data, GError **error) {
    for (int tries = 1; !is_cancelled(lane, error); tries++) {
        GError *failure = NULL;
        lane->counted = 0;
        if (attempt(data, &failure))
            return true;
        lane->meter->done_bytes -= lane->counted;
        if (!lane->meter->cancelled && (!error_is(failure, ERROR_TRANSIENT) || tries == TRIES)) {
            g_propagate_error(error, failure);
            return false;
        }
        g_error_free(failure);
        if (!lane->meter->cancelled)
            g_usleep((gulong)backoff_delay(tries, 25, SECONDS(2)) * 1000);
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
    /* A lane whose reply has come then waits for its turn instead of preempting, and fewer switches save a fifth. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    Lane *lane = lane_new(shift->meter);
    work_through(shift, lane);
    lane_free(lane);
    return NULL;
}

bool lanes_run(Lane *lane, Width width, size_t count, LaneWork work, void *data, GError **error) {
    Shift shift = {.meter = lane->meter, .work = work, .data = data, .count = count};
    GThread *threads[MOST_LANES] = {0};
    size_t lanes =
        count > 1 ? (size_t)CLAMP(g_get_num_processors() * 2, 16, MOST_LANES / 2) * (width == MANY_LANES ? 2 : 1) : 1;
    for (size_t i = 1; i < MIN(count, lanes); i++)
        threads[i] = g_thread_try_new("transfer", run_lane, &shift, NULL);
    work_through(&shift, lane);
    for (size_t i = 1; i < MOST_LANES; i++)
        if (threads[i])
            g_thread_join(threads[i]);
    if (shift.error)
        g_propagate_error(error, shift.error);
    return !shift.error;
}
