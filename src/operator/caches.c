/* What the operator watches, and whom a change wakes. */
#include "base/text.h"
#include "operator/digests.h"
#include "operator/names.h"
#include "operator/state.h"
#include "spec/runtime.h"
#include "spec/schema.h"

enum { REST_FACTOR = 10 };

static void on_job_delete(void *data, const char *uid, G_GNUC_UNUSED json_t *object) {
    Operator *op = data;
    g_hash_table_remove(op->jobs, uid);
    queue_wake(op);
}

static void on_job_change(void *data, json_t *object) {
    Operator *op = data;
    const char *uid = json_text_or(object, "metadata.uid", "");
    Job *job = g_hash_table_lookup(op->jobs, uid);
    if (json_at(object, "metadata.deletionTimestamp")) {
        on_job_delete(op, uid, object);
    } else if (job) {
        job_on_change(job, object);
    } else {
        job = job_new(op, object);
        g_hash_table_insert(op->jobs, job->uid, job);
    }
}

static bool lacks_an_agent(const Job *job) {
    EACH_SEAT (seat, job)
        if (!host_is_attached(job->host, seat->index))
            return true;
    return false;
}

static void refresh(void *data) {
    Operator *op = data;
    Millis cost = 0;
    EACH_JOB (job, op) {
        if (job->retired || !(op->refresh_all || lacks_an_agent(job)))
            continue;
        job->briefed &= !op->refresh_all;
        job_wake(job);
        cost++;
    }
    /* Ten reconciliations take about a millisecond. */
    op->refresh_cost = cost / 10;
    op->refresh_all = false;
}

static void on_supply_change(void *data, G_GNUC_UNUSED json_t *object) {
    Operator *op = data;
    timer_within(op->refresh_timer, op->refresh_cost * REST_FACTOR);
    queue_wake(op);
}

static void on_setting_change(void *op, json_t *object) {
    ((Operator *)op)->refresh_all = true;
    on_supply_change(op, object);
}

static void on_machine_change(void *op, json_t *object) {
    g_hash_table_remove_all(((Operator *)op)->demands);
    on_supply_change(op, object);
}

static void on_queue_change(void *op, G_GNUC_UNUSED json_t *object) {
    queue_wake(op);
}

static const struct {
    MirrorPlan plan;
    WatchHandler handler;
} CACHES[CACHE_COUNT] = {
    [JOBS] = {{API_VERSION, JOB_KIND, .namespaced = true}, {on_job_change, on_job_delete}},
    [PODS] = {{"v1", "Pod", "labelSelector", JOB_LABEL, true}, {pods_on_change, pods_on_delete}},
    [STORES] = {{"v1", "ConfigMap", "fieldSelector", "metadata.name=" NAMESPACE_STORE, true, digest_store},
                {on_setting_change}},
    [POLICIES] = {{"networking.k8s.io/v1", "NetworkPolicy", "labelSelector", "!" JOB_LABEL, true, digest_policy},
                  {on_setting_change}},
    [RUNTIMES] = {{API_VERSION, RUNTIME_KIND, .digest = digest_runtime}, {on_setting_change}},
    [CLASSES] = {{"storage.k8s.io/v1", "StorageClass", .digest = digest_class}, {on_setting_change}},
    [CLAIMS] = {{"v1", "PersistentVolumeClaim", .namespaced = true, digest_claim}, {on_supply_change}},
    [OWN_CLAIMS] = {{"v1", "PersistentVolumeClaim", "labelSelector", JOB_LABEL, true, digest_nothing, JOB_LABEL},
                    {on_supply_change}},
    [VOLUMES] = {{"v1", "PersistentVolume", .digest = digest_volume}, {on_supply_change}},
    [MACHINES] = {{"v1", "Node", .digest = digest_machine}, {on_machine_change}},
    [PRIORITIES] = {{"scheduling.k8s.io/v1", "PriorityClass", .digest = digest_priority}, {on_queue_change}},
    [SCALE_UPS] = {{"v1", "Event", "fieldSelector", "reason=TriggeredScaleUp", true, digest_scale_up},
                   {on_queue_change}},
    [NOMINATIONS] = {{"v1", "Event", "fieldSelector", "reason=Nominated", true, digest_scale_up}, {on_queue_change}},
};

void caches_start(Operator *op, const WatchHandler *common) {
    op->refresh_timer = timer_new(op->loop, refresh, op);
    for (int kind = 0; kind < CACHE_COUNT; kind++) {
        WatchHandler handler = {CACHES[kind].handler.on_change, CACHES[kind].handler.on_delete, common->on_synced,
                                common->on_error, op};
        op->mirrors[kind] = mirror_start(op->kube, &CACHES[kind].plan, op->options->namespaces, &handler);
    }
}

bool caches_have_synced(const Operator *op) {
    for (int kind = 0; kind < CACHE_COUNT; kind++)
        if (!mirror_has_synced(op->mirrors[kind]))
            return false;
    return true;
}

json_t *operator_sees(const Operator *op, CacheKind kind, const char *group) {
    return mirror_group(op->mirrors[kind], group);
}
