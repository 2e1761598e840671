#include <stdio.h>

#include "cli/follow.h"
#include "cli/show.h"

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
    return job != NULL;
}
