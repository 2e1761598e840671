/* Kubernetes' own Job and StatefulSet. */
#include "base/text.h"
#include "import/conversion.h"

void convert_job(Conversion *conversion) {
    json_t *given = json_at(conversion->source, "spec");
    if (json_int_or(given, "completions", 0) == json_int_or(given, "parallelism", 1))
        drop_field(given, "completions");
    if (text_equal(json_text_at(given, "completionMode"), "Indexed")) {
        drop_field(given, "completionMode");
        json_put(conversion->spec, "env.JOB_COMPLETION_INDEX", json_string("$(GROUP_RANK)"));
    }
    carry(conversion, given, "parallelism", "nodes");
    carry_run_policy(conversion, given);
    carry_pod(conversion, take_field(given, "template"), "trainer");
}

/* A claim template becomes one of `volumes` if the main container mounts all of it. */
static void carry_claim(Conversion *conversion, json_t *claim, json_t *mounts) {
    const char *name = json_text_at(claim, "metadata.name");
    size_t index = 0;
    while (index < json_array_size(mounts) && !text_equal(json_text_at(json_array_get(mounts, index), "name"), name))
        index++;
    json_t *mount = json_array_get(mounts, index);
    if (!name || json_object_size(mount) != 2)
        return;
    note(conversion, "the volume %s gets new claims; what the StatefulSet's claims hold stays in them", name);
    json_array_append_new(json_array_at(conversion->spec, "volumes"),
                          json_pack("{s:s, s:o*, s:o*, s:O*}", "name", name, "size",
                                    take_field(claim, "spec.resources.requests.storage"), "storageClass",
                                    take_field(claim, "spec.storageClassName"), "mountPath",
                                    json_at(mount, "mountPath")));
    json_array_remove(mounts, index);
    drop_field(claim, "metadata.name");
    if (json_array_size(json_at(claim, "spec.accessModes")) == 1 &&
        json_has_text(json_at(claim, "spec.accessModes"), "ReadWriteOnce"))
        drop_field(claim, "spec.accessModes");
}

void convert_stateful_set(Conversion *conversion) {
    json_t *given = json_at(conversion->source, "spec"), *containers = json_at(given, "template.spec.containers");
    json_t *trainer = json_find(containers, "name", "trainer");
    JSON_EACH (claim, json_at(given, "volumeClaimTemplates"))
        carry_claim(conversion, claim, json_at(trainer ? trainer : json_array_get(containers, 0), "volumeMounts"));
    if (text_equal(json_text_at(given, "podManagementPolicy"), "Parallel"))
        drop_field(given, "podManagementPolicy");
    carry(conversion, given, "replicas", "nodes");
    carry_pod(conversion, take_field(given, "template"), "trainer");
}
