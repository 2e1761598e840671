/* Which of the checkpoint folder's files the attempt's processes are writing. */
#include "agent/state.h"
#include "base/processes.h"

/* After a rank's death, torchrun gives the others 30 s to end before it exits. */
#define LAUNCHER_PATIENCE SECONDS(45)

/* The agent gives each of its workers a session, and so does torchrun. */
static bool is_rank(const ProcessInfo *process) {
    return process->pid == process->group;
}

static void count_ranks(Agent *agent, const GArray *processes) {
    Crew *crew = &agent->crew;
    guint ranks = 0;
    for (guint i = 0; i < processes->len; i++)
        ranks += is_rank(&g_array_index(processes, ProcessInfo, i));
    if (ranks < crew->launched_ranks)
        crew->rank_lost_at = clock_now();
    crew->launched_ranks = ranks;
}

void writers_count_ranks(Agent *agent) {
    g_autoptr(GArray) processes =
        agent->stage == STAGE_RUNNING && launch_is_per_node(agent) ? process_descendants(agent->crew.spared) : NULL;
    if (processes)
        count_ranks(agent, processes);
}

/* A later stated step shows that what ended was no rank. After a stop request, ranks are meant to end. */
static bool launcher_may_fail(const Agent *agent) {
    const Crew *crew = &agent->crew;
    const Course *course = &agent->progress.course;
    return crew->launched_ranks && !crew->asked_to_stop && clock_now() < crew->rank_lost_at + LAUNCHER_PATIENCE &&
           (course->latest.guessed || course->latest_step_at < crew->rank_lost_at + SECONDS(1));
}

json_t *writers_open_files(Agent *agent) {
    g_autoptr(GArray) processes = process_descendants(agent->crew.spared);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (launch_is_per_node(agent))
        count_ranks(agent, processes);
    for (guint i = 0; i < processes->len; i++) {
        const ProcessInfo *process = &g_array_index(processes, ProcessInfo, i);
        /* Its files are closed before its death is reported. */
        if (is_rank(process) && (process->exiting || launcher_may_fail(agent)))
            return NULL;
        process_add_written_files(process->pid, agent->site.cache.workers_folder, paths);
    }
    json_t *open = json_object();
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(paths, NULL);
    for (const char **name = names; *name; name++)
        json_object_set_new(open, *name, json_true());
    return open;
}
