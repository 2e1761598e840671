#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "kube/lease.h"
#include "operator/names.h"
#include "operator/state.h"

#define COMPLAIN_EVERY SECONDS(10)
#define TRIM_EVERY SECONDS(2)

typedef struct {
    Operator op; /* first, so that a pointer to either is a pointer to both */
    bool elected, deposed, stop;
    GError **error;
    Millis complained_at;
    Trigger *trim;
} Process;

static void complain(void *data, const GError *error) {
    Process *process = data;
    if (clock_now() - process->complained_at < COMPLAIN_EVERY)
        return;
    process->complained_at = clock_now();
    operator_log("warning", NULL, "%s", error->message);
}

static void on_synced(void *data) {
    Process *process = data;
    Operator *op = &process->op;
    if (op->synced || !caches_have_synced(op))
        return;
    op->synced = true;
    process->stop = !channel_listen(op->loop, OPERATOR_PORT, gate_on_connection, op, process->error);
    operator_log("info", NULL, "leading, with %u jobs", g_hash_table_size(op->jobs));
    EACH_JOB (job, op)
        job_wake(job);
}

static void on_elected(void *process) {
    ((Process *)process)->elected = true;
}

static void on_deposed(void *data) {
    Process *process = data;
    process->stop = process->deposed = true;
}

/* A burst leaves freed pages all over the heap, which malloc would keep. */
static void give_memory_back(void *data) {
    malloc_trim(0);
    timer_reset(((Process *)data)->trim, TRIM_EVERY);
}

static void on_termination(void *process) {
    ((Process *)process)->stop = true;
}

static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool operator_run(const OperatorOptions *options, bool *deposed, GError **error) {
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
        .demands = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_ref_string_release, (GDestroyNotify)demand_free),
        .visitors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    op->queue_timer = timer_new(op->loop, queue_run, op);
    process.trim = timer_new(op->loop, give_memory_back, &process);
    timer_reset(process.trim, TRIM_EVERY);
    raise_descriptor_limit();
    if (!(op->kube = kube_new(op->loop, &options->kube, error)) ||
        !(op->reviewer = kube_new(op->loop, &options->kube, error)) || !telemetry_serve(op, error))
        return false;
    g_autoptr(Trigger) termination = trigger_on_signal(op->loop, SIGTERM, on_termination, &process);
    Election *election = election_start(op->kube, OPERATOR_NAME, options->identity,
                                        &(ElectionHandler){on_elected, on_deposed, complain, &process});
    while (!process.elected && !process.stop)
        event_base_loop(op->loop, EVLOOP_ONCE);
    g_autoptr(GError) problem = NULL;
    if (!process.stop && identity_load(op, &problem)) {
        while (!op->tls && !process.stop)
            event_base_loop(op->loop, EVLOOP_ONCE);
        caches_start(op, &(WatchHandler){.on_synced = on_synced, .on_error = complain});
        loop_run_until(op->loop, &process.stop);
    }
    if (problem && !*error)
        g_propagate_error(error, g_steal_pointer(&problem));
    op->synced = false;
    *deposed = process.deposed;
    election_end(election);
    return !*error;
}
