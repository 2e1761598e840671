#include "setup/gpus.h"

#include "base/text.h"
#include "operator/demand.h"
#include "operator/digests.h"
#include "operator/names.h"
#include "spec/quantity.h"

int gpus_in(const json_t *resources) {
    double count = 0;
    const char *name;
    json_t *amount;
    json_object_foreach ((json_t *)resources, name, amount)
        if (g_str_has_suffix(name, "/gpu"))
            count += json_is_string(amount) ? quantity_parse(json_string_value(amount)) : json_number_value(amount);
    return (int)count;
}

static void add_to(json_t *object, const char *key, int count) {
    json_put(object, key, json_integer(json_int_or(object, key, 0) + count));
}

static json_t *sorted_values(const json_t *object) {
    g_auto(GStrv) keys = json_to_strv(object);
    strings_sort(keys);
    json_t *values = json_array();
    for (GStrv key = keys; *key; key++)
        json_array_append(values, json_object_get(object, *key));
    return values;
}

static json_t *gpus_tally(const json_t *nodes, const json_t *pods) {
    g_autoptr(json_t) machines = json_object(), users = json_object();
    JSON_EACH (node, (json_t *)nodes) {
        g_autoptr(json_t) digest = digest_machine(node);
        const char *name = json_text_at(node, "metadata.name");
        int total = gpus_in(json_at(digest, "allocatable"));
        if (total)
            json_object_set_new(machines, name,
                                json_pack("{s:s, s:i, s:i, s:b}", "name", name, "total", total, "used", 0, "usable",
                                          json_true_at(digest, "ready") && !json_true_at(digest, "cordoned")));
    }
    JSON_EACH (pod, (json_t *)pods) {
        g_autoptr(json_t) requests = pod_requests(pod);
        const char *job = json_string_value(json_object_get(json_at(pod, "metadata.labels"), JOB_LABEL)),
                   *machine = json_text_at(pod, "spec.nodeName");
        const char *namespace = json_text_at(pod, "metadata.namespace"),
                   *name = job ? job : json_text_at(pod, "metadata.name");
        g_autofree char *key = g_strconcat(namespace, " ", name, job ? "" : " pod", NULL);
        if (!gpus_in(requests))
            continue;
        if (!json_object_get(users, key))
            json_object_set_new(users, key,
                                json_pack("{s:s, s:s, s:b, s:i, s:i}", "namespace", namespace, "name", name, "job",
                                          job != NULL, "used", 0, "waiting", 0));
        add_to(json_object_get(users, key), machine ? "used" : "waiting", gpus_in(requests));
        add_to(json_object_get(machines, machine ? machine : ""), "used", gpus_in(requests));
    }
    return json_pack("{s:o, s:o}", "nodes", sorted_values(machines), "users", sorted_values(users));
}

json_t *gpus_survey(Kube *kube, GError **error) {
    g_autofree char *nodes_path = kube_path("v1", "Node", NULL, NULL),
                    *pods_path = kube_with(kube_path("v1", "Pod", NULL, NULL), "fieldSelector",
                                           "status.phase!=Succeeded,status.phase!=Failed");
    g_autoptr(json_t) nodes = kube_list(kube, nodes_path, error),
                      pods = nodes ? kube_list(kube, pods_path, error) : NULL;
    return pods ? gpus_tally(nodes, pods) : NULL;
}

char *gpus_describe_free(const json_t *tally) {
    int total = 0, free_in_all = 0, most = 0;
    JSON_EACH (node, json_at(tally, "nodes")) {
        int left =
            json_true_at(node, "usable") ? (int)(json_int_or(node, "total", 0) - json_int_or(node, "used", 0)) : 0;
        total += (int)json_int_or(node, "total", 0);
        free_in_all += MAX(left, 0);
        most = MAX(most, left);
    }
    return free_in_all ? g_strdup_printf("%d of %d free, at most %d on one node", free_in_all, total, most)
                       : g_strdup_printf("0 of %d free", total);
}
