#include "operator/fixtures.h"

#include "base/embedded.h"
#include "base/text.h"
#include "operator/demand.h"
#include "spec/schema.h"
#include "spec/template.h"

static json_t *fill(const char *part, const json_t *values) {
    static json_t *parts;
    if (!parts)
        parts = embedded_document("deploy/job.yaml");
    return template_fill(json_at(parts, part), values);
}

const char *pod_field(const JobSpec *spec, const char *field) {
    const char *value = json_text_at(spec->json, field);
    for (const char *const *template = WORDS("runtimePodTemplate.spec", "podTemplate.spec"); *template; template ++)
        value = json_text_or(json_at(spec->json, *template), field, value);
    return value;
}

static bool scheduler_is(const JobSpec *spec, const char *pattern) {
    const char *name = pod_field(spec, "schedulerName");
    return name && text_matches(name, pattern);
}

static bool uses_volcano(const JobSpec *spec) {
    return scheduler_is(spec, "volcano");
}

static bool uses_coscheduling(const JobSpec *spec) {
    return scheduler_is(spec, "scheduler-plugins|coschedul");
}

bool is_admitted_by_others(const JobSpec *spec) {
    return json_at(spec->json, "queue") || uses_volcano(spec) || uses_coscheduling(spec);
}

json_t *fixtures_owners(const FixturesQuery *query) {
    return json_pack("[{s:s, s:s, s:s, s:s, s:b, s:b}]", "apiVersion", API_VERSION, "kind", JOB_KIND, "name",
                     query->name, "uid", query->uid, "controller", true, "blockOwnerDeletion", true);
}

static json_t *values_of(const FixturesQuery *query) {
    const JobSpec *spec = query->spec;
    /* A label's value too, and of this job alone: its predecessor's may still be there. */
    g_autofree char *stem = g_strdelimit(g_strndup(query->name, 54), ".", '-');
    return json_pack("{s:s, s:s, s:o, s:o, s:b, s:b, s:O?, s:O?}", "name", query->name, "namespace", query->namespace,
                     "group", json_format("%s-%.8s", stem, query->uid), "nodes", json_format("%d", spec->nodes),
                     "volcano", uses_volcano(spec), "coscheduling", uses_coscheduling(spec), "dns",
                     json_at(spec->json, "dns"), "queue", json_at(spec->json, "queue"));
}

json_t *fixtures_pod_patches(const FixturesQuery *query) {
    g_autoptr(json_t) values = values_of(query);
    return fill("pod", values);
}

static bool has_limited_egress(const json_t *pod, const json_t *policies) {
    const char *name;
    json_t *policy;
    json_object_foreach ((json_t *)policies, name, policy)
        if (labels_match(json_at(policy, "selector"), json_at(pod, "metadata.labels")))
            return true;
    return false;
}

static json_t *least_resources(const json_t *pod, int least) {
    json_t *resources = pod_requests(pod), *amount;
    const char *name;
    json_object_foreach (resources, name, amount)
        json_object_set_new(resources, name, json_format("%.0fm", json_number_value(amount) * least * 1000));
    return resources;
}

json_t *fixtures_of(const FixturesQuery *query, const json_t *pod, const json_t *policies) {
    g_autoptr(json_t) values = values_of(query);
    int least = query->spec->least_nodes;
    json_object_update_new(
        values, json_pack("{s:o, s:o?, s:i, s:o, s:O?, s:O?}", "owners", fixtures_owners(query), "egress",
                          has_limited_egress(pod, policies) ? fill("egress", values) : NULL, "least", least,
                          "leastResources", least_resources(pod, least), "priorityClassName",
                          json_at(pod, "spec.priorityClassName"), "volcanoQueue",
                          json_object_get(json_at(pod, "metadata.annotations"), "scheduling.volcano.sh/queue-name")));
    return fill("fixtures", values);
}

json_t *fixtures_claim(const FixturesQuery *query, const char *name, const json_t *volume, int seat) {
    g_autoptr(json_t) values = values_of(query);
    json_object_update_new(values, json_pack("{s:s, s:o, s:O, s:O?, s:o?}", "claim", name, "seat",
                                             json_format("%d", seat), "size", json_at(volume, "size"), "storageClass",
                                             json_at(volume, "storageClass"), "claimOwners",
                                             json_true_at(volume, "deleteWithJob") ? fixtures_owners(query) : NULL));
    return fill("claim", values);
}
