#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cli/cluster.h"
#include "cli/show.h"
#include "spec/schema.h"

static json_t *row_of(const json_t *job, Millis now) {
    g_autofree char *age = show_age(json_text_at(job, "metadata.creationTimestamp"), now);
    int64_t step = json_int_or(job, "status.progress.step", -1);
    return json_pack("[s, s, s, s, o, o, s]", json_text_or(job, "metadata.namespace", ""),
                     json_text_or(job, "metadata.name", ""), json_text_or(job, "status.phase", "Queued"),
                     json_text_or(job, "status.nodes", "-"),
                     step < 0 ? json_string("-") : json_format("%" PRId64, step),
                     json_format("%" PRId64, json_int_or(job, "status.restarts", 0)), age);
}

static char *table_of(const json_t *jobs, bool with_namespace) {
    g_autoptr(json_t) rows = json_pack("[[sssssss]]", "NAMESPACE", "NAME", "PHASE", "NODES", "STEP", "RESTARTS", "AGE");
    JSON_EACH (job, (json_t *)jobs)
        json_array_append_new(rows, row_of(job, clock_now()));
    JSON_EACH (row, with_namespace ? NULL : rows)
        json_array_remove(row, 0);
    return show_table(rows);
}

bool list_command(Invocation *call, GError **error) {
    gboolean everywhere = false;
    g_autofree char *format = NULL;
    g_auto(Cluster) cluster = {0};
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("all-namespaces", 'A', &everywhere, "The jobs of every namespace"),
                TEXT_OPTION("output", 'o', &format, "FORMAT", "json or yaml"));
    if (!command_parse(call, options, error) || !show_check_format(format, error) ||
        !cluster_open(&cluster, &call->kube, error))
        return false;
    g_autofree char *path = kube_path(API_VERSION, JOB_KIND, everywhere ? NULL : kube_namespace(cluster.kube), NULL);
    g_autoptr(json_t) jobs = kube_list(cluster.kube, path, error);
    cluster_explain_missing(error);
    if (!jobs)
        return false;
    if (!format && !json_array_size(jobs)) {
        log_line("no jobs in %s", everywhere ? "any namespace" : kube_namespace(cluster.kube));
        return true;
    }
    g_autoptr(json_t) list = json_pack("{s:s, s:s, s:O}", "apiVersion", "v1", "kind", "List", "items", jobs);
    g_autofree char *text = format ? show_as(format, list) : table_of(jobs, everywhere);
    fputs(text, stdout);
    return true;
}
