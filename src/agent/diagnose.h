/* From how a process ended to why, in words that a researcher can act on. Pure. */
#pragma once

#include "gang/failure.h"

typedef struct {
    int node, rank; /* NO_RANK is the setup command */
    int wait_status;
    bool oom_kill_seen;   /* the kernel killed something in this cgroup meanwhile */
    int64_t memory_limit; /* 0 if there is none */
    const char *output;
} Ending;

Failure *diagnose_exit(const Ending *ending);
/* `error` is g_spawn's. */
Failure *diagnose_spawn(int node, int rank, const char *program, const GError *error);
