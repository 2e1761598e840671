/* The processes of one attempt on this node, from their start until the last of them is gone. */
#include <signal.h>
#include <sys/wait.h>

#include "agent/diagnose.h"
#include "agent/escapes.h"
#include "agent/memory.h"
#include "agent/state.h"
#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

#define SWEEP_EVERY 5
#define LOOK_EVERY 100
#define TIME_TO_DUMP 500
/* The hook has Python's faulthandler print every thread's stack on this signal. */
#define DUMP_SIGNAL (SIGRTMAX - 3)
/* Successors import once the workers are training, or after this long if they print no step. */
#define PARK_AFTER SECONDS(5)

#define EACH_WORKER(worker, agent)                                                                                     \
    for (Worker **worker##_at = (Worker **)(agent)->crew.workers->pdata, *worker;                                      \
         worker##_at && (worker = *worker##_at); worker##_at++)

static void print_line(Agent *agent, const Worker *worker, const WorkerLine *line) {
    /* In a log of whole lines, a bar's cursor movements would overwrite those of others. */
    g_autofree char *plain =
        line->redraw || escapes_steer(line->text, line->length) ? g_malloc(line->length + 1) : NULL;
    console_print(agent->console, worker->label, plain ? plain : line->text,
                  plain ? escapes_strip(line->text, line->length, plain) : line->length);
}

void crew_on_line(void *data, Worker *worker, const WorkerLine *line) {
    Agent *agent = data;
    agent->vigil.last_activity = clock_now();
    bool first_step = progress_on_line(agent, worker, line);
    if (line->shown || first_step)
        print_line(agent, worker, line);
    if (console_is_full(agent->console))
        crew_pause_output(agent, true);
}

void crew_pause_output(Agent *agent, bool paused) {
    EACH_WORKER (worker, agent)
        worker_pause_output(worker, paused);
    if (agent->preparation.setup)
        worker_pause_output(agent->preparation.setup, paused);
}

void crew_drain(Agent *agent) {
    EACH_WORKER (worker, agent)
        worker_drain(worker, false);
}

static void signal_groups(const Agent *agent, int signal) {
    EACH_WORKER (worker, agent)
        if (!worker->exited)
            kill(-worker->pid, signal);
}

static void end_attempt(Agent *agent) {
    Crew *crew = &agent->crew;
    timer_cancel(crew->timer);
    EACH_WORKER (worker, agent)
        worker_drain(worker, true);
    g_ptr_array_set_size(crew->workers, 0);
    gpus_await_memory(agent);
    saves_scan(agent);
    agent->stage = crew->asked_to_stop || agent->failure ? STAGE_IDLE : STAGE_FINISHED;
    if (agent->stage == STAGE_FINISHED && agent->spec->nodes > 1) {
        g_auto(GStrv) outputs = folder_list(agent->site.output_folder, NULL);
        json_take(&agent->outputs, json_from_strv((const char *const *)outputs));
    }
    agent_proceed(agent);
}

static void start_killing(Agent *agent) {
    agent->crew.state = CREW_KILLING;
    signal_groups(agent, SIGKILL);
    saves_on_crash(agent);
}

static bool workers_have_exited(const Agent *agent) {
    EACH_WORKER (worker, agent)
        if (!worker->exited)
            return false;
    return true;
}

/* Moves towards the end of the attempt, as far as its state allows. */
static void wind_down(void *data) {
    Agent *agent = data;
    Crew *crew = &agent->crew;
    bool exited = workers_have_exited(agent);
    if (agent->stage != STAGE_RUNNING || (crew->state == CREW_WORKING && !exited))
        return;
    g_autoptr(GArray) left = exited ? process_descendants(crew->spared) : NULL;
    if (left && !left->len) {
        end_attempt(agent);
        return;
    }
    if (crew->state == CREW_WORKING) {
        saves_scan(agent);
        start_killing(agent);
    } else if (crew->state != CREW_KILLING && clock_now() >= crew->deadline) {
        if (crew->state == CREW_DUMPING) {
            crew_drain(agent);
            failure_take(&agent->failure,
                         vigil_describe(agent, crew->frozen ? crew->frozen : crew->workers->pdata[0], crew->frozen));
        }
        crew->clean_exit = false;
        start_killing(agent);
    }
    if (crew->state == CREW_KILLING && exited)
        process_kill_descendants(crew->spared);
    timer_reset(crew->timer, crew->state == CREW_KILLING ? SWEEP_EVERY : LOOK_EVERY);
}

static void ask_to_save(Agent *agent) {
    Crew *crew = &agent->crew;
    crew->state = CREW_TERMINATING;
    crew->deadline = clock_now() + agent->spec->recovery.grace_period;
    /* Held still for the scan, which then shows exactly what the signal interrupts. */
    signal_groups(agent, SIGSTOP);
    crew_drain(agent);
    saves_on_stop_request(agent);
    /* Not the whole group: a DataLoader raises in the middle of the save if its children are killed. */
    EACH_WORKER (worker, agent)
        if (!worker->exited)
            kill(worker->pid, SIGTERM);
    signal_groups(agent, SIGCONT);
}

static void dump_stacks(Agent *agent) {
    Crew *crew = &agent->crew;
    crew->state = CREW_DUMPING;
    crew->deadline = clock_now() + TIME_TO_DUMP;
    saves_on_crash(agent);
    agent_say(agent, "the job hangs; these are the Python stacks");
    g_autoptr(GArray) processes = process_descendants(crew->spared);
    for (guint i = 0; i < processes->len; i++) {
        const ProcessInfo *process = &g_array_index(processes, ProcessInfo, i);
        EACH_WORKER (worker, agent)
            if (worker->pid == process->group && (process->state == 'T' || process->state == 'D'))
                crew->frozen = worker;
        if (process_catches(process->pid, DUMP_SIGNAL))
            kill(process->pid, DUMP_SIGNAL);
    }
    signal_groups(agent, SIGCONT);
}

void crew_stop(Agent *agent, Action action) {
    Crew *crew = &agent->crew;
    if (agent->stage == STAGE_FINISHED) {
        agent->stage = STAGE_IDLE;
        saves_on_stop_request(agent);
    }
    if (agent->stage != STAGE_RUNNING)
        return;
    crew->asked_to_stop = true;
    if (action == ACTION_TERMINATE && crew->state == CREW_WORKING) {
        ask_to_save(agent);
    } else if (action == ACTION_DUMP && crew->state == CREW_WORKING) {
        crew->clean_exit = false;
        dump_stacks(agent);
    } else if ((action == ACTION_KILL || action == ACTION_EXIT) && crew->state != CREW_KILLING) {
        crew->clean_exit = false;
        start_killing(agent);
    }
    timer_within(crew->timer, SWEEP_EVERY);
}

static bool is_clean(int status, bool asked) {
    return status == 0 ||
           (asked && (WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM));
}

static void on_worker_exit(Agent *agent, Worker *worker, int status) {
    Crew *crew = &agent->crew;
    worker->exited = true;
    /* It may have been a shell, and the script that it started still has to hear. */
    if (crew->state == CREW_TERMINATING)
        kill(-worker->pid, SIGTERM);
    if (is_clean(status, crew->asked_to_stop))
        return;
    crew->clean_exit = false;
    saves_on_crash(agent);
    if (crew->asked_to_stop)
        return;
    worker_drain(worker, true);
    Memory memory = memory_read();
    g_autoptr(Failure) failure = diagnose_exit(&(Ending){
        agent->node, worker->rank, status, memory.oom_kills > crew->oom_kills, memory.limit, worker->tail->str});
    /* The successors' memory may be what was missing. */
    if (memory.oom_kills > crew->oom_kills)
        successors_give_up(agent);
    if (!agent->failure || (agent->failure->secondary && !failure->secondary))
        failure_take(&agent->failure, g_steal_pointer(&failure));
}

static void on_child_exit(Agent *agent, pid_t pid, int status) {
    const Worker *setup = agent->preparation.setup;
    if (g_hash_table_remove(agent->crew.spared, GINT_TO_POINTER(pid))) {
        successors_on_exit(agent, pid);
        gpus_on_exit(agent, pid);
        return;
    }
    if (setup && setup->pid == pid && !setup->exited) {
        prepare_on_exit(agent, status);
        return;
    }
    EACH_WORKER (worker, agent) {
        if (worker->pid == pid && !worker->exited) {
            on_worker_exit(agent, worker, status);
            return;
        }
    }
    if (agent->crew.state == CREW_TERMINATING && !is_clean(status, true))
        agent->crew.clean_exit = false;
}

void crew_reap(void *data) {
    Agent *agent = data;
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        on_child_exit(agent, pid, status);
    wind_down(agent);
    agent_proceed(agent);
}

void crew_start(Agent *agent, const Order *order) {
    Crew *crew = &agent->crew;
    *crew = (Crew){crew->workers,   crew->spared,       crew->timer,        crew->master_host,
                   crew->addresses, order->master_port, .clean_exit = true, .oom_kills = memory_read().oom_kills};
    text_take(&crew->master_host, g_strdup(order->master_host));
    json_take(&crew->addresses, json_incref(order->addresses));
    progress_reset(agent);
    agent->vigil = (Vigil){.last_activity = clock_now()};
    agent->stage = STAGE_RUNNING;
    for (int local_rank = 0; local_rank < workers_per_node(agent) && !agent->failure; local_rank++) {
        Worker *worker = successors_take(agent, local_rank);
        if (worker || (worker = launch_process(agent, local_rank, false)))
            g_ptr_array_add(crew->workers, worker);
    }
    crew_pause_output(agent, false);
    successors_schedule(agent, PARK_AFTER);
    timer_reset(crew->timer, 0);
}

void crew_init(Agent *agent) {
    agent->crew.workers = g_ptr_array_new_null_terminated(1, (GDestroyNotify)worker_free, true);
    agent->crew.spared = g_hash_table_new(NULL, NULL);
    agent->crew.timer = timer_new(agent->loop, wind_down, agent);
    agent->crew.oom_kills = memory_read().oom_kills;
    progress_reset(agent);
}

void crew_clear(Agent *agent) {
    while (process_kill_descendants(NULL))
        waitpid(-1, NULL, 0);
    g_ptr_array_unref(agent->crew.workers);
    g_hash_table_unref(agent->crew.spared);
    trigger_free(agent->crew.timer);
    g_free(agent->crew.master_host);
    json_decref(agent->crew.addresses);
}
