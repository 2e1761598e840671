/* The cache of the jobs' pods. */
#include "base/text.h"
#include "operator/names.h"
#include "operator/state.h"

static Job *owner_of(const Operator *op, const PodView *view) {
    Job *job = g_hash_table_lookup(op->jobs, view->job_uid);
    return job && text_equal(job->namespace, view->namespace) ? job : NULL;
}

/* With the namespace in the key, a pod cannot pass for that of a job in another. */
static char *owner_key(const char *namespace, const char *job_uid) {
    return g_strconcat(namespace, "/", job_uid, NULL);
}

const GPtrArray *pods_of(const Job *job) {
    static const GPtrArray NONE;
    g_autofree char *key = owner_key(job->namespace, job->uid);
    const GPtrArray *pods = g_hash_table_lookup(job->op->pods_by_job, key);
    return pods ? pods : &NONE;
}

void pods_on_delete(void *data, const char *uid, G_GNUC_UNUSED json_t *pod) {
    Operator *op = data;
    PodView *view = g_hash_table_lookup(op->pods, uid);
    if (!view)
        return;
    Job *job = owner_of(op, view);
    if (job)
        job_wake(job);
    queue_wake(op);
    g_autofree char *key = owner_key(view->namespace, view->job_uid);
    GPtrArray *siblings = g_hash_table_lookup(op->pods_by_job, key);
    g_ptr_array_remove(siblings, view);
    if (!siblings->len)
        g_hash_table_remove(op->pods_by_job, key);
    g_hash_table_remove(op->pods, uid);
}

static void report_failure(const Job *job, const PodView *view, const PodView *before) {
    bool is_new = view->failure && before && !text_equal(view->failure_id, before->failure_id);
    if (!is_new || !job->host || !job_seat(job, view->node))
        return;
    /* What befalls a pod whose successor has taken the seat is history. */
    const char *seated = job_seat(job, view->node)->pod_uid;
    if (seated && !text_equal(seated, view->uid))
        return;
    gang_on_failure(host_gang(job->host), view->failure, clock_now());
    host_wake(job->host);
}

/* Until then Kueue counts the pod, and not its replacement. It holds the pods of a deleted job too. */
static void release_from_kueue(const Operator *op, const PodView *view) {
    g_autofree char *path = kube_path("v1", "Pod", view->namespace, view->name);
    g_autoptr(json_t) patch = json_pack("{s:{s:s, s:[s]}}", "metadata", "uid", view->uid,
                                        "$deleteFromPrimitiveList/finalizers", KUEUE_FINALIZER);
    kube_send(op->kube, &(KubeRequest){"PATCH", path, patch, "application/strategic-merge-patch+json"}, NULL, NULL);
}

void pods_on_change(void *data, json_t *pod) {
    Operator *op = data;
    PodView *view = pod_view_read(pod), *before = g_hash_table_lookup(op->pods, json_text_or(pod, "metadata.uid", ""));
    if (!view || (before && !text_equal(before->job_uid, view->job_uid))) {
        pods_on_delete(op, json_text_or(pod, "metadata.uid", ""), NULL);
        before = NULL;
    }
    if (!view)
        return;
    if (view->held_by_kueue)
        release_from_kueue(op, view);
    if (view->block != (before ? before->block : BLOCK_NONE) || view->terminating || view->over ||
        !text_equal(view->machine, before ? before->machine : NULL))
        queue_wake(op);
    Job *job = owner_of(op, view);
    if (job) {
        report_failure(job, view, before);
        job_wake(job);
    }
    if (before) {
        /* In place, so that the lists that point to it stay right. */
        PodView old = *before;
        *before = *view;
        before->deletion = old.deletion;
        *view = old;
        pod_view_free(view);
        return;
    }
    char *key = owner_key(view->namespace, view->job_uid);
    GPtrArray *siblings = g_hash_table_lookup(op->pods_by_job, key);
    g_hash_table_insert(op->pods_by_job, key, siblings ? g_ptr_array_ref(siblings) : (siblings = g_ptr_array_new()));
    g_ptr_array_add(siblings, view);
    g_hash_table_insert(op->pods, g_strdup(view->uid), view);
}
