#include "setup/findings.h"

#include "base/text.h"
#include "operator/digests.h"
#include "operator/names.h"
#include "setup/gpus.h"
#include "setup/probe.h"

enum { OLDEST_MINOR = 30 };

void finding_add(json_t *findings, const char *verdict, const char *topic, const char *fix, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments), *printable = text_printable(text, 1000);
    va_end(arguments);
    json_array_append_new(findings, json_pack("{s:s, s:s, s:s, s:s*}", "verdict", verdict, "topic", topic, "text",
                                              printable, "fix", fix));
}

void findings_on_version(json_t *findings, const json_t *version) {
    bool old = g_ascii_strtoll(json_text_or(version, "minor", "0"), NULL, 10) < OLDEST_MINOR;
    finding_add(findings, old ? PROBLEM : FINE, "Kubernetes", old ? "Upgrade the cluster to 1.30 or later." : NULL,
                "%s", json_text_or(version, "gitVersion", ""));
}

bool findings_on_classes(json_t *findings, const json_t *classes) {
    g_autoptr(json_t) digests = json_object();
    JSON_EACH (class, (json_t *)classes) {
        const char *name = json_text_at(class, "metadata.name");
        json_object_set_new(digests, name, digest_class(class));
        if (text_equal(json_text_at(class, "provisioner"), "openebs.io/provisioner-iscsi"))
            finding_add(findings, WARNING, "Storage classes", "Delete it, and run `mlt install --with openebs`.",
                        "%s names a provisioner that OpenEBS no longer has", name);
    }
    g_auto(GStrv) names = json_to_strv(digests);
    g_autofree char *all = g_strjoinv(", ", names);
    const char *chosen = digests_default(digests);
    if (chosen)
        finding_add(findings, FINE, "Storage classes", NULL, "%s; the default is %s", all, chosen);
    else if (*names)
        finding_add(findings, WARNING, "Storage classes",
                    "Name a storageClass in each volume, or annotate one with " DEFAULT_CLASS_ANNOTATION "=true.",
                    "%s; none is the default", all);
    else
        finding_add(findings, WARNING, "Storage classes", "Run `mlt install --with openebs:default=true`.",
                    "there is none, so jobs cannot have volumes");
    return chosen != NULL;
}

/* By the labels and taints of NVIDIA's tools and of the clouds. */
static bool looks_like_gpu_node(const json_t *node) {
    const json_t *labels = json_at(node, "metadata.labels");
    for (const char *const *label =
             WORDS("nvidia.com/gpu.present", "feature.node.kubernetes.io/pci-10de.present",
                   "k8s.amazonaws.com/accelerator", "cloud.google.com/gke-accelerator", "accelerator");
         *label; label++)
        if (json_object_get(labels, *label) && !text_equal(json_string_value(json_object_get(labels, *label)), "false"))
            return true;
    const char *type = json_string_value(json_object_get(labels, "node.kubernetes.io/instance-type"));
    return json_find(json_at(node, "spec.taints"), "key", GPU_RESOURCE) ||
           (type && text_matches(type, "^([gp][3-9][-a-z0-9]*\\.|(a[2-4]x?|g[24])-)"));
}

void findings_on_gpus(json_t *findings, const json_t *nodes) {
    int gpus = 0, with_gpus = 0, without = 0;
    const char *example = NULL;
    JSON_EACH (node, (json_t *)nodes) {
        int count = gpus_in(json_at(node, "status.allocatable"));
        gpus += count;
        with_gpus += count > 0;
        if (!count && looks_like_gpu_node(node) && !without++)
            example = json_text_at(node, "metadata.name");
    }
    if (without)
        finding_add(
            findings, PROBLEM, "GPUs",
            "Run `mlt install --with nvidia`. If the plugin runs there, check the node's driver and container toolkit.",
            "%d of the GPU nodes, such as %s, advertise no GPU", without, example);
    else if (gpus)
        finding_add(findings, FINE, "GPUs", NULL, "%d on %d of %zu nodes", gpus, with_gpus, json_array_size(nodes));
    else
        finding_add(findings, WARNING, "GPUs",
                    "If there are GPU nodes, run `mlt install --with nvidia`. A group that is scaled to zero is fine.",
                    "no node advertises one");
}

#define STORE_FIX "Check the ConfigMap and the Secret " NAMESPACE_STORE ", and that pods may reach the store."

static void findings_on_unfinished_trial(json_t *findings, const json_t *status, const char *store) {
    const char *message = json_text_or(status, "message", ""), *reason = json_text_at(status, "lastFailure.reason");
    if (store && (strstr(message, "staging its data") || text_equal(reason, "StagingFailed"))) {
        finding_add(findings, FINE, "Pod to operator", NULL, "the agents are in touch");
        finding_add(findings, PROBLEM, "Store", STORE_FIX, "%s", message);
    } else if (strstr(message, "waiting for node")) {
        finding_add(findings, PROBLEM, "Pod to operator",
                    "Let pods reach the Service " OPERATOR_NAME " in " OPERATOR_NAMESPACE
                    " on port 7443: check network policies, firewalls and kube-proxy.",
                    "the pods run, and their agents are not in touch");
    } else {
        finding_add(findings, PROBLEM, "Trial job", "Mend that, or give it longer with --timeout.", "%s", message);
    }
    finding_add(findings, UNKNOWN, "Pod to pod", NULL, "the trial job did not start");
}

void findings_on_trial(json_t *findings, const json_t *status, const json_t *machines, const char *store) {
    if (!store)
        finding_add(findings, WARNING, "Store",
                    "Run `mlt install --with seaweedfs`, or `mlt install --team NS` if one is installed.",
                    "the namespace has none, so checkpoints and output have only volumes to go to");
    int64_t code = json_int_or(status, "lastFailure.exitCode", 0);
    if (!text_equal(json_text_at(status, "phase"), "Succeeded") && code != PROBE_NO_PEER && code != PROBE_NO_STORE) {
        findings_on_unfinished_trial(findings, status, store);
        return;
    }
    const char *output = json_text_or(status, "lastFailure.output", "");
    g_auto(GStrv) names = json_to_strv(machines);
    g_autofree char *where = g_strjoinv(" and ", names);
    finding_add(findings, FINE, "Pod to operator", NULL, "the agents are in touch");
    if (code == PROBE_NO_PEER)
        finding_add(findings, PROBLEM, "Pod to pod",
                    "Let pods reach each other on every port: check the network plugin and the nodes' firewalls.",
                    "on %s: %s", where, output);
    else
        finding_add(findings, FINE, "Pod to pod", NULL, "two ranks on %s exchanged data", where);
    if (code == PROBE_NO_STORE)
        finding_add(findings, PROBLEM, "Store", STORE_FIX, "%s", output);
    else if (store && !code)
        finding_add(findings, FINE, "Store", NULL, "a pod wrote to %s, and read it back", store);
}
