/* Starts processes, with the Python hook (hook/sitecustomize.py) in their environment. */
#include <sys/socket.h>
#include <unistd.h>

#include "agent/diagnose.h"
#include "agent/state.h"
#include "base/files.h"
#include "base/text.h"

enum { LARGEST_SCRIPT = 1024 * 1024 };

/* The file in `SCRIPT.sh` or `bash [FLAGS] SCRIPT`, or NULL. */
static const char *shell_script_of(const char *const *command) {
    if (!command[0] || !text_matches(command[0], "(^|/)(ba|da|z)?sh$"))
        return command[0] && g_str_has_suffix(command[0], ".sh") ? command[0] : NULL;
    do
        command++;
    while (*command && text_matches(*command, "^(-|pipefail$)"));
    return *command;
}

void launch_read_script(Agent *agent) {
    g_auto(GStrv) command = json_to_strv(json_at(agent->spec->json, "command"));
    const char *script = json_at(agent->spec->json, "launch") ? NULL : shell_script_of((const char *const *)command);
    g_autofree char *path =
        script ? g_canonicalize_filename(script, json_text_at(agent->preparation.staged, "workingFolder")) : NULL;
    g_autoptr(GString) text =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, LARGEST_SCRIPT, NULL) : NULL;
    agent->preparation.script_launches = text && shell_starts_ranks(text->str);
}

bool launch_is_per_node(const Agent *agent) {
    return agent->spec->launch_per_node || agent->preparation.script_launches;
}

int workers_per_node(const Agent *agent) {
    return launch_is_per_node(agent) ? 1 : agent->spec->processes_per_node;
}

/* Where the script is in `python [FLAGS] SCRIPT.py`, if the command has that form and its flags leave the hook on. */
static int script_position(const char *const *command) {
    if (!command[0] || !text_matches(command[0], "(^|/)python(3[0-9.]*)?$"))
        return -1;
    int position = 1;
    while (command[position] && text_matches(command[position], "^-[uBOq]+$"))
        position++;
    return command[position] && text_matches(command[position], "^[^-].*\\.py$") ? position : -1;
}

bool launch_can_park(const Agent *agent) {
    g_auto(GStrv) command = json_to_strv(json_at(agent->spec->json, "command"));
    return agent->spec->recovery.warm_start && !launch_is_per_node(agent) &&
           script_position((const char *const *)command) > 0;
}

static json_t *default_variables(const Agent *agent) {
    json_t *defaults = json_object();
    if (agent->site.local) {
        /* All ranks are on this machine, whatever its host name resolves to. */
        json_put(defaults, "GLOO_SOCKET_IFNAME", json_string("lo"));
        if (agent->spec->nodes > 1)
            json_put(defaults, "OMP_NUM_THREADS", json_string("1"));
    }
    if (access("/tmp", W_OK) < 0)
        json_put(defaults, "TMPDIR", json_format("%s/tmp", agent->site.work));
    return defaults;
}

static void describe_process(const Agent *agent, int local_rank, GStrv *command, GStrv *environment) {
    const json_t *base = tracker_base(agent->saves.tracker);
    g_autofree char *resume_from =
        json_at(base, "resume") ? g_build_filename(agent->site.cache.workers_folder, json_text_at(base, "resume"), NULL)
                                : NULL;
    g_autoptr(json_t) defaults = default_variables(agent);
    g_auto(GStrv) inherited = g_get_environ();
    Setting setting = {agent->spec,
                       json_text_at(agent->welcome, "uid"),
                       agent->node,
                       (const char *const *)inherited,
                       defaults,
                       json_at(agent->preparation.staged, "folders"),
                       resume_from,
                       agent->attempt,
                       agent->crew.master_host,
                       agent->crew.master_port,
                       agent->crew.addresses,
                       launch_is_per_node(agent),
                       agent->site.local ? (int)json_array_size(agent->gpus.names) : agent->spec->gpus,
                       agent->gpus.variables};
    *command = command_for(&setting, local_rank);
    *environment = environment_for(&setting, local_rank);
    if (local_rank == NO_RANK)
        return;
    const char *own_path = g_environ_getenv(*environment, "PYTHONPATH");
    g_autofree char *path = g_strconcat(agent->site.work, "/hook", own_path ? ":" : "", own_path, NULL);
    *environment = g_environ_setenv(*environment, "PYTHONPATH", path, true);
    if (launch_can_park(agent))
        *environment = g_environ_setenv(*environment, "MLT_HOOK_CONTROL", G_STRINGIFY(WORKER_CONTROL_FD), true);
    /* The hook stops a launcher that mlt did not foresee, rather than let every worker start ranks of its own. */
    else if (!launch_is_per_node(agent) && !json_at(agent->spec->json, "launch") &&
             agent->spec->nodes * agent->spec->processes_per_node > 1)
        *environment = g_environ_setenv(*environment, "MLT_HOOK_ONE_RANK", "1", true);
}

bool launch_release(Agent *agent, Worker *worker, int local_rank) {
    g_auto(GStrv) command = NULL, environment = NULL;
    describe_process(agent, local_rank, &command, &environment);
    g_autoptr(json_t) changes =
        environment_changes(agent->spec, (const char *const *)worker->environment, (const char *const *)environment);
    int script = script_position((const char *const *)command);
    if (!changes || script < 0)
        return false;
    g_autoptr(json_t) go = json_pack("{s:O}", "environment", changes);
    if (!g_strv_equal((const char *const *)command, (const char *const *)worker->command))
        json_put(go, "argv", json_from_strv((const char *const *)command + script));
    g_autofree char *text = json_to_text(go);
    bool sent = text && send(worker->control, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)strlen(text);
    return sent && shutdown(worker->control, SHUT_WR) == 0;
}

Worker *launch_process(Agent *agent, int local_rank, bool parked) {
    g_auto(GStrv) command = NULL, environment = NULL;
    describe_process(agent, local_rank, &command, &environment);
    int rank = local_rank == NO_RANK ? NO_RANK : agent->node * workers_per_node(agent) + local_rank;
    WorkerPlan plan = {rank,
                       (const char *const *)command,
                       (const char *const *)environment,
                       json_text_at(agent->preparation.staged, "workingFolder"),
                       .with_control = local_rank != NO_RANK && launch_can_park(agent),
                       crew_on_line,
                       agent};
    g_autoptr(GError) error = NULL;
    Worker *worker = *command ? worker_start(agent->loop, &plan, &error) : NULL;
    if (!*command)
        g_set_error(&error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT, "no command");
    if (!worker && !parked)
        failure_take(&agent->failure, diagnose_spawn(agent->node, rank, *command ? *command : "", error));
    /* A first start takes the same way through the hook as a warm one, so that the two cannot differ. */
    if (worker && plan.with_control && !parked)
        launch_release(agent, worker, local_rank);
    return worker;
}
