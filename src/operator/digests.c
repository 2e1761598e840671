#include "operator/digests.h"

#include "base/clock.h"
#include "base/text.h"
#include "operator/names.h"
#include "spec/place.h"

static const char *annotation(const json_t *object, const char *name) {
    return json_string_value(json_object_get(json_at(object, "metadata.annotations"), name));
}

json_t *digest_store(const json_t *config_map) {
    g_autofree char *uri = g_strstrip(g_strdup(json_text_or(config_map, "data.uri", "")));
    g_auto(Place) place = {0};
    bool usable = place_parse(uri, &place, NULL) && (place_is_bucket(place.kind) || place.kind == PLACE_CLAIM);
    return json_pack("{s:s*, s:s*}", "uri", usable ? uri : NULL, "account",
                     json_text_at(config_map, "data.serviceAccountName"));
}

json_t *digest_class(const json_t *storage_class) {
    return json_pack("{s:b, s:b, s:s}", "default",
                     text_equal(annotation(storage_class, DEFAULT_CLASS_ANNOTATION), "true"), "waitsForPod",
                     text_equal(json_text_at(storage_class, "volumeBindingMode"), "WaitForFirstConsumer"),
                     "provisioner", json_text_or(storage_class, "provisioner", ""));
}

json_t *digest_claim(const json_t *claim) {
    bool bound = text_equal(json_text_at(claim, "status.phase"), "Bound");
    const json_t *modes = json_at(claim, bound ? "status.accessModes" : "spec.accessModes");
    return json_pack("{s:s*, s:s*, s:b, s:b, s:b}", "class", json_text_at(claim, "spec.storageClassName"), "volume",
                     json_text_at(claim, "spec.volumeName"), "bound", bound, "leaving",
                     json_at(claim, "metadata.deletionTimestamp") != NULL, "exclusive",
                     !json_has_text(modes, "ReadWriteMany") && !json_has_text(modes, "ReadOnlyMany"));
}

json_t *digest_volume(const json_t *volume) {
    json_t *terms = json_at(volume, "spec.nodeAffinity.required.nodeSelectorTerms");
    /* kubernetes.io/hostname, and OpenEBS's nodename and nodeid. A zone's disk outlives any machine. */
    JSON_EACH (term, terms)
        JSON_EACH (expression, json_at(term, "matchExpressions"))
            if (text_matches(json_text_or(expression, "key", ""), "(?i)(host|node)(name|id)?$"))
                return json_pack("{s:O}", "terms", terms);
    return NULL;
}

json_t *digest_machine(const json_t *node) {
    const json_t *ready = json_find(json_at(node, "status.conditions"), "type", "Ready");
    return json_pack("{s:O*, s:O*, s:O*, s:b, s:b, s:I}", "labels", json_at(node, "metadata.labels"), "taints",
                     json_at(node, "spec.taints"), "allocatable", json_at(node, "status.allocatable"), "ready",
                     text_equal(json_text_at(ready, "status"), "True"), "cordoned",
                     json_true_at(node, "spec.unschedulable"), "createdAt",
                     (json_int_t)timestamp_parse(json_text_at(node, "metadata.creationTimestamp")));
}

json_t *digest_policy(const json_t *policy) {
    return json_has_text(json_at(policy, "spec.policyTypes"), "Egress")
               ? json_pack("{s:O*}", "selector", json_at(policy, "spec.podSelector"))
               : NULL;
}

json_t *digest_priority(const json_t *class) {
    return json_pack("{s:O*, s:b}", "value", json_at(class, "value"), "default", json_true_at(class, "globalDefault"));
}

json_t *digest_runtime(const json_t *runtime) {
    return json_pack("{s:O*}", "spec", json_at(runtime, "spec"));
}

json_t *digest_scale_up(const json_t *event) {
    return json_pack("{s:s, s:I}", "pod", json_text_or(event, "involvedObject.uid", ""), "at",
                     (json_int_t)timestamp_parse(
                         json_text_or(event, "lastTimestamp", json_text_at(event, "metadata.creationTimestamp"))));
}

json_t *digest_nothing(G_GNUC_UNUSED const json_t *object) {
    return json_object();
}

const char *digests_default(const json_t *group) {
    const char *name;
    json_t *digest;
    json_object_foreach ((json_t *)group, name, digest)
        if (json_true_at(digest, "default"))
            return name;
    return NULL;
}
