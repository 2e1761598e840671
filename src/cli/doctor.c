/* Checks a cluster as a job would meet it: by reading, and then with a trial job. */
#include <stdio.h>

#include "base/digest.h"
#include "base/embedded.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "cli/show.h"
#include "operator/digests.h"
#include "operator/names.h"
#include "operator/places.h"
#include "setup/findings.h"
#include "setup/probe.h"
#include "setup/readiness.h"
#include "spec/place.h"
#include "spec/template.h"

#define POLL_MICROSECONDS 200000
#define OPERATOR_ANSWERS_WITHIN SECONDS(15)

static json_t *list_for(json_t *findings, Kube *kube, const char *api_version, const char *kind, const char *topic) {
    g_autoptr(GError) error = NULL;
    g_autofree char *path = kube_path(api_version, kind, NULL, NULL);
    json_t *items = kube_list(kube, path, &error);
    if (error)
        finding_add(findings, UNKNOWN, topic, "An administrator's `mlt doctor` can.", "%s", error->message);
    return items;
}

/* Returns whether jobs may be created. */
static bool check_permissions(json_t *findings, Kube *kube) {
    static const char *const NEEDS[][4] = {{"create", "mlt.dev", "mltrainings"},
                                           {"delete", "mlt.dev", "mltrainings"},
                                           {"watch", "mlt.dev", "mltrainings"},
                                           {"create", "", "configmaps"},
                                           {"list", "", "pods"},
                                           {"get", "", "pods", "log"}};
    g_autofree char *path = kube_path("authorization.k8s.io/v1", "SelfSubjectAccessReview", NULL, NULL);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(NEEDS); i++) {
        const char *const *need = NEEDS[i];
        g_autoptr(json_t) question = json_pack("{s:{s:{s:s, s:s, s:s, s:s, s:s*}}}", "spec", "resourceAttributes",
                                               "namespace", kube_namespace(kube), "verb", need[0], "group", need[1],
                                               "resource", need[2], "subresource", need[3]);
        g_autoptr(json_t) answer = kube_request(kube, &(KubeRequest){"POST", path, question}, NULL);
        if (!json_true_at(answer, "status.allowed"))
            g_string_append_printf(lacking, "%s%s %s%s", lacking->len ? ", " : "", need[0], need[2],
                                   need[3] ? "/log" : "");
    }
    g_autofree char *fix = g_strdup_printf(
        "Ask for `kubectl -n %s create rolebinding NAME --clusterrole=edit --user=YOU`.", kube_namespace(kube));
    if (lacking->len)
        finding_add(findings, PROBLEM, "Permissions", fix, "you may not %s", lacking->str);
    else
        finding_add(findings, FINE, "Permissions", NULL, "you may run jobs in %s", kube_namespace(kube));
    return !lacking->len;
}

/* Polls until the job has that field, or has ended. */
static json_t *await(const Cluster *cluster, const char *name, const char *field, Millis patience, GError **error) {
    for (Millis deadline = clock_now() + patience;; g_usleep(POLL_MICROSECONDS)) {
        g_autoptr(json_t) job = cluster_job(cluster, name, error);
        if (!job || json_at(job, field) || phase_is_final(job_phase(job)) || clock_now() > deadline)
            return g_steal_pointer(&job);
    }
}

static void explain_silent_operator(json_t *findings, Kube *kube) {
    g_autoptr(json_t) deployment = json_pack("{s:s, s:s, s:{s:s, s:s}}", "apiVersion", "apps/v1", "kind", "Deployment",
                                             "metadata", "name", OPERATOR_NAME, "namespace", OPERATOR_NAMESPACE);
    g_autofree char *why = readiness_obstacle(kube, deployment);
    finding_add(findings, PROBLEM, "Operator",
                why ? "Run `mlt install --image REF`, with an image that the nodes can pull."
                    : "Add the namespace with `mlt install --team NS`.",
                "it does not answer: %s", why ? why : "it runs, so it may be limited to other namespaces");
}

static json_t *machines_of(Kube *kube, const char *name) {
    g_autofree char *selector = g_strconcat(JOB_LABEL "=", name, NULL),
                    *path = kube_with(kube_path("v1", "Pod", kube_namespace(kube), NULL), "labelSelector", selector);
    g_autoptr(json_t) pods = kube_list(kube, path, NULL);
    json_t *machines = json_object();
    JSON_EACH (pod, pods)
        json_object_set_new(machines, json_text_or(pod, "spec.nodeName", "no node"), json_true());
    return machines;
}

static bool follow_trial(json_t *findings, const Cluster *cluster, const char *name, const char *store, Millis timeout,
                         GError **error) {
    g_autoptr(json_t) seen = await(cluster, name, "status.agentImage", MIN(timeout, OPERATOR_ANSWERS_WITHIN), error);
    const char *image = json_text_at(seen, "status.agentImage");
    if (seen && !json_at(seen, "status"))
        explain_silent_operator(findings, cluster->kube);
    else if (seen && !image)
        finding_add(findings, PROBLEM, "Trial job", "Choose a team's namespace with -n.", "%s",
                    json_text_or(seen, "status.message", ""));
    if (!image)
        return seen != NULL;
    finding_add(findings, FINE, "Operator", NULL, "it answers, with the image %s", image);
    g_autoptr(json_t) patch = json_pack("{s:{s:s, s:b}}", "spec", "image", image, "suspend", false);
    g_autoptr(json_t) patched = cluster_job_request(cluster, name, "",
                                                    (KubeRequest){"PATCH", .body = patch, MERGE_PATCH}, error),
                      last = patched ? await(cluster, name, "status.completionTime", timeout, error) : NULL,
                      machines = machines_of(cluster->kube, name);
    if (last)
        findings_on_trial(findings, json_at(last, "status"), machines, store);
    return last != NULL;
}

static void run_trial(json_t *findings, const Cluster *cluster, bool has_default_class, Millis timeout) {
    g_autoptr(json_t) settings = kube_get(cluster->kube, "v1", "ConfigMap", NAMESPACE_STORE, NULL),
                      digest = digest_store(settings);
    const char *store = json_text_at(digest, "uri");
    g_autofree char *suffix = random_hex(3), *name = g_strconcat("mlt-doctor-", suffix, NULL),
                    *home = places_home_in(store, kube_namespace(cluster->kube), name),
                    *place = home ? place_join(home, "probe") : g_strdup("");
    g_autoptr(json_t) template = embedded_document("deploy/trial.yaml"),
                      values = json_pack("{s:s, s:s, s:b}", "name", name, "place", place, "hasDefaultClass",
                                         has_default_class),
                      job = template_fill(template, values);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) created = cluster_job_request(cluster, NULL, "", (KubeRequest){"POST", .body = job}, &error);
    if (!created || !follow_trial(findings, cluster, name, store, timeout, &error))
        finding_add(findings, PROBLEM, "Operator", "Run `mlt install --image REF`.", "%s", error->message);
    if (created)
        cluster_delete_job(cluster, name, false, NULL);
}

static char *report_of(const json_t *findings) {
    GString *text = g_string_new(NULL);
    JSON_EACH (finding, (json_t *)findings) {
        g_string_append_printf(text, "%-12s %-16s %s\n", json_text_at(finding, "verdict"),
                               json_text_at(finding, "topic"), json_text_at(finding, "text"));
        if (json_at(finding, "fix"))
            g_string_append_printf(text, "%-29s %s\n", "", json_text_at(finding, "fix"));
    }
    return g_string_free(text, false);
}

bool doctor_command(Invocation *call, GError **error) {
    g_autofree char *format = NULL, *timeout_text = NULL, *probe = NULL;
    Millis timeout = MINUTES(2);
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("output", 'o', &format, "FORMAT", "json or yaml"),
        TEXT_OPTION("timeout", 0, &timeout_text, "DURATION", "How long the trial job may take (default 2m)"),
        {"probe", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &probe, "Be a worker of the trial job", "URI"});
    if (!command_parse(call, options, error) || !show_check_format(format, error) ||
        !command_parse_duration("--timeout", timeout_text, &timeout, error))
        return false;
    if (probe)
        exit(probe_run(probe));
    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) version = cluster_open(&cluster, &call->kube, error)
                                    ? kube_request(cluster.kube, &(KubeRequest){.path = "/version"}, error)
                                    : NULL;
    if (!version)
        return false;
    g_autoptr(json_t) findings = json_array();
    findings_on_version(findings, version);
    bool may_run = check_permissions(findings, cluster.kube);
    g_autoptr(json_t) classes =
                          list_for(findings, cluster.kube, "storage.k8s.io/v1", "StorageClass", "Storage classes"),
                      nodes = list_for(findings, cluster.kube, "v1", "Node", "GPUs");
    bool has_default_class = classes && findings_on_classes(findings, classes);
    if (nodes)
        findings_on_gpus(findings, nodes);
    if (may_run)
        run_trial(findings, &cluster, has_default_class, timeout);
    g_autofree char *text = format ? show_as(format, findings) : report_of(findings);
    fputs(text, stdout);
    return !json_find(findings, "verdict", PROBLEM);
}
