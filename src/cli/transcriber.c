#include "cli/transcriber.h"

#include "base/text.h"
#include "cli/local_runs.h"
#include "cli/output.h"

typedef struct {
    KubeFlags flags;
    json_t *job;
    Transcript *transcript;
    OutputFeed *feed;
    bool done;
} Transcriber;

static void on_line(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    transcript_add(((Transcriber *)data)->transcript, line, length);
}

static void on_change(void *data) {
    Transcriber *transcriber = data;
    const GError *error = output_feed_error(transcriber->feed);
    if (error)
        transcript_complain(transcriber->transcript, error->message);
    /* The log of a running pod has no end to reach. */
    if (error || !phase_is_final(job_phase(transcriber->job)) || output_feed_is_drained(transcriber->feed, false))
        transcript_catch_up(transcriber->transcript);
    transcriber->done = transcript_is_abandoned(transcriber->transcript);
}

/* The kubeconfig is read anew, and its current context may have changed since the dashboard started. */
static bool connect_to_job(Transcriber *transcriber, Cluster *cluster, GError **error) {
    const char *name = json_text_at(transcriber->job, "metadata.name");
    g_autoptr(json_t) job =
        cluster_open(cluster, &transcriber->flags, error) ? cluster_job(cluster, name, error) : NULL;
    return job && (json_equal(json_at(job, "metadata.uid"), json_at(transcriber->job, "metadata.uid")) ||
                   FAIL(error, ERROR_FAILED, "the current context has changed; start `mlt ui` again"));
}

/* The store has what pods that are gone printed, and what the kubelet has rotated away. */
static void read_stored(Transcriber *transcriber, Cluster *cluster) {
    g_autoptr(GError) error = NULL;
    if (!output_read(cluster, transcriber->job, &(OutputQuery){on_line, transcriber, .stored = true}, &error) &&
        !error_is(error, ERROR_NOT_FOUND)) {
        g_autofree char *problem = g_strconcat("The stored output is missing here: ", error->message, NULL);
        transcript_complain(transcriber->transcript, problem);
    }
    transcript_turn_page(transcriber->transcript);
    g_clear_pointer(&cluster->tunnel, tunnel_close);
}

static bool transcribe(Transcriber *transcriber, GError **error) {
    g_auto(Cluster) cluster = {0};
    if (job_is_local(transcriber->job))
        cluster.loop = loop_new();
    else if (connect_to_job(transcriber, &cluster, error))
        read_stored(transcriber, &cluster);
    else
        return false;
    g_autoptr(OutputFeed) feed = transcriber->feed =
        output_feed_start(&cluster, transcriber->job, &(OutputQuery){on_line, transcriber}, on_change);
    loop_run_until(cluster.loop, &transcriber->done);
    return true;
}

static void *run(void *data) {
    g_autofree Transcriber *transcriber = data;
    g_autoptr(Transcript) transcript = transcriber->transcript;
    g_autoptr(GError) error = NULL;
    if (!transcribe(transcriber, &error))
        transcript_give_up(transcript, error->message);
    json_decref(transcriber->job);
    return NULL;
}

void transcriber_start(const KubeFlags *flags, const json_t *job, Transcript *transcript) {
    Transcriber *transcriber = g_new(Transcriber, 1);
    *transcriber = (Transcriber){*flags, json_deep_copy(job), transcript_ref(transcript)};
    transcriber->flags.namespace = (char *)json_text_at(transcriber->job, "metadata.namespace");
    g_thread_unref(g_thread_new("transcriber", run, transcriber));
}
