#include "cli/follow.h"
#include "cli/output.h"

bool logs_command(Invocation *call, GError **error) {
    gboolean follow = false, stored = false, raw = false;
    int attempt = -1, rank = -1, last = -1;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("follow", 'f', &follow, "Go on, across restarts, until the job has ended"),
                NUMBER_OPTION("rank", &rank, "Only this rank's lines"),
                NUMBER_OPTION("tail", &last, "Only the last N lines of each pod, or of a stored or local log"),
                FLAG_OPTION("stored", 0, &stored, "Read the store's copy, which has the pods that are gone too"),
                NUMBER_OPTION("attempt", &attempt, "Only this attempt's lines, from the store"),
                FLAG_OPTION("raw", 0, &raw, "Keep colours and other control sequences"));
    if (!command_parse(call, options, error))
        return false;
    if (last == 0 || (last > 0 && rank >= 0))
        return FAIL(error, ERROR_INPUT, "%s",
                    last ? "--tail counts every rank's lines; for one rank's, pipe the output to `tail`"
                         : "--tail takes 1 or more");
    if (follow && (stored || attempt >= 0))
        return FAIL(error, ERROR_INPUT, "--follow cannot go with --stored or --attempt, which read the store's copy");
    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) job = cluster_open_job(&cluster, call, error);
    if (!job)
        return false;
    print_in_blocks();
    Printer printer = {.raw = raw};
    if (rank >= 0)
        g_snprintf(printer.prefix, sizeof printer.prefix, "[rank %d] ", rank);
    OutputQuery query = {printer_print, &printer, MAX(last, 0), stored, attempt >= 0, attempt};
    if (!follow || job_has_ended(job))
        return output_read(&cluster, job, &query, error);
    g_autoptr(json_t) ended =
        follow_job(&cluster, job, &(FollowPlan){PHASE_SUCCEEDED, .logs = &printer, .last = query.last}, error);
    return ended != NULL;
}
