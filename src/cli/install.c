#include <stdio.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "operator/names.h"

#define DEFAULT_IMAGE "mlt.test/mlt:dev"
#define POLL_MICROSECONDS 100000

static json_t *read_pod_template(const char *file, GError **error) {
    g_autoptr(GString) text = file_read(file, MANIFEST_MAX_BYTES / 8, error);
    g_autoptr(YamlNode) source = text ? yaml_parse_one(file, text->str, text->len, error) : NULL;
    g_autoptr(json_t) template = source ? yaml_to_json(source, YAML_AS_KUBECTL) : NULL;
    g_autoptr(Problems) problems = problems_new();
    rules_check_pod_template(template, problems);
    if (template && (problems->len || !json_is_object(template)))
        FAIL(error, ERROR_INPUT, "%s: %s", file,
             problems->len ? ((Problem *)problems->pdata[0])->message : "a pod template is a mapping");
    error_mark(error, ERROR_INPUT);
    return *error ? NULL : g_steal_pointer(&template);
}

static void add_argument(json_t *container, const char *option, const char *value) {
    /* The kubelet would expand $(NAME) in it. */
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "$", "$$", 0);
    json_array_append_new(json_at(container, "args"), json_format("%s=%s", option, escaped->str));
}

static json_t *objects_to_install(const char *image, const json_t *overrides) {
    json_t *objects = embedded_documents("deploy/operator.yaml");
    g_autoptr(json_t) definitions = embedded_documents("deploy/crd.yaml");
    JSON_EACH (definition, definitions)
        json_array_insert(objects, 0, definition);
    json_t *container =
        json_array_get(json_at(json_find(objects, "kind", "Deployment"), "spec.template.spec.containers"), 0);
    g_autofree char *text = json_to_text(overrides);
    json_put(container, "image", json_text(image));
    add_argument(container, "--agent-image", image);
    if (json_object_size(overrides))
        add_argument(container, "--runtime-overrides", text);
    return objects;
}

static char *explain_pods(const json_t *pods) {
    JSON_EACH (pod, (json_t *)pods) {
        const json_t *container = json_array_get(json_at(pod, "status.containerStatuses"), 0);
        const char *why =
            json_text_or(container, "lastState.terminated.message", json_text_at(container, "state.waiting.message"));
        why = why ? why : json_text_at(json_find(json_at(pod, "status.conditions"), "type", "PodScheduled"), "message");
        if (why)
            return g_strdup_printf("pod %s: %s", json_text_at(pod, "metadata.name"), why);
    }
    return g_strdup("its pod has not taken the lead");
}

/* Why the operator is not ready; NULL once only new pods are left and one of them leads. */
static char *obstacle(Kube *kube) {
    g_autofree char *path =
        kube_with(kube_path("v1", "Pod", OPERATOR_NAMESPACE, NULL), "labelSelector", "app.kubernetes.io/name=mlt");
    g_autoptr(json_t) deployment = kube_get(kube, "apps/v1", "Deployment", OPERATOR_NAME, NULL);
    g_autoptr(json_t) lease = kube_get(kube, "coordination.k8s.io/v1", "Lease", OPERATOR_NAME, NULL),
                      pods = kube_list(kube, path, NULL);
    const json_t *leader = json_find(pods, "metadata.name", json_text_at(lease, "spec.holderIdentity"));
    bool ready =
        json_equal(json_at(deployment, "status.observedGeneration"), json_at(deployment, "metadata.generation")) &&
        leader && !json_at(leader, "metadata.deletionTimestamp");
    for (const char *const *count = WORDS("status.replicas", "status.updatedReplicas", "status.availableReplicas");
         *count; count++)
        ready = ready && json_equal(json_at(deployment, *count), json_at(deployment, "spec.replicas"));
    return ready ? NULL : explain_pods(pods);
}

static bool wait_until_ready(Kube *kube, Millis timeout, GError **error) {
    Millis deadline = clock_now() + timeout;
    for (;; g_usleep(POLL_MICROSECONDS)) {
        g_autofree char *why = obstacle(kube);
        if (!why)
            return true;
        if (clock_now() > deadline)
            return FAIL(error, ERROR_FAILED, "the operator is not ready: %s", why);
    }
}

bool install_command(Invocation *call, GError **error) {
    g_autofree char *image = NULL, *runtime_image = NULL, *template_file = NULL, *timeout_text = NULL;
    gboolean dry_run = false;
    Millis timeout = MINUTES(2);
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("image", 0, &image, "REF", "mlt's own image (default " DEFAULT_IMAGE ")"),
        TEXT_OPTION("runtime-image", 0, &runtime_image, "REF", "The image of the built-in runtimes"),
        TEXT_OPTION("runtime-pod-template", 0, &template_file, "FILE", "A pod template for the built-in runtimes"),
        TEXT_OPTION("timeout", 0, &timeout_text, "DURATION", "How long to wait for the operator (default 2m)"),
        FLAG_OPTION("dry-run", 0, &dry_run, "Only print the objects"));
    if (!command_parse(call, options, error) || !command_parse_duration("--timeout", timeout_text, &timeout, error))
        return false;
    if (call->kube.namespace && !text_equal(call->kube.namespace, OPERATOR_NAMESPACE))
        return FAIL(error, ERROR_INPUT, "mlt installs into " OPERATOR_NAMESPACE " and serves every namespace");
    g_autoptr(json_t) overrides = json_pack("{s:o*, s:o*}", "image", json_text(runtime_image), "podTemplate",
                                            template_file ? read_pod_template(template_file, error) : NULL);
    if (*error)
        return false;
    g_autoptr(json_t) objects = objects_to_install(image ? image : DEFAULT_IMAGE, overrides);
    JSON_EACH (object, dry_run ? objects : NULL) {
        g_autofree char *text = yaml_from_json(object);
        printf("---\n%s", text);
    }
    if (dry_run)
        return true;

    g_auto(Cluster) cluster = {0};
    text_take(&call->kube.namespace, g_strdup(OPERATOR_NAMESPACE));
    if (!cluster_open(&cluster, &call->kube, error))
        return false;
    JSON_EACH (object, objects) {
        g_autoptr(json_t) applied = kube_apply(cluster.kube, object, error);
        if (!applied)
            return false;
    }
    if (!wait_until_ready(cluster.kube, timeout, error))
        return false;
    puts("mlt is ready in " OPERATOR_NAMESPACE);
    return true;
}
