#include "cli/follow.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/show.h"
#include "kube/watch.h"
#include "operator/names.h"
#include "operator/pod_view.h"
#include "spec/schema.h"

#define REOPEN_AFTER 200
/* How long the last lines may take once the job has ended; its pods may be held for longer. */
#define LAST_LINES_WITHIN SECONDS(3)

typedef struct Follower Follower;

typedef struct {
    Follower *follower;
    char *pod;
    KubeCall *call;
    bool readable, over, finished;
    char *last_time; /* of the last line, so that a reopened stream repeats none */
    bool catching_up;
    Millis reopen_at;
} Tail;

struct Follower {
    const Cluster *cluster;
    const FollowPlan *plan;
    json_t *job;
    GHashTable *tails; /* pod UID -> Tail */
    Watch *pods;
    Trigger *step;
    Millis arrived_at, last_line_at;
    bool seen, done;
    GError *error;
};

static void tail_free(void *data) {
    Tail *tail = data;
    kube_cancel(tail->call);
    g_free(tail->pod);
    g_free(tail->last_time);
    g_free(tail);
}

static void on_log_line(void *data, const char *line, size_t length, char end) {
    Tail *tail = data;
    /* The kubelet's timestamps all have the same width, so they compare as text. */
    size_t width = strcspn(line, " ");
    if (width >= length || (tail->catching_up && strncmp(line, tail->last_time, width) <= 0))
        return;
    tail->catching_up = false;
    text_take(&tail->last_time, g_strndup(line, width));
    log_filter_print((void *)tail->follower->plan->logs, line + width + 1, length - width - 1, end);
    tail->follower->last_line_at = clock_now();
    timer_within(tail->follower->step, 0);
}

static void on_log_end(void *data, const KubeReply *reply) {
    Tail *tail = data;
    tail->call = NULL;
    tail->finished = reply->status == 404 || (tail->over && !reply->error);
    tail->reopen_at = clock_now() + REOPEN_AFTER;
    if (reply->status == 403 && !tail->follower->error)
        tail->follower->error = g_error_copy(reply->error);
    timer_within(tail->follower->step, 0);
}

static void open_tail(Tail *tail) {
    Kube *kube = tail->follower->cluster->kube;
    g_autofree char *pod = kube_path("v1", "Pod", kube_namespace(kube), tail->pod);
    g_autofree char *path = kube_with(g_strconcat(pod, "/log?container=" TRAINER "&follow=true&timestamps=true", NULL),
                                      "sinceTime", tail->last_time);
    tail->catching_up = tail->last_time != NULL;
    tail->call = kube_send(kube, &(KubeRequest){.path = path, .on_line = on_log_line}, on_log_end, tail);
}

static void step(void *data) {
    Follower *follower = data;
    Millis now = clock_now();
    bool reading = follower->pods && !watch_has_synced(follower->pods);
    GHashTableIter tails;
    void *value;
    g_hash_table_iter_init(&tails, follower->tails);
    while (g_hash_table_iter_next(&tails, NULL, &value)) {
        Tail *tail = value;
        if (tail->readable && !tail->call && !tail->finished && now >= tail->reopen_at)
            open_tail(tail);
        reading |= !tail->finished && (tail->readable || job_phase(follower->job) == PHASE_SUCCEEDED);
    }
    fflush(stdout);
    follower->done =
        follower->error || (follower->arrived_at &&
                            (!reading || now - MAX(follower->arrived_at, follower->last_line_at) > LAST_LINES_WITHIN));
    if (reading)
        timer_within(follower->step, REOPEN_AFTER);
}

static void on_pod(void *data, json_t *pod) {
    Follower *follower = data;
    g_autoptr(PodView) view = pod_view_read(pod);
    if (!view || !text_equal(view->job_uid, json_text_at(follower->job, "metadata.uid")))
        return;
    Tail *tail = g_hash_table_lookup(follower->tails, view->uid);
    if (!tail) {
        tail = g_memdup2(&(Tail){follower, g_strdup(view->name)}, sizeof(Tail));
        g_hash_table_insert(follower->tails, g_strdup(view->uid), tail);
    }
    tail->readable |= view->agent_started;
    tail->over = view->agent_done;
    timer_within(follower->step, 0);
}

static void on_job(void *data, json_t *job) {
    Follower *follower = data;
    if (follower->arrived_at || !json_equal(json_at(job, "metadata.uid"), json_at(follower->job, "metadata.uid")))
        return;
    const char *message = json_text_at(job, "status.message");
    if (follower->plan->narrate && message && !phase_is_final(job_phase(job)) &&
        !text_equal(message, json_text_at(follower->job, "status.message")))
        log_line("%s", message);
    json_take(&follower->job, json_incref(job));
    Phase phase = job_phase(job);
    /* Noted at once, since the next event may already have left the phase. */
    if (phase == follower->plan->until || phase_is_final(phase))
        follower->arrived_at = clock_now();
    follower->seen = true;
    timer_within(follower->step, 0);
}

static void give_up(Follower *follower, const char *why) {
    if (!follower->error)
        FAIL(&follower->error, ERROR_FAILED, "%s %s", json_text_at(follower->job, "metadata.name"), why);
    timer_within(follower->step, 0);
}

static void on_job_delete(void *data, G_GNUC_UNUSED const char *uid, G_GNUC_UNUSED json_t *job) {
    give_up(data, "was deleted");
}

static void on_job_synced(void *data) {
    if (!((Follower *)data)->seen)
        give_up(data, "was deleted");
}

static void on_timeout(void *data) {
    Follower *follower = data;
    g_autofree char *why = g_strconcat(
        "is not there yet: ", json_text_or(follower->job, "status.message", "the operator has not seen it."), NULL);
    give_up(follower, why);
}

static void on_watch_error(void *follower, const GError *error) {
    if (!error_is(error, ERROR_TRANSIENT))
        give_up(follower, error->message);
}

json_t *follow_job(const Cluster *cluster, const json_t *job, const FollowPlan *plan, GError **error) {
    const char *namespace = kube_namespace(cluster->kube), *name = json_text_at(job, "metadata.name");
    g_autoptr(GHashTable) tails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tail_free);
    Follower follower = {.cluster = cluster, .plan = plan, .job = json_incref((json_t *)job), .tails = tails};
    g_autoptr(Trigger) step_timer = follower.step = timer_new(cluster->loop, step, &follower);
    g_autoptr(Trigger) deadline = timer_new(cluster->loop, on_timeout, &follower);
    if (plan->timeout)
        timer_reset(deadline, plan->timeout);

    g_autofree char *by_name = g_strconcat("metadata.name=", name, NULL),
                    *by_label = g_strconcat(JOB_LABEL "=", name, NULL);
    g_autofree char *job_path = kube_with(kube_path(API_VERSION, JOB_KIND, namespace, NULL), "fieldSelector", by_name);
    g_autofree char *pod_path = kube_with(kube_path("v1", "Pod", namespace, NULL), "labelSelector", by_label);
    g_autoptr(Watch) jobs = watch_start(
        cluster->kube, job_path, &(WatchHandler){on_job, on_job_delete, on_job_synced, on_watch_error, &follower});
    g_autoptr(Watch) pods = follower.pods =
        plan->logs ? watch_start(cluster->kube, pod_path,
                                 &(WatchHandler){.on_change = on_pod, .on_error = on_watch_error, .data = &follower})
                   : NULL;
    loop_run_until(cluster->loop, &follower.done);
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
