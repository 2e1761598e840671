#include <stdio.h>

#include "cli/follow.h"
#include "cli/show.h"
#include "setup/gpus.h"

/* The operator sees only its own pods, so this is the CLI's to work out, for those who may list all. */
static void print_free_gpus(Kube *kube) {
    g_autoptr(json_t) tally = gpus_survey(kube, NULL);
    g_autofree char *free_gpus = tally ? gpus_describe_free(tally) : NULL;
    if (free_gpus)
        printf("%-14s%s; see `mlt top`\n", "Cluster GPUs:", free_gpus);
}

bool status_command(Invocation *call, GError **error) {
    g_autofree char *format = NULL;
    gboolean watch = false;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("output", 'o', &format, "json|yaml", "Print the whole object"),
                FLAG_OPTION("watch", 'w', &watch, "Show the live view, or each change, until the job has ended"));
    if (!command_parse(call, options, error) || !show_check_format(format, error))
        return false;
    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) job = cluster_open_job(&cluster, call, error);
    if (job && watch)
        json_take(&job, follow_job(&cluster, job, &(FollowPlan){PHASE_SUCCEEDED, .narrate = !format, .format = format},
                                   error));
    if (job && format && !watch)
        print_object(format, job, false);
    g_autofree char *text = job && !format ? show_job(job, clock_now()) : NULL;
    if (text)
        fputs(text, stdout);
    if (text && cluster.kube && strstr(json_text_or(job, "status.message", ""), " GPUs ("))
        print_free_gpus(cluster.kube);
    return job != NULL;
}
