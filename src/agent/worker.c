#include "agent/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/escapes.h"
#include "base/files.h"
#include "gang/failure.h"

enum { LONGEST_LINE = 1024 * 1024, TAIL_BYTES = 8192, LONGEST_TAIL_LINE = 400 };

/* A progress bar redraws many times a second, and each redraw would be a line. */
#define REDRAW_INTERVAL SECONDS(1)

static void add_to_tail(Worker *worker, const char *line) {
    g_string_append_len(worker->tail, line, (gssize)strnlen(line, LONGEST_TAIL_LINE));
    g_string_append_c(worker->tail, '\n');
    if (worker->tail->len > (size_t)2 * TAIL_BYTES)
        g_string_erase(worker->tail, 0, strchr(worker->tail->str + TAIL_BYTES, '\n') + 1 - worker->tail->str);
}

static void on_line(void *data, const char *text, size_t length, char end) {
    WorkerPipe *pipe = data;
    Worker *worker = pipe->worker;
    WorkerLine line = {text, length, pipe == worker->pipes, .redraw = end == '\r' || escapes_mark_frame(text, length)};
    /* Bars wipe themselves out with spaces. */
    line.shown = !line.redraw || (strspn(text, " \b") < length && clock_now() - pipe->last_redraw >= REDRAW_INTERVAL);
    if (line.redraw && line.shown)
        pipe->last_redraw = clock_now();
    if (line.shown)
        add_to_tail(worker, text);
    worker->on_line(worker->data, worker, &line);
}

static ssize_t read_some(WorkerPipe *pipe) {
    char chunk[16384];
    ssize_t length = read(pipe->fd, chunk, sizeof chunk);
    if (length > 0)
        lines_feed(&pipe->lines, chunk, (size_t)length);
    if (length == 0) {
        g_clear_pointer(&pipe->trigger, trigger_free);
        lines_finish(&pipe->lines);
    }
    return length;
}

static void on_readable(void *pipe) {
    read_some(pipe);
}

static void prepare_child(G_GNUC_UNUSED void *data) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
}

Worker *worker_start(Loop *loop, const WorkerPlan *plan, GError **error) {
    int control[2] = {-1, -1}, outputs[2];
    if (plan->with_control && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0) {
        FAIL_ERRNO(error, "cannot make a socket");
        return NULL;
    }
    g_auto(Fd) childs_end = control[1];
    GPid pid = 0;
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_CLOEXEC_PIPES;
    if (!g_spawn_async_with_pipes_and_fds(plan->folder, plan->command, plan->environment, flags, prepare_child, NULL,
                                          -1, -1, -1, &childs_end, &(int){WORKER_CONTROL_FD}, plan->with_control, &pid,
                                          NULL, &outputs[0], &outputs[1], error)) {
        fd_close(&control[0]);
        return NULL;
    }
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){
        .pid = pid,
        .rank = plan->rank,
        .label = plan->rank == NO_RANK ? g_strdup("setup") : g_strdup_printf("rank %d", plan->rank),
        .command = g_strdupv((GStrv)plan->command),
        .environment = g_strdupv((GStrv)plan->environment),
        .control = control[0],
        .tail = g_string_new(NULL),
        .on_line = plan->on_line,
        .data = plan->data,
    };
    for (int i = 0; i < 2; i++) {
        WorkerPipe *pipe = &worker->pipes[i];
        evutil_make_socket_nonblocking(outputs[i]);
        *pipe = (WorkerPipe){worker,
                             outputs[i],
                             trigger_on_readable(loop, outputs[i], on_readable, pipe),
                             {on_line, pipe, LONGEST_LINE, .split_at_return = true},
                             0};
    }
    worker_pause_output(worker, true);
    return worker;
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    for (int i = 0; i < 2; i++) {
        trigger_free(worker->pipes[i].trigger);
        lines_clear(&worker->pipes[i].lines);
        fd_close(&worker->pipes[i].fd);
    }
    fd_close(&worker->control);
    g_strfreev(worker->command);
    g_strfreev(worker->environment);
    g_string_free(worker->tail, true);
    g_free(worker->label);
    g_free(worker);
}

void worker_pause_output(Worker *worker, bool paused) {
    for (int i = 0; i < 2; i++)
        if (worker->pipes[i].trigger)
            trigger_pause(worker->pipes[i].trigger, paused);
}

void worker_drain(Worker *worker, bool to_the_end) {
    for (int i = 0; i < 2; i++) {
        /* Only what is there now, or a worker that never stops printing would keep us here. */
        int waiting = 0;
        ioctl(worker->pipes[i].fd, FIONREAD, &waiting);
        for (ssize_t length = 1; waiting > 0 && length > 0; waiting -= (int)length)
            length = read_some(&worker->pipes[i]);
        if (to_the_end)
            lines_finish(&worker->pipes[i].lines);
    }
}
