#include "cli/follow.h"
#include "cli/output.h"

/* A log can be cut only by all ranks' lines, so one rank's last ones take a pass over the whole. */
typedef struct {
    const char *prefix;
    guint wanted;
    GQueue lines; /* of GString */
} LastLines;

static void free_line(void *line) {
    g_string_free(line, true);
}

static void keep_line(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    LastLines *last = data;
    if (!g_str_has_prefix(line, last->prefix))
        return;
    GString *kept = last->lines.length == last->wanted ? g_queue_pop_head(&last->lines) : g_string_new(NULL);
    g_queue_push_tail(&last->lines, g_string_append_len(g_string_truncate(kept, 0), line, (gssize)length));
}

static bool print_last_of_rank(Cluster *cluster, const json_t *job, const OutputQuery *query, GError **error) {
    Printer *printer = query->data;
    LastLines last = {printer->prefix, (guint)query->last};
    bool ok = output_read(
        cluster, job, &(OutputQuery){keep_line, &last, 0, query->stored, query->one_attempt, query->attempt}, error);
    for (GList *link = last.lines.head; link; link = link->next)
        printer_print(printer, ((GString *)link->data)->str, ((GString *)link->data)->len, '\n');
    g_queue_clear_full(&last.lines, free_line);
    return ok;
}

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
    if (last == 0)
        return FAIL(error, ERROR_INPUT, "--tail takes 1 or more");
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
        return (query.last && rank >= 0 ? print_last_of_rank : output_read)(&cluster, job, &query, error);
    g_autoptr(json_t) ended =
        follow_job(&cluster, job, &(FollowPlan){PHASE_SUCCEEDED, .logs = &printer, .last = query.last}, error);
    return ended != NULL;
}
