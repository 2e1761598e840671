#include "operator/pod_view.h"

#include "agent/pod_layout.h"
#include "base/text.h"
#include "operator/names.h"
#include "spec/schema.h"

enum { UID_PREFIX_LENGTH = 4 };

static Failure *explain_end(const PodView *view, const json_t *container, const json_t *end) {
    const char *name = json_text_or(container, "name", ""), *reason = json_text_or(end, "reason", "");
    const char *limit = json_text_at(container, "resources.limits.memory"), *message = json_text_or(end, "message", "");
    int code = (int)json_int_or(end, "exitCode", 0), node = view->node;
    Failure *failure;
    if (text_equal(reason, "OOMKilled") && limit)
        failure = failure_new("OutOfMemory", FAULT_JOB, node,
                              "pod %s ran out of memory; the limit is %s (resources.memory)", view->name, limit);
    else if (text_equal(reason, "OOMKilled"))
        failure = failure_new("OutOfMemory", FAULT_JOB, node, "pod %s ran out of its machine's memory", view->name);
    else if (text_index(reason, WORDS("StartError", "ContainerCannotRun")) >= 0)
        failure = failure_new("CannotStart", FAULT_FATAL, node, "container %s of pod %s cannot start: %s", name,
                              view->name, message);
    else if (text_index(reason, WORDS("Unknown", "ContainerStatusUnknown")) >= 0)
        failure =
            failure_new("NodeRestarted", FAULT_CLUSTER, node, "pod %s was stopped along with its machine", view->name);
    else
        failure = failure_new("ContainerFailed", FAULT_JOB, node, "container %s of pod %s exited with code %d", name,
                              view->name, code);
    failure->exit_code = code;
    failure->output = failure_tail(message);
    return failure;
}

static void read_end(PodView *view, const json_t *container, const json_t *status) {
    const json_t *end = json_at(status, "state.terminated") ? json_at(status, "state.terminated")
                                                            : json_at(status, "lastState.terminated");
    int64_t code = json_int_or(end, "exitCode", 0);
    bool told_to_end = code == AGENT_TERMINATED && text_equal(json_text_at(container, "name"), TRAINER);
    if (code == 0 || told_to_end || view->terminating || view->failure)
        return;
    view->failure = explain_end(view, container, end);
    view->failure_id = g_strdup(json_text_or(end, "containerID", ""));
}

static void read_waiting(PodView *view, const json_t *container, const json_t *status) {
    const char *reason = json_text_at(status, "state.waiting.reason"),
               *message = json_text_or(status, "state.waiting.message", "");
    if (!reason || view->waiting || text_index(reason, WORDS("PodInitializing", "ContainerCreating")) >= 0)
        return;
    const char *image = json_text_or(container, "image", "");
    if (text_index(reason, WORDS("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")) < 0) {
        view->waiting = g_strdup_printf("container %s of pod %s is waiting: %s", json_text_or(container, "name", ""),
                                        view->name, *message ? message : reason);
        return;
    }
    view->pull_failure = failure_new("ImagePull", FAULT_FATAL, view->node, "pod %s cannot pull the image %s: %s",
                                     view->name, image, message);
    view->waiting = g_strdup(view->pull_failure->message);
    view->pull_is_hopeless = text_index(reason, WORDS("InvalidImageName", "ErrImageNeverPull")) >= 0 ||
                             text_contains_any(message, WORDS(": not found", "manifest unknown", "pull access denied",
                                                              "401 Unauthorized", "403 Forbidden"));
}

static void read_containers(PodView *view, const json_t *containers, const json_t *statuses) {
    JSON_EACH (container, (json_t *)containers) {
        const json_t *status = json_find(statuses, "name", json_text_at(container, "name"));
        read_waiting(view, container, status);
        if (!json_at(container, "restartPolicy"))
            read_end(view, container, status);
    }
}

static void read_eviction(PodView *view, const json_t *pod) {
    const char *reason = json_text_at(pod, "status.reason"), *message = json_text_or(pod, "status.message", "");
    const json_t *disruption = json_find(json_at(pod, "status.conditions"), "type", "DisruptionTarget"),
                 *by_kueue = json_find(json_at(pod, "status.conditions"), "type", "TerminationTarget");
    /* The kubelet's words for a pod that outgrew its own ephemeral-storage or emptyDir limit. */
    if (text_equal(reason, "Evicted") && text_matches(message, "exceed(s|ed) .*limit"))
        view->failure = failure_new("OutOfDisk", FAULT_JOB, view->node, "pod %s outgrew its disk (resources.disk): %s",
                                    view->name, message);
    else if (reason && view->over)
        view->failure = failure_new("Evicted", FAULT_CLUSTER, view->node, "pod %s was ended by its node (%s): %s",
                                    view->name, reason, message);
    else if (view->terminating && text_equal(json_text_at(disruption, "reason"), "PreemptionByScheduler"))
        view->failure = failure_new(REASON_PREEMPTED, FAULT_CLUSTER, view->node,
                                    "pod %s was preempted by one of higher priority", view->name);
    else if (view->terminating && text_equal(json_text_at(disruption, "status"), "True"))
        view->failure = failure_new("Evicted", FAULT_CLUSTER, view->node, "pod %s was evicted (%s)", view->name,
                                    json_text_or(disruption, "message", ""));
    else if (view->terminating && by_kueue)
        view->failure = failure_new("Evicted", FAULT_CLUSTER, view->node, "Kueue stopped pod %s (%s)", view->name,
                                    json_text_or(by_kueue, "message", ""));
    view->failure_id = view->failure ? g_strdup(view->failure->reason) : NULL;
}

static void read_refusal(PodView *view, const json_t *pod, const json_t *scheduled) {
    const char *message = json_text_or(scheduled, "message", ""),
               *queue =
                   json_string_value(json_object_get(json_at(pod, "metadata.labels"), "kueue.x-k8s.io/queue-name"));
    if (queue && json_at(pod, "spec.schedulingGates")) {
        view->waiting = g_strdup_printf("Kueue has not admitted it from the queue %s", queue);
        return;
    }
    /* The scheduler goes on to say why it preempts nothing, which is mostly the same again. */
    g_autofree char *verdict = g_strdup(message);
    for (const char *const *tail = WORDS(" no new claims to deallocate", " preemption: "); *tail; tail++)
        if (strstr(verdict, *tail))
            *strstr(verdict, *tail) = '\0';
    view->waiting = g_strdup_printf("pod %s cannot be scheduled: %s", view->name, verdict);
    view->lacks_volume = text_contains_any(verdict, WORDS("didn't find available persistent volumes", "VolumeBinding"));
    bool short_of_room =
        text_matches(verdict, "Insufficient|Too many pods|free ports|anti-affinity|no nodes available");
    view->block = short_of_room && !view->lacks_volume ? BLOCK_ROOM : BLOCK_FOR_GOOD;
}

static void read_status(PodView *view, const json_t *pod) {
    const json_t *trainer = json_find(json_at(pod, "status.containerStatuses"), "name", TRAINER);
    const json_t *scheduled = json_find(json_at(pod, "status.conditions"), "type", "PodScheduled");
    view->over = text_index(json_text_at(pod, "status.phase"), WORDS("Succeeded", "Failed")) >= 0;
    view->agent_started = json_at(trainer, "state.running") || json_at(trainer, "state.terminated");
    view->agent_done = view->over || json_int_or(trainer, "state.terminated.exitCode", -1) == 0;
    view->unschedulable = text_equal(json_text_at(scheduled, "status"), "False");
    if (view->unschedulable)
        read_refusal(view, pod, scheduled);
    view->held_by_kueue =
        view->terminating && json_has_text(json_at(pod, "metadata.finalizers"), KUEUE_FINALIZER) &&
        (view->over || !view->machine || json_int_or(pod, "metadata.deletionGracePeriodSeconds", 0) == 0);
    view->needs_user = text_matches(json_text_or(trainer, "state.waiting.message", ""), "has runAsNonRoot and image") &&
                       !json_at(pod, "spec.securityContext.runAsUser");
    read_eviction(view, pod);
    read_containers(view, json_at(pod, "spec.initContainers"), json_at(pod, "status.initContainerStatuses"));
    read_containers(view, json_at(pod, "spec.containers"), json_at(pod, "status.containerStatuses"));
    if (!view->waiting && !view->agent_started)
        view->waiting =
            g_strdup_printf("pod %s is %s", view->name,
                            view->machine ? "pulling its images and mounting its volumes" : "being scheduled");
}

PodView *pod_view_read(const json_t *pod) {
    const json_t *owner = json_find(json_at(pod, "metadata.ownerReferences"), "kind", JOB_KIND),
                 *annotations = json_at(pod, "metadata.annotations");
    const char *name = json_text_or(pod, "metadata.name", ""), *suffix = strrchr(name, '-');
    const char *index = json_string_value(json_object_get(json_at(pod, "metadata.labels"), NODE_LABEL));
    guint64 node = 0;
    if (!json_true_at(owner, "controller") || !index ||
        !g_ascii_string_to_unsigned(index, 10, 0, G_MAXINT, &node, NULL))
        return NULL;
    PodView *view = g_new(PodView, 1);
    *view = (PodView){
        .uid = g_strdup(json_text_or(pod, "metadata.uid", "")),
        .name = g_strdup(name),
        .namespace = g_strdup(json_text_or(pod, "metadata.namespace", "")),
        .job_uid = g_strdup(json_text_or(owner, "uid", "")),
        .digest = g_strdup(json_string_value(json_object_get(annotations, SPEC_ANNOTATION))),
        .claims = g_strdup(json_string_value(json_object_get(annotations, CLAIMS_ANNOTATION))),
        .machine = g_strdup(json_text_at(pod, "spec.nodeName")),
        .node = (int)node,
        .generation = suffix && strlen(suffix) > UID_PREFIX_LENGTH
                          ? (int)(g_ascii_strtoull(suffix + 1 + UID_PREFIX_LENGTH, NULL, 10) % 1000000000)
                          : 0,
        .created_at = timestamp_parse(json_text_at(pod, "metadata.creationTimestamp")),
        .avoids_a_machine = json_object_get(annotations, AVOID_ANNOTATION) != NULL,
        .humble = json_object_get(annotations, HUMBLE_ANNOTATION) != NULL,
        .terminating = json_at(pod, "metadata.deletionTimestamp") != NULL,
    };
    read_status(view, pod);
    return view;
}

void pod_view_free(PodView *view) {
    if (!view)
        return;
    g_free(view->uid);
    g_free(view->name);
    g_free(view->namespace);
    g_free(view->job_uid);
    g_free(view->digest);
    g_free(view->claims);
    g_free(view->machine);
    g_free(view->waiting);
    g_free(view->failure_id);
    failure_unref(view->pull_failure);
    failure_unref(view->failure);
    g_free(view);
}
