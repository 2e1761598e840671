/* One child process, in a session of its own, with its output read line by line. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/lines.h"
#include "net/loop.h"

typedef struct Worker Worker;

typedef struct {
    const char *text;
    size_t length;
    bool is_stdout;
    bool redraw; /* a frame of a progress bar */
    bool shown;  /* false for most of those, which would fill the log */
} WorkerLine;

typedef void (*WorkerLineFn)(void *data, Worker *worker, const WorkerLine *line);

typedef struct {
    Worker *worker;
    int fd;
    Trigger *trigger;
    LineReader lines;
    Millis last_redraw;
} WorkerPipe;

struct Worker {
    pid_t pid; /* also its process group */
    bool exited;
    int rank;
    char *label;
    GStrv command, environment;
    int control; /* a socket to the Python hook, or -1 */
    WorkerPipe pipes[2];
    GString *tail;
    WorkerLineFn on_line;
    void *data;
};

/* The descriptor that the worker has the other end of `control` at. */
#define WORKER_CONTROL_FD 3

typedef struct {
    int rank; /* NO_RANK for the setup command */
    const char *const *command, *const *environment;
    const char *folder;
    bool with_control;
    WorkerLineFn on_line;
    void *data;
} WorkerPlan;

/* It starts with its output paused. */
Worker *worker_start(Loop *loop, const WorkerPlan *plan, GError **error);
/* Does not end the process. */
void worker_free(Worker *worker);

void worker_pause_output(Worker *worker, bool paused);
/* Delivers all that it has written so far; with `to_the_end`, also a last line that has no end. */
void worker_drain(Worker *worker, bool to_the_end);
