#include <stdio.h>

#include "cli/cluster.h"
#include "cli/show.h"
#include "setup/gpus.h"

static json_t *number_at(const json_t *object, const char *key) {
    return json_format("%d", (int)json_int_or(object, key, 0));
}

static char *tables_of(const json_t *tally) {
    g_autoptr(json_t) nodes = json_pack("[[ssss]]", "NODE", "GPUS", "USED", "FREE"),
                      users = json_pack("[[ssss]]", "NAMESPACE", "JOB", "GPUS", "WAITING FOR");
    JSON_EACH (node, json_at(tally, "nodes"))
        json_array_append_new(
            nodes,
            json_pack("[Oooo]", json_at(node, "name"), number_at(node, "total"), number_at(node, "used"),
                      json_true_at(node, "usable")
                          ? json_format("%d", (int)(json_int_or(node, "total", 0) - json_int_or(node, "used", 0)))
                          : json_string("none: not ready, or cordoned")));
    JSON_EACH (user, json_at(tally, "users"))
        json_array_append_new(
            users, json_pack("[Oooo]", json_at(user, "namespace"),
                             json_format("%s%s", json_true_at(user, "job") ? "" : "pod/", json_text_at(user, "name")),
                             number_at(user, "used"), number_at(user, "waiting")));
    g_autofree char *by_node = show_table(nodes), *by_user = show_table(users), *summary = gpus_describe_free(tally);
    return g_strconcat(json_array_size(nodes) > 1 ? by_node : "", json_array_size(nodes) > 1 ? "\n" : "",
                       json_array_size(users) > 1 ? by_user : "", json_array_size(users) > 1 ? "\n" : "",
                       "GPUs: ", summary, "\n", NULL);
}

bool top_command(Invocation *call, GError **error) {
    g_autofree char *format = NULL;
    g_auto(Cluster) cluster = {0};
    if (!command_parse(call, OPTIONS(TEXT_OPTION("output", 'o', &format, "FORMAT", "json or yaml")), error) ||
        !show_check_format(format, error) || !cluster_open(&cluster, &call->kube, error))
        return false;
    g_autoptr(json_t) tally = gpus_survey(cluster.kube, error);
    g_autofree char *text = !tally ? NULL : format ? show_as(format, tally) : tables_of(tally);
    return text && fputs(text, stdout) >= 0;
}
