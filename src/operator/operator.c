#include <signal.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/text.h"
#include "kube/lease.h"
#include "kube/watch.h"
#include "operator/names.h"
#include "operator/state.h"
#include "spec/place.h"
#include "spec/schema.h"

enum { JOBS, PODS, STORES, CLASSES, WATCH_COUNT };

#define COMPLAIN_EVERY SECONDS(10)

typedef struct {
    Operator op; /* first, so that a pointer to either is a pointer to both */
    Watch *watches[WATCH_COUNT];
    bool elected, stop;
    GError **error;
    Millis complained_at;
} Process;

static void complain(void *data, const GError *error) {
    Process *process = data;
    if (clock_now() - process->complained_at < COMPLAIN_EVERY)
        return;
    process->complained_at = clock_now();
    log_line("%s", error->message);
}

static void wake_jobs(const Operator *op, const char *namespace) {
    GHashTableIter jobs;
    void *job;
    g_hash_table_iter_init(&jobs, op->jobs);
    while (g_hash_table_iter_next(&jobs, NULL, &job))
        if (!namespace || text_equal(((Job *)job)->namespace, namespace))
            job_wake(job);
}

static void on_job_delete(void *op, const char *uid, G_GNUC_UNUSED json_t *object) {
    g_hash_table_remove(((Operator *)op)->jobs, uid);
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

static int is_store_of(G_GNUC_UNUSED void *namespace, void *store, void *uid) {
    return text_equal(json_text_at(store, "uid"), uid);
}

static void on_store_delete(void *op, const char *uid, G_GNUC_UNUSED json_t *object) {
    g_hash_table_foreach_remove(((Operator *)op)->stores, is_store_of, (void *)uid);
}

static void on_store_change(void *data, json_t *object) {
    Operator *op = data;
    const char *namespace = json_text_or(object, "metadata.namespace", "");
    g_autofree char *uri = g_strstrip(g_strdup(json_text_or(object, "data.uri", "")));
    g_auto(Place) place = {0};
    bool usable = place_parse(uri, &place, NULL) && (place_is_bucket(place.kind) || place.kind == PLACE_CLAIM);
    g_hash_table_insert(op->stores, g_strdup(namespace),
                        json_pack("{s:O, s:s*}", "uid", json_at(object, "metadata.uid"), "uri", usable ? uri : NULL));
    wake_jobs(op, namespace);
}

static void on_class_delete(void *op, const char *uid, G_GNUC_UNUSED json_t *object) {
    g_hash_table_remove(((Operator *)op)->default_classes, uid);
}

static void on_class_change(void *data, json_t *object) {
    Operator *op = data;
    const char *uid = json_text_or(object, "metadata.uid", "");
    on_class_delete(op, uid, object);
    if (text_equal(json_string_value(json_object_get(json_at(object, "metadata.annotations"),
                                                     "storageclass.kubernetes.io/is-default-class")),
                   "true"))
        g_hash_table_add(op->default_classes, g_strdup(uid));
    wake_jobs(op, NULL);
}

static void on_synced(void *data) {
    Process *process = data;
    for (int i = 0; i < WATCH_COUNT; i++)
        if (process->op.synced || !watch_has_synced(process->watches[i]))
            return;
    process->op.synced = true;
    process->stop = !channel_listen(process->op.loop, OPERATOR_PORT, gate_on_connection, &process->op, process->error);
    log_line("leading, with %u jobs", g_hash_table_size(process->op.jobs));
    wake_jobs(&process->op, NULL);
}

static void start_watches(Process *process) {
    struct {
        char *path;
        WatchHandler handler;
    } watches[WATCH_COUNT] = {
        [JOBS] = {kube_path(API_VERSION, JOB_KIND, NULL, NULL),
                  {.on_change = on_job_change, .on_delete = on_job_delete}},
        [PODS] = {kube_with(kube_path("v1", "Pod", NULL, NULL), "labelSelector", JOB_LABEL),
                  {.on_change = pods_on_change, .on_delete = pods_on_delete}},
        [STORES] = {kube_with(kube_path("v1", "ConfigMap", NULL, NULL), "fieldSelector",
                              "metadata.name=" NAMESPACE_STORE),
                    {.on_change = on_store_change, .on_delete = on_store_delete}},
        [CLASSES] = {kube_path("storage.k8s.io/v1", "StorageClass", NULL, NULL),
                     {.on_change = on_class_change, .on_delete = on_class_delete}},
    };
    for (int i = 0; i < WATCH_COUNT; i++) {
        WatchHandler handler = {watches[i].handler.on_change, watches[i].handler.on_delete, on_synced, complain,
                                process};
        process->watches[i] = watch_start(process->op.kube, watches[i].path, &handler);
        g_free(watches[i].path);
    }
}

static void on_elected(void *process) {
    ((Process *)process)->elected = true;
}

static void on_deposed(void *data) {
    Process *process = data;
    process->stop = true;
    if (!*process->error)
        FAIL(process->error, ERROR_FAILED, "the lease could not be renewed, so another replica may lead now");
}

static void on_termination(void *process) {
    ((Process *)process)->stop = true;
}

static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool operator_run(const OperatorOptions *options, GError **error) {
    /* It lives as long as the process: freeing the jobs would dismiss their agents. */
    static Process process;
    Operator *op = &process.op;
    process.error = error;
    *op = (Operator){
        .options = options,
        .loop = loop_new(),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)job_free),
        .pods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)pod_view_free),
        .pods_by_job = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .stores = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)json_decref),
        .default_classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    raise_descriptor_limit();
    if (!(op->kube = kube_new(op->loop, &options->kube, error)))
        return false;
    g_autoptr(Trigger) termination = trigger_on_signal(op->loop, SIGTERM, on_termination, &process);
    Election *election = election_start(op->kube, OPERATOR_NAME, options->identity,
                                        &(ElectionHandler){on_elected, on_deposed, complain, &process});
    while (!process.elected && !process.stop)
        event_base_loop(op->loop, EVLOOP_ONCE);
    g_autoptr(GError) problem = NULL;
    if (!process.stop && identity_load(op, &problem)) {
        start_watches(&process);
        loop_run_until(op->loop, &process.stop);
    }
    if (problem && !*error)
        g_propagate_error(error, g_steal_pointer(&problem));
    op->synced = false;
    election_end(election);
    return !*error;
}
