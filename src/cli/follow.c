#include "cli/follow.h"

#include <signal.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/job_watch.h"
#include "cli/live.h"
#include "cli/output.h"
#include "cli/show.h"

/* How long the last lines may take once the job has ended; its pods may be held for longer. */
#define LAST_LINES_WITHIN SECONDS(3)

typedef struct {
    const FollowPlan *plan;
    json_t *job;
    OutputFeed *feed;
    Live *live;
    Millis arrived_at, quiet_since;
    bool seen, printed, done;
    GError *error;
} Follower;

static void on_line(void *data, const char *line, size_t length, char end) {
    Follower *follower = data;
    if (follower->live)
        live_make_room(follower->live);
    printer_print(follower->plan->logs, line, length, end);
    follower->printed = true;
}

static void check_done(void *data) {
    Follower *follower = data;
    const OutputFeed *feed = follower->feed;
    fflush(stdout);
    if (follower->printed)
        follower->quiet_since = clock_now();
    follower->printed = false;
    if (feed && output_feed_error(feed) && !follower->error)
        follower->error = g_error_copy(output_feed_error(feed));
    bool reading = feed && !output_feed_is_drained(feed, job_phase(follower->job) == PHASE_SUCCEEDED) &&
                   clock_now() - MAX(follower->arrived_at, follower->quiet_since) <= LAST_LINES_WITHIN;
    follower->done = follower->error || (follower->arrived_at && !reading);
}

static void narrate(const Follower *follower, const json_t *job) {
    live_update(follower->live, json_at(job, "status"));
    /* The view shows each message as it comes, and only a restart's is worth keeping. */
    const char *news = live_has_view(follower->live) ? "status.lastFailure" : "status.message";
    if (job_has_ended(job) || !json_at(job, news) ||
        (json_equal(json_at(job, news), json_at(follower->job, news)) &&
         (follower->seen || live_has_view(follower->live))))
        return;
    live_make_room(follower->live);
    log_line("%s", json_text_or(job, "status.message", ""));
}

static void on_job(void *data, json_t *job) {
    Follower *follower = data;
    if (follower->arrived_at || !json_equal(json_at(job, "metadata.uid"), json_at(follower->job, "metadata.uid")))
        return;
    if (follower->live)
        narrate(follower, job);
    if (follower->plan->format)
        print_object(follower->plan->format, job, follower->seen);
    json_take(&follower->job, json_incref(job));
    /* Noted at once, since the next event may already have left the phase. */
    if (job_phase(job) == follower->plan->until || job_has_ended(job))
        follower->arrived_at = clock_now();
    follower->seen = true;
    check_done(follower);
}

static void give_up(Follower *follower, const char *why) {
    if (!follower->error)
        FAIL(&follower->error, ERROR_FAILED, "%s %s", json_text_at(follower->job, "metadata.name"), why);
    follower->done = true;
}

static void on_job_delete(void *data, G_GNUC_UNUSED const char *uid, G_GNUC_UNUSED json_t *job) {
    if (!((Follower *)data)->arrived_at)
        give_up(data, "was deleted");
}

static void on_job_synced(void *data) {
    if (!((Follower *)data)->seen)
        give_up(data, "was deleted");
}

static void on_timeout(void *data) {
    Follower *follower = data;
    g_autofree char *why =
        g_strconcat("is not there yet. ", json_text_or(follower->job, "status.message", NOT_SEEN_YET), NULL);
    give_up(follower, why);
}

static void on_interrupt(void *follower) {
    give_up(follower, "goes on; `mlt status -w` and `mlt logs -f` follow it again");
}

static void on_watch_error(void *follower, const GError *error) {
    if (!error_is(error, ERROR_TRANSIENT))
        give_up(follower, error->message);
}

json_t *follow_job(const Cluster *cluster, const json_t *job, const FollowPlan *plan, GError **error) {
    Loop *loop = cluster->loop;
    Follower follower = {.plan = plan, .job = json_incref((json_t *)job)};
    g_autoptr(Trigger) deadline = timer_new(loop, on_timeout, &follower);
    if (plan->timeout)
        timer_reset(deadline, plan->timeout);
    g_autoptr(Live) live = follower.live = plan->narrate ? live_new(loop) : NULL;
    g_autoptr(Trigger) interrupt = live ? trigger_on_signal(loop, SIGINT, on_interrupt, &follower) : NULL;
    g_autoptr(JobWatch) watch =
        job_watch_one(cluster, job, &(WatchHandler){on_job, on_job_delete, on_job_synced, on_watch_error, &follower});
    g_autoptr(OutputFeed) feed = follower.feed =
        plan->logs ? output_feed_start(cluster, job, &(OutputQuery){on_line, &follower, plan->last}, check_done) : NULL;
    loop_run_until(loop, &follower.done);
    if (!follower.error)
        return follower.job;
    g_propagate_error(error, follower.error);
    json_decref(follower.job);
    return NULL;
}

bool follow_conclude(const json_t *job, Phase wanted) {
    const json_t *status = json_at(job, "status");
    log_line("%s", json_text_or(status, "message", ""));
    if (job_phase(job) == PHASE_SUCCEEDED && json_at(status, "output"))
        log_line("The output is in %s", json_text_at(status, "output"));
    g_autofree char *output = show_failure_output(status);
    if (job_phase(job) == PHASE_FAILED)
        fputs(output, stderr);
    return job_phase(job) == wanted;
}
