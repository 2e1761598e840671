#include <stdio.h>

#include "cli/cluster.h"
#include "cli/transfer.h"
#include "spec/place.h"
#include "store/copy.h"

/* A file that changed under one try is listed afresh by the next, which skips all that is done. */
enum { TRIES = 3 };

typedef struct {
    const char *from, *to;
    StoreAccess access;
    Tally tally;
} Copy;

static json_t *copy(G_GNUC_UNUSED const json_t *arguments, void *context, Meter *meter, GError **error) {
    Copy *job = context;
    job->access.meter = meter;
    for (int tries = 1;; tries++) {
        meter->done_bytes = meter->total_bytes = 0;
        if (copy_tree(job->from, job->to, &job->access, &job->tally, error))
            return json_true();
        if (!error_is(*error, ERROR_CONFLICT) || tries == TRIES)
            return NULL;
        g_clear_error(error);
    }
}

static bool check_place(const char *text, bool must_exist, GError **error) {
    g_auto(Place) place = {0};
    if (!place_parse(text, &place, error))
        return false;
    if (!*text || place.kind == PLACE_CLAIM || place.kind == PLACE_CONFIG_MAP)
        return FAIL(error, ERROR_INPUT, "\"%s\" is not a place that can be reached from here", text);
    return place.kind != PLACE_LOCAL || !must_exist || g_file_test(text, G_FILE_TEST_EXISTS) ||
           FAIL(error, ERROR_INPUT, "there is no file or folder %s", text);
}

bool cp_command(Invocation *call, GError **error) {
    if (!command_parse(call, NULL, error) || !check_place(call->words[1], true, error) ||
        !check_place(call->words[2], false, error))
        return false;
    Copy job = {call->words[1], call->words[2]};
    g_auto(Cluster) cluster = {0};
    if (!cluster_reach_store_if_named(&cluster, &call->kube, &job.access, error))
        return false;
    Millis started = clock_now();
    g_autoptr(json_t) done = transfer_run("Comparing", copy, &job, error);
    g_autofree char *size = g_format_size((guint64)job.tally.bytes);
    if (done)
        printf("%u copied (%s), %u already there, in %.1fs\n", job.tally.copied, size, job.tally.skipped,
               (double)(clock_now() - started) / 1000);
    return done != NULL;
}
