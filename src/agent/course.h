/* One attempt's progress, summed up from its lines. Pure. */
#pragma once

#include "agent/metrics.h"
#include "base/clock.h"
#include "base/json.h"

typedef struct {
    int64_t step;
    Millis time;
} Moment;

typedef struct {
    Metrics latest; /* step and total count over the whole run; the values are the newest of each name */
    Millis first_step_at, latest_step_at;
    Moment older, newer; /* the rate is measured from the older */
} Course;

void course_init(Course *course);
/* Once a step has been stated, guessed ones are passed over. */
void course_add(Course *course, const Metrics *line, Millis now);
/* {step, total, metrics: {name: text}, rate: steps a second, seconds: from the first step to the latest}, each once it
 * is known. NULL while none is. */
json_t *course_to_json(const Course *course);
