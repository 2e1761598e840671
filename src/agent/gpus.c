/* Finds this node's GPUs and watches them, through nvidia-smi. It runs beside the loop, since it can take seconds. */
#include <inttypes.h>
#include <signal.h>

#include "agent/gpu_list.h"
#include "agent/state.h"
#include "base/text.h"

#define READ_EVERY SECONDS(10)
#define READ_WHILE_WAITING 100
#define LONGEST_READING SECONDS(20)
/* After that the memory is more likely another program's. */
#define LONGEST_WAIT SECONDS(30)
#define SAY_WAITING_AFTER SECONDS(1)

/* A desktop's own use of the GPU varies. Less than any CUDA context with a model in it. */
enum { SLACK_MIB = 256, MOST_GPUS = 256 };

static void on_line(void *data, G_GNUC_UNUSED Worker *worker, const WorkerLine *line) {
    Gpus *gpus = data;
    if (json_array_size(gpus->listed) < MOST_GPUS)
        json_array_append_new(gpus->listed, gpu_parse(line->text));
}

static bool start_reading(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    g_auto(GStrv) environment = g_get_environ();
    WorkerPlan plan = {NO_RANK, WORDS(GPU_QUERY), (const char *const *)environment, .on_line = on_line, .data = gpus};
    if (!(gpus->reader = worker_start(agent->loop, &plan, NULL)))
        return false;
    json_take(&gpus->listed, json_array());
    gpus->read_at = clock_now();
    g_hash_table_add(agent->crew.spared, GINT_TO_POINTER(gpus->reader->pid));
    worker_pause_output(gpus->reader, false);
    timer_reset(gpus->timer, LONGEST_READING);
    return true;
}

void gpus_fit_spec(Agent *agent) {
    JobSpec *spec = agent->spec;
    int count = (int)json_array_size(agent->gpus.names);
    if (agent->site.local && count && !json_at(spec->json, "processesPerNode"))
        spec->processes_per_node = MIN(spec->processes_per_node, count);
}

static void take_share(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    const JobSpec *spec = agent->spec;
    const char *chosen = json_text_or(spec->json, "env.CUDA_VISIBLE_DEVICES", g_getenv("CUDA_VISIBLE_DEVICES"));
    g_autoptr(json_t) visible = gpus_visible(gpus->listed, chosen);
    gpus->names = agent->site.local ? gpus_share(visible, spec->gpus, agent->node, spec->nodes) : json_incref(visible);
    if (!agent->site.local)
        return;
    size_t all = json_array_size(visible), own = json_array_size(gpus->names);
    if (own < all) {
        g_auto(GStrv) names = json_to_strv(gpus->names);
        g_autofree char *list = g_strjoinv(",", names);
        /* The indices that nvidia-smi gave are in this order, and CUDA's by default are not. */
        gpus->variables =
            json_pack("{s:s, s:s*}", "CUDA_VISIBLE_DEVICES", list, "CUDA_DEVICE_ORDER", chosen ? NULL : "PCI_BUS_ID");
    }
    if (agent->node == 0 && all && !own)
        agent_say(agent, "%d nodes cannot share %zu GPU%s, so the job runs on the CPU; lower nodes", spec->nodes, all,
                  all > 1 ? "s" : "");
    else if (agent->node == 0 && all && (int)own < spec->gpus)
        agent_say(agent, "each node gets %zu of this machine's GPUs, not the %d of resources.gpu", own, spec->gpus);
    gpus_fit_spec(agent);
    /* The tracker knows how many ranks there are. */
    saves_clear(agent);
    saves_init(agent);
    prepare_start(agent);
}

static void judge_memory(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    int64_t held = gpus_growth(gpus->idle_usage, gpus->usage);
    Millis waited = clock_now() - gpus->waiting_since;
    if (held <= SLACK_MIB || waited >= LONGEST_WAIT) {
        if (held > SLACK_MIB)
            agent_say(agent, "a GPU still holds %" PRId64 " MiB more than before the workers; going on anyway", held);
        json_take(&gpus->idle_usage, json_incref(gpus->usage));
        gpus->waiting_since = 0;
    } else if (waited >= SAY_WAITING_AFTER && !gpus->said_waiting) {
        agent_say(agent, "waiting for %" PRId64 " MiB of GPU memory that the last workers held", held);
        gpus->said_waiting = true;
    }
}

static void finish_reading(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    g_clear_pointer(&gpus->reader, worker_free);
    if (!gpus->names)
        take_share(agent);
    json_take(&gpus->usage, gpus_usage(gpus->listed, gpus->names));
    if (gpus->waiting_since && gpus->read_at >= gpus->waiting_since)
        judge_memory(agent);
    timer_cancel(gpus->timer);
    if (json_array_size(gpus->names))
        timer_reset(gpus->timer, gpus->waiting_since ? READ_WHILE_WAITING : READ_EVERY);
    agent_proceed(agent);
}

static void on_timer(void *data) {
    Agent *agent = data;
    Gpus *gpus = &agent->gpus;
    if (gpus->reader)
        kill(-gpus->reader->pid, SIGKILL);
    else if (start_reading(agent))
        return;
    json_array_clear(gpus->listed);
    finish_reading(agent);
}

void gpus_on_exit(Agent *agent, pid_t pid) {
    Worker *reader = agent->gpus.reader;
    if (!reader || reader->pid != pid)
        return;
    worker_drain(reader, true);
    finish_reading(agent);
}

void gpus_await_memory(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    if (!json_array_size(gpus->names))
        return;
    gpus->waiting_since = clock_now();
    gpus->said_waiting = false;
    if (!gpus->reader)
        timer_reset(gpus->timer, 0);
}

bool gpus_find(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    gpus->timer = timer_new(agent->loop, on_timer, agent);
    gpus->waiting_since = clock_now();
    /* A pod that asked for none may still see those of other jobs. */
    if (!(agent->site.local || agent->spec->gpus) || !start_reading(agent))
        gpus->waiting_since = 0;
    return gpus->reader && agent->site.local;
}

void gpus_clear(Agent *agent) {
    Gpus *gpus = &agent->gpus;
    worker_free(gpus->reader);
    trigger_free(gpus->timer);
    json_decref(gpus->listed);
    json_decref(gpus->names);
    json_decref(gpus->variables);
    json_decref(gpus->usage);
    json_decref(gpus->idle_usage);
}
