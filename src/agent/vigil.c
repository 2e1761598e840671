/* Notices when this node's workers show no sign of life. The job hangs when that is so on every node. */
#include <unistd.h>

#include "agent/state.h"
#include "base/processes.h"
#include "store/tree.h"

#define DEFAULT_TIMEOUT MINUTES(10)
#define CPU_SAMPLE_EVERY SECONDS(15)
/* A process that waits in Gloo still wakes up a little. */
#define BUSY_SHARE 0.05

static Millis timeout_of(const Agent *agent) {
    Millis timeout = agent->spec->recovery.hang_timeout;
    return timeout == HANG_TIMEOUT_AUTO ? DEFAULT_TIMEOUT : timeout;
}

/* By default a silent job that computes is taken to be healthy. */
static void note_cpu_use(Agent *agent, Millis now) {
    Vigil *vigil = &agent->vigil;
    g_autoptr(GArray) processes = process_descendants(agent->crew.spared);
    unsigned long long ticks = 0;
    for (guint i = 0; i < processes->len; i++)
        ticks += g_array_index(processes, ProcessInfo, i).cpu_ticks;
    double seconds_used = (double)(ticks - vigil->cpu_ticks) / (double)sysconf(_SC_CLK_TCK);
    if (seconds_used * 1000 > BUSY_SHARE * (double)(now - vigil->sampled_at))
        vigil->last_activity = now;
    vigil->cpu_ticks = ticks;
    vigil->sampled_at = now;
}

static void note_output_files(Agent *agent) {
    g_autoptr(StoreFiles) files = tree_list_local(agent->site.output_folder, "", NULL);
    for (guint i = 0; files && i < files->len; i++)
        agent->vigil.last_activity =
            MAX(agent->vigil.last_activity, MIN(((StoreFile *)files->pdata[i])->modified / 1000000, clock_now()));
}

void vigil_check(Agent *agent) {
    Vigil *vigil = &agent->vigil;
    Millis now = clock_now(), timeout = timeout_of(agent);
    /* Workers that wait for a slow reader of their output do not hang. */
    if (console_is_full(agent->console))
        vigil->last_activity = now;
    bool watching = agent->stage == STAGE_RUNNING && timeout;
    if (watching && agent->spec->recovery.hang_timeout == HANG_TIMEOUT_AUTO &&
        now - MAX(vigil->last_activity, vigil->sampled_at) >= CPU_SAMPLE_EVERY)
        note_cpu_use(agent, now);
    if (watching && now - vigil->last_activity >= timeout)
        note_output_files(agent);
    vigil->hung = watching && now - vigil->last_activity >= timeout;
}

Failure *vigil_describe(const Agent *agent, const Worker *worker, bool frozen) {
    g_autofree char *timeout = duration_format(timeout_of(agent));
    Failure *failure =
        frozen ? failure_new(REASON_HANG, FAULT_JOB, agent->node,
                             "rank %d on node %d froze, and the job showed no activity for %s", worker->rank,
                             agent->node, timeout)
               : failure_new(REASON_HANG, FAULT_JOB, agent->node,
                             "the job showed no activity for %s; the log has each rank's Python stack", timeout);
    failure->rank = worker->rank;
    failure->secondary = !frozen;
    failure->output = failure_tail(worker->tail->str);
    return failure;
}
