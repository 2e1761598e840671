#include <stdio.h>

#include "cli/cluster.h"
#include "cli/show.h"

bool status_command(Invocation *call, GError **error) {
    g_autofree char *format = NULL;
    g_auto(Cluster) cluster = {0};
    if (!command_parse(call, OPTIONS(TEXT_OPTION("output", 'o', &format, "FORMAT", "json or yaml")), error) ||
        !show_check_format(format, error) || !cluster_open(&cluster, &call->kube, error))
        return false;
    g_autoptr(json_t) job = cluster_job(&cluster, call->words[1], error);
    if (!job)
        return false;
    g_autofree char *text = format ? show_as(format, job) : show_job(job, clock_now());
    fputs(text, stdout);
    return true;
}
