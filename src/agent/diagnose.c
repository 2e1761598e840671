#include "agent/diagnose.h"

#include <sys/wait.h>

#include "base/text.h"

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

static char *subject(int node, int rank) {
    return rank == NO_RANK ? g_strdup_printf("setup on node %d", node)
                           : g_strdup_printf("rank %d on node %d", rank, node);
}

/* What Gloo, NCCL, the rendezvous store, JAX, TensorFlow and XGBoost say when the other end has gone. */
static bool tells_of_a_lost_peer(const char *output) {
    return text_contains_any(
        output, WORDS("Connection closed by peer", "Connection reset by peer", "Broken pipe", "DistNetworkError",
                      "DistStoreError", "ncclRemoteError", "remote process exited", "Failed to recv, got 0 bytes",
                      "connectFullMesh failed", "Watchdog caught collective operation timeout",
                      "JAX distributed service detected fatal errors", "Collective ops is aborted by",
                      "Error received from peer", "Poll error condition"));
}

/* The line that names a Python exception, which need not be the last. */
static char *exception_in(const char *output) {
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", 0);
    for (guint i = g_strv_length(lines); i-- > 0;) {
        const char *line = lines[i];
        if (text_matches(line, "^\\[rank[0-9]+\\]: "))
            line = strchr(line, ' ') + 1;
        if (text_matches(line, "^[\\w.]*(Error|Exception|error)(: |$)"))
            return g_strdup_printf(" (%.200s)", line);
    }
    return g_strdup("");
}

Failure *diagnose_exit(const Ending *ending) {
    g_autofree char *who = subject(ending->node, ending->rank), *tail = failure_tail(ending->output),
                    *exception = exception_in(tail);
    g_autofree char *limit = g_format_size_full((guint64)ending->memory_limit, G_FORMAT_SIZE_IEC_UNITS);
    int signal = WIFSIGNALED(ending->wait_status) ? WTERMSIG(ending->wait_status) : 0;
    int code = signal ? EXIT_SIGNAL_BASE + signal : WEXITSTATUS(ending->wait_status), node = ending->node;
    bool lost_peer = signal != SIGKILL && tells_of_a_lost_peer(tail);
    Failure *failure;
    if (ending->oom_kill_seen && !lost_peer && ending->memory_limit)
        failure = failure_new("OutOfMemory", FAULT_JOB, node,
                              "%s ran out of memory; the limit is %s (resources.memory)", who, limit);
    else if (ending->oom_kill_seen && !lost_peer)
        failure = failure_new("OutOfMemory", FAULT_JOB, node, "%s ran out of the machine's memory", who);
    else if (signal)
        failure = failure_new("Signal", FAULT_JOB, node, "%s was killed by SIG%s (%s)", who,
                              sigabbrev_np(signal) ? sigabbrev_np(signal) : "RT", strsignal(signal));
    else if ((code == EXIT_NOT_FOUND && text_contains_any(tail, WORDS("not found", "No such file"))) ||
             (code == 2 && text_contains_any(tail, WORDS(": can't open file '"))))
        failure = failure_new("CommandNotFound", FAULT_FATAL, node, "%s could not find its command or script (%s)", who,
                              strrchr(tail, '\n') ? strrchr(tail, '\n') + 1 : tail);
    else
        failure = failure_new(ending->rank == NO_RANK ? "SetupFailed" : REASON_EXIT_CODE, FAULT_JOB, node,
                              "%s exited with code %d%s", who, code, exception);
    failure->rank = ending->rank;
    failure->exit_code = code;
    failure->secondary = lost_peer && ending->rank != NO_RANK;
    failure->output = g_steal_pointer(&tail);
    return failure;
}

Failure *diagnose_spawn(int node, int rank, const char *program, const GError *error) {
    g_autofree char *who = subject(node, rank);
    bool missing = g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT);
    bool passing = g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK) ||
                   g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOMEM);
    Failure *failure = missing ? failure_new("CommandNotFound", FAULT_FATAL, node,
                                             "%s could not start: the command \"%s\" was not found", who, program)
                               : failure_new("CannotStart", passing ? FAULT_JOB : FAULT_FATAL, node,
                                             "%s could not start: %s", who, error->message);
    failure->rank = rank;
    failure->exit_code = missing ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
    return failure;
}
