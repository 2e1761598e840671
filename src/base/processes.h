/* This process's descendants, from /proc, and helper programs. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, parent, group;
    char state; /* as ps shows it */
    bool exiting;
    unsigned long long cpu_ticks;
} ProcessInfo;

/* An array of ProcessInfo. Leaves out the children in `spared`, a set of pids, with all below them. */
GArray *process_descendants(GHashTable *spared);
/* Returns how many there were. They may have forked meanwhile, so call it until there are none. */
guint process_kill_descendants(GHashTable *spared);

/* The paths below `folder`, relative to it, that the process has open for writing. Adds them to a set of strings. */
void process_add_written_files(pid_t pid, const char *folder, GHashTable *paths);
bool process_catches(pid_t pid, int signal);

typedef struct {
    const char *const *command;
    const char *folder;             /* NULL for ours */
    const char *const *environment; /* NULL for ours */
    bool interactive, quiet;        /* it gets our standard input; its standard error is dropped */
} ProcessPlan;

/* Runs a program to its end and returns its output. If it ran and failed, the error is G_SPAWN_EXIT_ERROR's. */
GString *process_output(const ProcessPlan *plan, GError **error);
