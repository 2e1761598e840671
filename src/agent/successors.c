/* Warm start: for each worker, the same command with its imports done, parked in the hook until the next attempt. */
#include <signal.h>
#include <sys/socket.h>

#include "agent/memory.h"
#include "agent/state.h"

#define MIB ((int64_t)1024 * 1024)
/* One with PyTorch weighs about 250 MiB. Room for twice that, and a margin for the workers to grow into. */
#define ROOM_FOR_ONE (512 * MIB)
#define SHARE_FREE_TO_PARK 4
#define SHARE_FREE_TO_KEEP 8

enum { MOST_DEATHS = 3 };

/* Proof that this interpreter runs the hook, without which a successor would not park but train, and that the script's
 * imports take no GPU. It comes when they are done. */
static bool hook_has_answered(Agent *agent) {
    const Worker *worker = agent->crew.workers->len ? agent->crew.workers->pdata[0] : NULL;
    char greeting;
    agent->successors.hook_answered |= worker && recv(worker->control, &greeting, 1, MSG_DONTWAIT) == 1;
    return agent->successors.hook_answered;
}

static void park(void *data) {
    Agent *agent = data;
    Successors *successors = &agent->successors;
    if (agent->stage != STAGE_RUNNING || agent->crew.state != CREW_WORKING || agent->failure ||
        !launch_can_park(agent) || successors->deaths >= MOST_DEATHS)
        return;
    if (!hook_has_answered(agent)) {
        successors_schedule(agent, SECONDS(1));
        return;
    }
    Memory memory = memory_read();
    if (memory.available - workers_per_node(agent) * ROOM_FOR_ONE < memory.capacity / SHARE_FREE_TO_PARK)
        return;
    for (int local_rank = 0; local_rank < workers_per_node(agent); local_rank++) {
        Worker **slot = &successors->parked[local_rank];
        if (!*slot && (*slot = launch_process(agent, local_rank, true)))
            g_hash_table_add(agent->crew.spared, GINT_TO_POINTER((*slot)->pid));
    }
}

void successors_init(Agent *agent) {
    agent->successors.parked = g_new0(Worker *, workers_per_node(agent));
    agent->successors.timer = timer_new(agent->loop, park, agent);
}

void successors_schedule(Agent *agent, Millis delay) {
    timer_reset(agent->successors.timer, delay);
}

static void discard(Worker **slot) {
    if (*slot)
        kill(-(*slot)->pid, SIGKILL);
    g_clear_pointer(slot, worker_free);
}

Worker *successors_take(Agent *agent, int local_rank) {
    Worker **slot = &agent->successors.parked[local_rank];
    if (!*slot || !launch_can_park(agent) || !launch_release(agent, *slot, local_rank)) {
        discard(slot);
        return NULL;
    }
    g_hash_table_remove(agent->crew.spared, GINT_TO_POINTER((*slot)->pid));
    return g_steal_pointer(slot);
}

void successors_on_exit(Agent *agent, pid_t pid) {
    Successors *successors = &agent->successors;
    for (int local_rank = 0; successors->parked && local_rank < workers_per_node(agent); local_rank++) {
        if (successors->parked[local_rank] && successors->parked[local_rank]->pid == pid) {
            g_clear_pointer(&successors->parked[local_rank], worker_free);
            successors->deaths++;
            successors_schedule(agent, SECONDS(5));
        }
    }
}

static void discard_all(Agent *agent) {
    for (int local_rank = 0; agent->successors.parked && local_rank < workers_per_node(agent); local_rank++)
        discard(&agent->successors.parked[local_rank]);
}

void successors_give_up(Agent *agent) {
    agent->successors.deaths = MOST_DEATHS;
    discard_all(agent);
}

void successors_watch_memory(Agent *agent) {
    if (!agent->successors.parked[0])
        return;
    Memory memory = memory_read();
    if (memory.available < memory.capacity / SHARE_FREE_TO_KEEP) {
        agent_say(agent, "memory is short, so the next restart will be a cold one");
        discard_all(agent);
    }
}

void successors_clear(Agent *agent) {
    discard_all(agent);
    g_free((void *)agent->successors.parked);
    trigger_free(agent->successors.timer);
}
