/* Hosts a gang on this machine, with one agent process for each node. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/pod_layout.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/lines.h"
#include "base/log.h"
#include "base/processes.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "cli/live.h"
#include "cli/local_job.h"
#include "cli/local_runs.h"
#include "cli/log_file.h"
#include "cli/printer.h"
#include "cli/show.h"
#include "gang/host.h"

#define AGENT_STREAM_FD 3
#define SAVE_WITHIN 250

enum { MOST_LOCAL_PROCESSES = 256 };

typedef struct Run Run;

typedef struct {
    Run *run;
    pid_t pid; /* 0 when it has none */
    int output;
    Trigger *trigger;
    LineReader lines;
} LocalNode;

struct Run {
    const LocalJob *job;
    GangPolicy policy;
    Loop *loop;
    Host *host;
    LocalNode *nodes;
    GHashTable *agents; /* a set of pids */
    Live *live;
    json_t *object, *status; /* the run as a job, and its status */
    json_t *previous;        /* the folder's last run, until this one is sure to replace it */
    Trigger *save;
    int complaints[2]; /* a pipe for the agents' standard error, which would tear the live view */
    int console;
    GString *unwritten; /* for the console */
    Millis said_at;
    guint said; /* a hash of that message */
    bool abandoned, done;
    GError *error;
};

static void print_line(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    Run *run = data;
    print_plain_line(line, length);
    g_string_append_c(g_string_append_len(run->unwritten, line, (gssize)length), '\n');
}

static void write_console(Run *run) {
    fd_write_all(run->console, run->unwritten->str, run->unwritten->len);
    g_string_truncate(run->unwritten, 0);
}

static void check_done(Run *run) {
    run->done = true;
    for (int node = 0; node < run->policy.nodes; node++)
        run->done &= !run->nodes[node].pid;
}

static bool relay_some(LocalNode *node) {
    char chunk[65536];
    ssize_t length = read(node->output, chunk, sizeof chunk);
    live_make_room(node->run->live);
    if (length > 0)
        lines_feed(&node->lines, chunk, (size_t)length);
    if (length == 0)
        g_clear_pointer(&node->trigger, trigger_free);
    write_console(node->run);
    return length > 0;
}

static void relay(void *node) {
    relay_some(node);
}

static void relay_complaints(void *data) {
    Run *run = data;
    char chunk[4096];
    live_make_room(run->live);
    for (ssize_t length; (length = read(run->complaints[0], chunk, sizeof chunk)) > 0;)
        fd_write_all(STDERR_FILENO, chunk, (size_t)length);
}

/* Its own session, so that Ctrl-C reaches only us and the gang decides how the workers stop. */
static void detach(G_GNUC_UNUSED void *data) {
    setsid();
}

static void start_agent(Run *run, int index) {
    LocalNode *node = &run->nodes[index];
    const char *bundle = g_getenv(BUNDLE_VARIABLE);
    g_autofree char *program =
        bundle ? g_build_filename(bundle, "mlt", NULL) : g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *work = g_strdup_printf("%s/nodes/%d", run->job->state, index);
    int stream[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) < 0) {
        FAIL_ERRNO(&run->error, "cannot make a socket");
        return;
    }
    g_auto(Fd) agents_end = stream[1];
    host_attach(run->host, index, channel_adopt(run->loop, stream[0], NULL, &(ChannelHandler){0}));
    *node = (LocalNode){.run = run, .lines = {print_line, run, LONGEST_LOG_LINE}};
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, WORDS(program, "agent", "--work", work, "--stream-fd", G_STRINGIFY(AGENT_STREAM_FD)), NULL,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, detach, NULL, -1, -1, run->complaints[1], &agents_end,
            &(int){AGENT_STREAM_FD}, 1, &node->pid, NULL, &node->output, NULL, &run->error))
        return;
    evutil_make_socket_nonblocking(node->output);
    node->trigger = trigger_on_readable(run->loop, node->output, relay, node);
    g_hash_table_add(run->agents, GINT_TO_POINTER(node->pid));
}

static void close_node(LocalNode *node) {
    while (relay_some(node))
        continue;
    lines_finish(&node->lines);
    write_console(node->run);
    g_clear_pointer(&node->trigger, trigger_free);
    fd_close(&node->output);
    node->pid = 0;
}

static void on_agent_exit(Run *run, int index, int status) {
    g_hash_table_remove(run->agents, GINT_TO_POINTER(run->nodes[index].pid));
    close_node(&run->nodes[index]);
    Gang *gang = host_gang(run->host);
    if (run->abandoned || gang_is_dismissed(gang))
        return;
    while (process_kill_descendants(run->agents) && waitpid(-1, NULL, WNOHANG) < 0)
        continue;
    g_autoptr(Failure) failure =
        status ? failure_new("AgentFailed", FAULT_JOB, index, "the agent of node %d ended unexpectedly", index) : NULL;
    if (failure)
        gang_on_failure(gang, failure, clock_now());
    host_remove(run->host, index);
    if (!phase_is_final(gang_record(gang)->phase) && !run->error)
        start_agent(run, index);
}

static void reap(void *data) {
    Run *run = data;
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (int index = 0; index < run->policy.nodes; index++)
            if (run->nodes[index].pid == pid)
                on_agent_exit(run, index, status);
    check_done(run);
}

static void narrate(Run *run, const json_t *before) {
    const json_t *status = run->status;
    const char *message = json_text_at(status, "message"), *notice = json_text_at(status, "notice");
    const Record *record = gang_record(host_gang(run->host));
    bool new_attempt =
        !json_equal(json_at(status, "attempt"), json_at(before, "attempt")) && record->phase == PHASE_RUNNING;
    bool new_failure = record->phase == PHASE_RESTARTING &&
                       !json_equal(json_at(status, "lastFailure.message"), json_at(before, "lastFailure.message"));
    bool restarting =
        record->phase == PHASE_RESTARTING && !json_equal(json_at(status, "phase"), json_at(before, "phase"));
    bool slow = !live_has_view(run->live) && g_str_hash(message) != run->said &&
                clock_now() - run->said_at > SECONDS(5) &&
                (strstr(message, "staging") || strstr(message, "still trying"));
    bool new_notice = notice && !text_equal(notice, json_text_at(before, "notice"));
    if (new_notice || new_failure || restarting || new_attempt)
        live_make_room(run->live);
    if (new_notice)
        log_line("%s", notice);
    if (new_failure || restarting)
        log_line("Restarting because %s.", record->last_failure->message);
    else if (new_attempt && record->resumed_from)
        log_line("Resuming from checkpoint %s.", record->resumed_from);
    else if (slow)
        log_line("%s", message);
    if (slow) {
        run->said_at = clock_now();
        run->said = g_str_hash(message);
    }
}

static void take_status(Run *run) {
    json_take(&run->status, gang_status(host_gang(run->host), clock_now()));
    json_put(run->status, "store", json_text(run->job->home));
    json_put(run->status, "output", json_text(run->job->output));
    json_put(run->status, "stateFolder", json_text(run->job->state));
    json_put(run->object, "status", json_incref(run->status));
}

/* Training goes on even if the list of runs falls behind. */
static void save(void *data) {
    local_run_save(((Run *)data)->object, NULL);
}

static void drop_run(json_t **run) {
    g_autofree char *console = *run ? local_run_console(*run) : NULL;
    if (console)
        unlink(console);
    json_take(run, NULL);
}

static bool was_refused(const json_t *status) {
    return text_equal(json_text_at(status, "lastFailure.reason"), REASON_BAD_RESUME) && !json_at(status, "attempt");
}

static void on_advance(void *data) {
    Run *run = data;
    Gang *gang = host_gang(run->host);
    g_autoptr(json_t) before = json_incref(run->status);
    take_status(run);
    narrate(run, before);
    if (json_at(run->status, "attempt"))
        drop_run(&run->previous);
    live_update(run->live, run->status);
    /* The end is saved only after the last line of output, since whoever follows the run stops there. */
    if (!job_has_ended(run->object))
        timer_within(run->save, SAVE_WITHIN);
    else
        timer_cancel(run->save);
    /* The gang ends with this process, and the next run starts from the stored checkpoints: there is nothing to save.
     */
    if (!gang_is_saved(gang)) {
        gang_on_saved(gang, gang_revision(gang));
        host_wake(run->host);
    }
}

static void on_interrupt(void *data) {
    Run *run = data;
    live_make_room(run->live);
    if (run->policy.suspend || phase_is_final(gang_record(host_gang(run->host))->phase)) {
        run->abandoned = run->done = true;
        return;
    }
    log_line("Stopping; the workers may save first. Press Ctrl-C again to kill them.");
    run->policy.suspend = true;
    gang_set_policy(host_gang(run->host), &run->policy);
    host_wake(run->host);
}

static bool open_record(Run *run, const char *uid) {
    const LocalJob *job = run->job;
    g_autofree char *now = timestamp_format(clock_now());
    run->previous = local_run_in(job->state);
    run->object = json_deep_copy(job->manifest->object);
    json_put(run->object, "metadata.namespace", json_string(LOCAL_NAMESPACE));
    json_put(run->object, "metadata.uid", json_string(uid));
    json_put(run->object, "metadata.creationTimestamp", json_string(now));
    take_status(run);
    g_autofree char *console = local_run_console(run->object);
    if ((run->console = open(console, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return FAIL_ERRNO(&run->error, "cannot write %s", console);
    g_autoptr(GError) problem = NULL;
    if (local_run_save(run->object, &run->error) && !local_run_enlist(run->object, &problem))
        log_line("`mlt list --local` will not show this run: %s", problem->message);
    return !run->error;
}

/* A run that was refused as another experiment leaves the folder to the last one. */
static void close_record(Run *run) {
    take_status(run);
    fd_close(&run->console);
    if (run->previous && was_refused(run->status)) {
        drop_run(&run->object);
        run->object = g_steal_pointer(&run->previous);
    }
    drop_run(&run->previous);
    save(run);
    timer_cancel(run->save);
}

static void host_job(Run *run) {
    const LocalJob *job = run->job;
    g_autofree char *uid = random_hex(6), *key = random_hex(SHA256_BYTES), *code_digest = local_job_code_digest(job);
    run->host = host_new(run->loop, gang_new(uid, &run->policy, NULL, clock_now()), &(HostHandler){on_advance, run, 0});
    host_set_welcome(run->host, welcome_to_json(&(Welcome){.uid = uid,
                                                           .spec = job->manifest->spec,
                                                           .home = job->home,
                                                           .output = job->output,
                                                           .peer_key = key,
                                                           .code_digest = code_digest}));
    g_autoptr(Trigger) exits = trigger_on_signal(run->loop, SIGCHLD, reap, run),
                       interrupt = trigger_on_signal(run->loop, SIGINT, on_interrupt, run);
    g_autoptr(Trigger) termination = trigger_on_signal(run->loop, SIGTERM, on_interrupt, run);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autoptr(Trigger) saver = run->save = timer_new(run->loop, save, run);
    g_autoptr(GString) unwritten = run->unwritten = g_string_new(NULL);
    g_autoptr(Trigger) complaints = trigger_on_readable(run->loop, run->complaints[0], relay_complaints, run);
    print_in_blocks();
    open_record(run, uid);
    for (int node = 0; node < run->policy.nodes && !run->error; node++)
        start_agent(run, node);
    while (!run->done && !run->error)
        event_base_loop(run->loop, EVLOOP_ONCE);

    while (process_kill_descendants(NULL))
        waitpid(-1, NULL, 0);
    for (int node = 0; node < run->policy.nodes; node++)
        if (run->nodes[node].pid)
            close_node(&run->nodes[node]);
    gang_advance(host_gang(run->host), clock_now());
    close_record(run);
    relay_complaints(run);
    host_free(run->host);
    event_base_loop(run->loop, EVLOOP_NONBLOCK);
    g_clear_pointer(&run->live, live_free);
}

static bool conclude(const LocalJob *job, const json_t *status, GError **error) {
    const char *phase = json_text_at(status, "phase");
    if (was_refused(status))
        return FAIL(error, ERROR_INPUT, "%s", json_text_at(status, "lastFailure.message"));
    if (text_index(phase, WORDS("Succeeded", "Failed")) < 0)
        return FAIL(error, ERROR_FAILED, "Stopped. Run it again to %s.",
                    json_at(status, "checkpoint.uri") ? "resume from its checkpoint" : "start over");
    log_line("%s", json_text_at(status, "message"));
    g_autofree char *output = show_failure_output(status);
    g_auto(GStrv) files = folder_list(job->output, NULL);
    if (text_equal(phase, "Failed"))
        fputs(output, stderr);
    else if (strstr(job->output, "://") || (files && *files))
        log_line("The output is in %s", job->output);
    return text_equal(phase, "Succeeded");
}

bool run_command(Invocation *call, GError **error) {
    g_autofree char *state_folder = NULL;
    g_auto(ManifestOptions) changes = {0};
    g_auto(LocalJob) job = {0};
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("state-dir", 0, &state_folder, "DIR",
                            "For checkpoints, staged data and output (default .mlt/NAME beside the manifest)"),
                SET_OPTION(&changes), RUNTIME_OPTION(&changes));
    if (!command_parse(call, options, error) || !local_job_read(&job, call->words[1], &changes, state_folder, error) ||
        !local_paths_check(job.manifest, error))
        return false;
    const JobSpec *spec = job.manifest->spec;
    if (spec->nodes * spec->processes_per_node > MOST_LOCAL_PROCESSES)
        return FAIL(error, ERROR_INPUT, "%s asks for %d processes; the limit on one machine is %d", job.manifest->file,
                    spec->nodes * spec->processes_per_node, MOST_LOCAL_PROCESSES);
    g_auto(Fd) lock = local_run_lock(job.state, error);
    if (lock < 0)
        return false;

    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return FAIL_ERRNO(error, "cannot make a pipe");
    g_auto(Fd) reading = ends[0], writing = ends[1];
    g_autofree char *store = checkpoint_store_in(job.home);
    g_autofree LocalNode *nodes = g_new0(LocalNode, spec->nodes);
    g_autoptr(GHashTable) agents = g_hash_table_new(NULL, NULL);
    g_autoptr(Loop) loop = loop_new();
    Run run = {&job,
               gang_policy_of(spec, store),
               loop,
               .nodes = nodes,
               agents,
               live_new(loop),
               .complaints = {reading, writing},
               .said_at = clock_now()};
    run.policy.owns_store = job.owns_home;
    run.policy.suspend = false;
    run.policy.recovery.hold_on_failure = 0;
    host_job(&run);
    g_autoptr(json_t) status = run.status, object = run.object;
    if (run.error)
        g_propagate_error(error, run.error);
    return !run.error && conclude(&job, status, error);
}
