#include "cli/job_watch.h"

#include "cli/local_runs.h"
#include "spec/schema.h"

#define LOOK_AT_ONE_EVERY 100
#define LOOK_AT_ALL_EVERY 500

struct JobWatch {
    Watch *remote;
    WatchHandler handler;
    Trigger *timer;
    json_t *only;
    json_t *known; /* UID -> run; NULL before the first look */
};

static void look(void *data) {
    JobWatch *watch = data;
    const WatchHandler *handler = &watch->handler;
    g_autoptr(json_t) runs = watch->only ? json_pack("[o*]", local_run_reload(watch->only)) : local_runs_list();
    g_autoptr(json_t) before = watch->known;
    watch->known = json_object();
    JSON_EACH (run, runs) {
        const char *uid = json_text_at(run, "metadata.uid");
        json_object_set(watch->known, uid, run);
        if (!json_equal(run, json_object_get(before, uid)))
            handler->on_change(handler->data, run);
    }
    const char *uid;
    json_t *run;
    json_object_foreach (before, uid, run)
        if (handler->on_delete && !json_object_get(watch->known, uid))
            handler->on_delete(handler->data, uid, run);
    if (!before && handler->on_synced)
        handler->on_synced(handler->data);
    timer_reset(watch->timer, watch->only ? LOOK_AT_ONE_EVERY : LOOK_AT_ALL_EVERY);
}

JobWatch *job_watch_all(const Cluster *cluster, const char *path, const WatchHandler *handler) {
    JobWatch *watch = g_memdup2(&(JobWatch){.handler = *handler}, sizeof(JobWatch));
    if (cluster->kube)
        watch->remote = watch_start(cluster->kube, path, handler);
    else
        timer_reset(watch->timer = timer_new(cluster->loop, look, watch), 0);
    return watch;
}

JobWatch *job_watch_one(const Cluster *cluster, const json_t *job, const WatchHandler *handler) {
    g_autofree char *by_name = g_strconcat("metadata.name=", json_text_at(job, "metadata.name"), NULL);
    g_autofree char *path = kube_with(kube_path(API_VERSION, JOB_KIND, json_text_at(job, "metadata.namespace"), NULL),
                                      "fieldSelector", by_name);
    JobWatch *watch = job_watch_all(cluster, path, handler);
    watch->only = json_incref((json_t *)job);
    return watch;
}

void job_watch_free(JobWatch *watch) {
    if (!watch)
        return;
    watch_free(watch->remote);
    trigger_free(watch->timer);
    json_decref(watch->only);
    json_decref(watch->known);
    g_free(watch);
}
