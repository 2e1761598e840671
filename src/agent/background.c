#include "agent/background.h"

#include <sys/eventfd.h>
#include <unistd.h>

struct Background {
    BackgroundPlan plan;
    json_t *arguments;
    Meter meter;
    GThread *thread;
    int wakeup;
    Trigger *trigger;

    GMutex lock;
    GCond cancelled;
    bool ended;
    GError *news;
    json_t *value;

    bool done; /* the loop's view of the three above */
    GError *error;
};

static void *run(void *data) {
    Background *work = data;
    for (int tries = 0;; tries++) {
        GError *error = NULL;
        work->meter.done_bytes = work->meter.total_bytes = 0;
        json_t *value = work->plan.run(work->arguments, work->plan.context, &work->meter, &error);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->lock);
        work->ended = value || !work->plan.patient || !error_is(error, ERROR_TRANSIENT) || work->meter.cancelled;
        work->value = value;
        g_clear_error(&work->news);
        work->news = error;
        eventfd_write(work->wakeup, 1);
        if (work->ended)
            return NULL;
        g_cond_wait_until(&work->cancelled, &work->lock,
                          g_get_monotonic_time() + backoff_delay(tries, 250, SECONDS(5)) * 1000);
    }
}

static void take_news(void *data) {
    Background *work = data;
    eventfd_read(work->wakeup, &(eventfd_t){0});
    g_mutex_lock(&work->lock);
    work->done = work->ended;
    g_clear_error(&work->error);
    work->error = work->news ? g_error_copy(work->news) : NULL;
    g_mutex_unlock(&work->lock);
    work->plan.on_update(work->plan.data);
}

Background *background_start(Loop *loop, const BackgroundPlan *plan, json_t *arguments) {
    Background *work = g_new0(Background, 1);
    work->plan = *plan;
    work->arguments = arguments;
    work->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    work->trigger = trigger_on_readable(loop, work->wakeup, take_news, work);
    work->thread = g_thread_new("background", run, work);
    return work;
}

void background_cancel(Background *work) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->lock);
    work->meter.cancelled = true;
    g_cond_signal(&work->cancelled);
}

void background_free(Background *work) {
    if (!work)
        return;
    background_cancel(work);
    g_thread_join(work->thread);
    trigger_free(work->trigger);
    close(work->wakeup);
    json_decref(work->arguments);
    json_decref(work->value);
    g_clear_error(&work->news);
    g_clear_error(&work->error);
    g_mutex_clear(&work->lock);
    g_cond_clear(&work->cancelled);
    g_free(work);
}

bool background_is_done(const Background *work) {
    return work->done;
}

json_t *background_value(const Background *work) {
    return work->done ? work->value : NULL;
}

const GError *background_error(const Background *work) {
    return work->error;
}

const Meter *background_meter(const Background *work) {
    return &work->meter;
}
