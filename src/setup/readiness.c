#include "setup/readiness.h"

#include "base/text.h"
#include "operator/names.h"

json_t *fetch_current(Kube *kube, const json_t *object) {
    g_autofree char *path = kube_path_of(object);
    return kube_request(kube, &(KubeRequest){.path = path}, NULL);
}

static json_t *pods_of_workload(Kube *kube, const json_t *workload) {
    void *label = json_object_iter(json_at(workload, "spec.selector.matchLabels"));
    g_autofree char *selector =
        g_strconcat(json_object_iter_key(label), "=", json_string_value(json_object_iter_value(label)), NULL);
    g_autofree char *path = kube_with(kube_path("v1", "Pod", json_text_at(workload, "metadata.namespace"), NULL),
                                      "labelSelector", selector);
    return kube_list(kube, path, NULL);
}

/* A volume that cannot be mounted shows only in an event. */
static char *last_warning(Kube *kube, const json_t *pod) {
    g_autofree char *selector =
        g_strconcat("type=Warning,involvedObject.uid=", json_text_at(pod, "metadata.uid"), NULL);
    g_autofree char *path =
        kube_with(kube_path("v1", "Event", json_text_at(pod, "metadata.namespace"), NULL), "fieldSelector", selector);
    g_autoptr(json_t) events = kube_list(kube, path, NULL);
    return g_strdup(json_text_at(json_array_get(events, json_array_size(events) - 1), "message"));
}

static char *explain_pods(Kube *kube, const json_t *workload) {
    g_autoptr(json_t) pods = pods_of_workload(kube, workload);
    JSON_EACH (pod, pods) {
        const json_t *container = json_array_get(json_at(pod, "status.containerStatuses"), 0);
        if (json_true_at(container, "ready"))
            continue;
        const char *stated =
            json_text_or(container, "lastState.terminated.message", json_text_at(container, "state.waiting.message"));
        g_autofree char *why = stated ? g_strdup(stated) : last_warning(kube, pod);
        return g_strdup_printf("pod %s: %s", json_text_at(pod, "metadata.name"), why ? why : "it is starting");
    }
    return g_strdup(json_text_or(json_find(json_at(workload, "status.conditions"), "type", "ReplicaFailure"), "message",
                                 "its pods are starting"));
}

static bool has_rolled_out(const json_t *deployment) {
    bool ready =
        json_equal(json_at(deployment, "status.observedGeneration"), json_at(deployment, "metadata.generation"));
    for (const char *const *count = WORDS("status.replicas", "status.updatedReplicas", "status.availableReplicas");
         *count; count++)
        ready = ready && json_equal(json_at(deployment, *count), json_at(deployment, "spec.replicas"));
    return ready;
}

static bool has_leader(Kube *kube, const json_t *deployment) {
    g_autofree char *path = kube_path("coordination.k8s.io/v1", "Lease", OPERATOR_NAMESPACE, OPERATOR_NAME);
    g_autoptr(json_t) lease = kube_request(kube, &(KubeRequest){.path = path}, NULL),
                      pods = pods_of_workload(kube, deployment);
    const json_t *leader = json_find(pods, "metadata.name", json_text_at(lease, "spec.holderIdentity"));
    return leader && !json_at(leader, "metadata.deletionTimestamp");
}

static bool has_condition(const json_t *object, const char *type) {
    return text_equal(json_text_at(json_find(json_at(object, "status.conditions"), "type", type), "status"), "True");
}

char *readiness_obstacle(Kube *kube, const json_t *object) {
    const char *kind = json_text_at(object, "kind");
    if (text_index(kind, WORDS("Deployment", "Job", "CustomResourceDefinition")) < 0)
        return NULL;
    g_autoptr(json_t) current = fetch_current(kube, object);
    if (!current)
        return g_strdup("it cannot be read");
    if (text_equal(kind, "CustomResourceDefinition"))
        return has_condition(current, "Established") ? NULL : g_strdup("it is not established");
    if (text_equal(kind, "Job") ? !has_condition(current, "Complete") : !has_rolled_out(current))
        return explain_pods(kube, current);
    bool leaderless = text_equal(json_text_at(current, "metadata.name"), OPERATOR_NAME) && !has_leader(kube, current);
    return leaderless ? g_strdup("none of its pods has taken the lead") : NULL;
}
