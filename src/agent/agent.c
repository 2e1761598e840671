#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agent/pod_layout.h"
#include "agent/state.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "net/socket.h"

#define TICK SECONDS(1)

void agent_say(Agent *agent, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    console_print(agent->console, "mlt", text, strlen(text));
}

/* Each attempt gets a port of its own, held until the workers start, so that nothing of the last one can join. */
static void reserve_master_port(Agent *agent) {
    bool listens = agent->node == 0 || agent->spec->framework == FRAMEWORK_TENSORFLOW;
    if (listens && agent->master_socket < 0 && agent->stage == STAGE_IDLE)
        agent->master_socket = socket_bind(0, false, NULL);
}

static void enter_attempt(Agent *agent, int attempt) {
    agent->attempt = attempt;
    fd_close(&agent->master_socket);
    if (agent->stage != STAGE_PREPARING)
        failure_take(&agent->failure, NULL);
}

static void follow(Agent *agent, const Order *order) {
    bool is_new = order->attempt > agent->attempt;
    if (order->action != ACTION_RUN || is_new) {
        /* A pod that is leaving keeps its grace period, whatever befalls the others. */
        crew_stop(agent, agent->leaving ? ACTION_TERMINATE : order->action == ACTION_RUN ? ACTION_KILL : order->action);
    }
    if (!is_new || agent->stage == STAGE_RUNNING || agent->tasks[TASK_RESTORE].work ||
        (order->action == ACTION_RUN && agent->gpus.waiting_since))
        return;
    enter_attempt(agent, order->attempt);
    if (order->action == ACTION_RUN && agent->stage == STAGE_IDLE && !agent->leaving) {
        crew_start(agent, order);
        logbook_flush(agent);
    }
}

static void proceed_to_exit(Agent *agent) {
    crew_stop(agent, ACTION_EXIT);
    if (agent->stage == STAGE_RUNNING || (agent->spec && !logbook_finish(agent)))
        return;
    agent->done = console_is_drained(agent->console);
}

void agent_proceed(void *data) {
    Agent *agent = data;
    Order order;
    order_from_json(&order, agent->order);
    agent->exiting |= order.action == ACTION_EXIT;
    agent->leaving |= order.unfinished;
    if (agent->spec) {
        saves_on_order(agent, &order);
        tasks_follow(agent, &order);
    }
    if (agent->exiting) {
        proceed_to_exit(agent);
    } else if (agent->spec) {
        follow(agent, &order);
        reserve_master_port(agent);
        link_report(agent);
    }
}

static void tick(void *data) {
    Agent *agent = data;
    vigil_check(agent);
    writers_count_ranks(agent);
    successors_watch_memory(agent);
    link_report(agent);
    timer_reset(agent->tick, TICK);
}

static void join(Agent *agent, int node) {
    Site *site = &agent->site;
    const char *uid = json_text_or(agent->welcome, "uid", "");
    agent->node = node;
    site->output_folder = g_build_filename(site->keep, "output", uid, NULL);
    site->log_spool = g_build_filename(site->keep, "logs", uid, NULL);
    site->cache = (Cache){g_build_filename(site->keep, "cache", NULL),
                          g_build_filename(site->work, "checkpoints", NULL),
                          json_deep_copy(json_at(agent->spec->json, "checkpoints.ignore")),
                          agent->node,
                          agent->spec->nodes,
                          {0}};
    saves_init(agent);
    successors_init(agent);
    logbook_init(agent);
    timer_reset(agent->tick, TICK);
    if (!gpus_find(agent))
        prepare_start(agent);
}

static void serve_peers(Agent *agent) {
    g_autoptr(GError) error = NULL;
    if (agent->spec->nodes > 1 && !agent->peer_port)
        agent->peer_port = peers_serve(agent->site.cache.folder, json_text_or(agent->welcome, "peerKey", ""),
                                       agent->site.local, &error);
    if (error)
        failure_take(&agent->failure, failure_new("CannotStart", FAULT_FATAL, agent->node, "%s", error->message));
}

void agent_on_message(Agent *agent, json_t *message) {
    if (json_at(message, "welcome")) {
        bool first = !agent->spec;
        json_take(&agent->welcome, json_incref(json_at(message, "welcome")));
        job_spec_free(agent->spec);
        agent->spec = job_spec_from_json(json_at(agent->welcome, "spec"));
        /* The gang's size, which in an elastic job is not the manifest's. */
        agent->spec->nodes = (int)json_int_or(message, "nodes", 1);
        gpus_fit_spec(agent);
        int node = (int)json_int_or(message, "node", 0);
        if (first)
            join(agent, node);
        else if (node != agent->node || agent->spec->nodes != agent->site.cache.nodes)
            regroup(agent, node);
        serve_peers(agent);
    }
    if (json_at(message, "order"))
        json_take(&agent->order, json_incref(json_at(message, "order")));
    agent_proceed(agent);
}

static void on_termination(void *data) {
    Agent *agent = data;
    agent->leaving = true;
    /* One that has run nothing has nothing to save. */
    agent->exiting |= !agent->crew.master_host;
    if (agent->stage == STAGE_RUNNING)
        crew_stop(agent, ACTION_TERMINATE);
    agent_proceed(agent);
}

static void on_console_drained(void *data) {
    Agent *agent = data;
    crew_pause_output(agent, false);
    if (agent->exiting)
        agent_proceed(agent);
}

static void agent_clear(Agent *agent) {
    prepare_clear(agent);
    tasks_clear(agent);
    if (agent->spec) {
        logbook_clear(agent);
        successors_clear(agent);
        saves_clear(agent);
    }
    gpus_clear(agent);
    crew_clear(agent);
    link_close(agent);
    console_free(agent->console);
    /* A laptop keeps the stored copies only. */
    if (agent->site.local && agent->delivered)
        folder_remove(agent->site.output_folder, NULL);
    fd_close(&agent->master_socket);
    trigger_free(agent->tick);
    failure_unref(agent->failure);
    job_spec_free(agent->spec);
    json_decref(agent->welcome);
    json_decref(agent->order);
    json_decref(agent->outputs);
    json_decref((json_t *)agent->site.cache.ignore);
    g_free(agent->site.cache.folder);
    g_free(agent->site.cache.workers_folder);
    g_free(agent->site.output_folder);
    g_free(agent->site.log_spool);
    g_free(agent->site.work);
    g_free(agent->id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, agent_clear)

bool agent_run(const AgentOptions *options, bool *terminated, GError **error) {
    /* The real path, because that is how /proc names the files that workers have open. */
    char *work = folder_create(options->work, error) ? realpath(options->work, NULL) : NULL;
    if (!work)
        return false;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    mallopt(M_ARENA_MAX, 2);
    bool local = options->stream_fd >= 0;
    g_autoptr(Loop) loop = loop_new();
    g_auto(Agent) agent = {.loop = loop,
                           .id = random_hex(6),
                           .host = local ? "127.0.0.1" : g_getenv(POD_IP_VARIABLE),
                           .site = {.local = local, .keep = options->keep ? options->keep : work, .work = work},
                           .attempt = -1,
                           .master_socket = -1};
    agent.console = console_new(loop, on_console_drained, &agent);
    agent.tick = timer_new(loop, tick, &agent);
    crew_init(&agent);
    g_autoptr(Trigger) child_exits = trigger_on_signal(loop, SIGCHLD, crew_reap, &agent);
    g_autoptr(Trigger) termination = trigger_on_signal(loop, SIGTERM, on_termination, &agent);
    if (!link_open(&agent, options->stream_fd, error))
        return false;
    loop_run_until(loop, &agent.done);
    *terminated = agent.leaving && !local;
    return true;
}

bool agent_install(const char *folder, GError **error) {
    const char *bundle = g_getenv(BUNDLE_VARIABLE);
    if (!bundle)
        return FAIL(error, ERROR_INPUT, "only the mlt in the container image can install itself");
    g_auto(GStrv) files = folder_list(bundle, error);
    for (GStrv file = files; file && *file; file++) {
        g_autofree char *from = g_build_filename(bundle, *file, NULL), *to = g_build_filename(folder, *file, NULL);
        if (!file_copy(from, to, error))
            return false;
    }
    return files != NULL;
}
