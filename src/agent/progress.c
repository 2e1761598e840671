/* Follows the steps that the workers print: all kinds for the status, and the stated ones for the gang's decisions. */
#include "agent/state.h"

/* Successors import once the workers are training. */
#define PARK_AFTER_FIRST_STEP 200

void progress_reset(Agent *agent) {
    Progress *progress = &agent->progress;
    *progress =
        (Progress){.rank = INT_MAX, .guessing_rank = INT_MAX, .step = -1, .first_step = -1, .mark = progress->mark};
    course_init(&progress->course);
}

static void note_stated_step(Agent *agent, int64_t step) {
    Progress *progress = &agent->progress;
    if (progress->first_step < 0)
        progress->first_step = step;
    /* The gang may be waiting for this step to take a save as complete. */
    if (progress->stepped_twice != progress->mark || progress->step < 0)
        link_report(agent);
    progress->step = step;
    progress->stepped_twice = progress->stepped_once;
    progress->stepped_once = progress->mark;
    tracker_on_step(agent->saves.tracker);
}

bool progress_on_line(Agent *agent, const Worker *worker, const WorkerLine *line) {
    Progress *progress = &agent->progress;
    Metrics metrics;
    if (worker->rank == NO_RANK || worker->rank > progress->rank || !metrics_parse(line->text, line->length, &metrics))
        return false;
    /* Logging writes to standard error, but so do tracebacks, which quote the script's `step=0`. */
    if (!line->is_stdout && !metrics.guessed && !metrics.count)
        return false;
    metrics.guessed |= !line->is_stdout;
    if (metrics.guessed && worker->rank > progress->guessing_rank)
        return false;
    *(metrics.guessed ? &progress->guessing_rank : &progress->rank) = worker->rank;

    bool had_stepped = progress->course.latest.step >= 0;
    course_add(&progress->course, &metrics, clock_now());
    bool first = !had_stepped && progress->course.latest.step >= 0;
    if (first)
        successors_schedule(agent, PARK_AFTER_FIRST_STEP);
    if (!metrics.guessed && metrics.step >= 0 && metrics.step != progress->step)
        note_stated_step(agent, metrics.step);
    link_report_soon(agent);
    return first;
}

json_t *progress_to_json(const Agent *agent) {
    json_t *progress = course_to_json(&agent->progress.course);
    if (agent->stage != STAGE_RUNNING || !json_array_size(agent->gpus.usage))
        return progress;
    progress = progress ? progress : json_object();
    json_object_set(progress, "gpus", agent->gpus.usage);
    return progress;
}
