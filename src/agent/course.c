#include "agent/course.h"

/* The rate covers between one and two of these. */
#define RATE_WINDOW SECONDS(30)
/* Lines that come in one burst say nothing about it. */
#define SHORTEST_RATE_WINDOW 100

void course_init(Course *course) {
    *course = (Course){.latest = {.step = -1, .total = -1, .guessed = true, .epoch = -1, .epochs = -1}};
}

static void note_step(Course *course, int64_t step, bool guessed, Millis now) {
    Metrics *latest = &course->latest;
    bool first = latest->step < 0 || guessed != latest->guessed;
    if (step == latest->step && !first)
        return;
    if (first)
        course->first_step_at = now;
    if (first || step < latest->step) {
        course->older = course->newer = (Moment){step, now};
    } else if (now - course->newer.time >= RATE_WINDOW) {
        course->older = course->newer;
        course->newer = (Moment){step, now};
    }
    latest->step = step;
    latest->guessed = guessed;
    course->latest_step_at = now;
}

/* `epochs` of `each` steps, and `more`. -1 if that is unknown. */
static int64_t steps_in(int64_t epochs, int64_t each, int64_t more) {
    int64_t steps = 0;
    return epochs < 0 || each < 0 || __builtin_mul_overflow(epochs, each, &steps) ||
                   __builtin_add_overflow(steps, more, &steps)
               ? -1
               : steps;
}

static void note_counts(Course *course, const Metrics *line, Millis now) {
    Metrics *latest = &course->latest;
    if (line->epoch >= 0) {
        latest->epoch = line->epoch;
        latest->epochs = line->epochs;
    }
    int64_t whole = line->per_epoch && line->step >= 0 ? steps_in(latest->epoch, line->total, line->step) : -1;
    /* A bar shows 0 before it knows where a resumed job stands. */
    if (line->step > 0 || (line->step == 0 && !line->guessed)) {
        if (line->guessed != latest->guessed)
            latest->total = -1;
        note_step(course, whole < 0 ? line->step : whole, line->guessed, now);
    }
    if (whole >= 0)
        latest->total = steps_in(latest->epochs, line->total, 0);
    else if (line->total >= 0)
        latest->total = line->total;
}

void course_add(Course *course, const Metrics *line, Millis now) {
    if (!line->guessed || course->latest.guessed)
        note_counts(course, line, now);
    Metrics *latest = &course->latest;
    int unknown = 0;
    for (int i = 0; i < line->count; i++)
        unknown += !metrics_find(latest, line->values[i].name);
    /* Names that a script printed once must not keep out those that it prints now. */
    if (latest->count + unknown > MOST_METRICS)
        latest->count = 0;
    for (int i = 0; i < line->count; i++)
        metrics_put(latest, &line->values[i]);
}

json_t *course_to_json(const Course *course) {
    const Metrics *latest = &course->latest;
    if (latest->step < 0 && !latest->count)
        return NULL;
    json_t *progress = json_pack("{s:{}}", "metrics");
    for (int i = 0; i < latest->count; i++)
        json_object_set_new(json_at(progress, "metrics"), latest->values[i].name, json_text(latest->values[i].text));
    if (latest->step < 0)
        return progress;
    json_put(progress, "step", json_integer(latest->step));
    json_put(progress, "total", latest->total >= 0 ? json_integer(latest->total) : NULL);
    json_put(progress, "seconds", json_real((double)(course->latest_step_at - course->first_step_at) / 1000));
    Millis window = course->latest_step_at - course->older.time;
    if (window >= SHORTEST_RATE_WINDOW)
        json_put(progress, "rate", json_real((double)(latest->step - course->older.step) * 1000 / (double)window));
    return progress;
}
