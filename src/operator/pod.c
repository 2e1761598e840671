#include "operator/pod.h"

#include "agent/pod_layout.h"
#include "base/embedded.h"
#include "base/text.h"
#include "operator/fixtures.h"
#include "operator/names.h"
#include "spec/merge.h"
#include "spec/place.h"

/* After the workers' grace period, for the upload of what they saved. */
enum { UPLOAD_SECONDS = 10, LONGEST_HOSTNAME_STEM = 57, NOBODY = 65532 };

static json_t *trainer_of(const json_t *pod) {
    return json_find(json_at(pod, "spec.containers"), "name", TRAINER);
}

static json_t *installer_of(const json_t *pod) {
    return json_find(json_at(pod, "spec.initContainers"), "name", "mlt");
}

static void add_resources(json_t *pod, const JobSpec *spec) {
    json_t *amounts = json_object(), *amount;
    const char *name;
    json_object_foreach (json_at(spec->json, "resources"), name, amount)
        if (!text_equal(name, "gpu") || spec->gpus)
            json_object_set(amounts,
                            text_equal(name, "gpu")    ? GPU_RESOURCE
                            : text_equal(name, "disk") ? "ephemeral-storage"
                                                       : name,
                            amount);
    json_put(trainer_of(pod), "resources",
             json_pack("{s:o, s:o}", "requests", json_deep_copy(amounts), "limits", amounts));
    /* An init container that asks for the same adds nothing to the pod's needs, and keeps its QoS class Guaranteed. */
    for (const char *const *shared = WORDS("cpu", "memory", "ephemeral-storage"); *shared; shared++)
        for (const char *const *bound = WORDS("resources.requests", "resources.limits"); *bound; bound++)
            json_object_set(json_at(installer_of(pod), *bound), *shared, json_at(amounts, *shared));
}

static void add_volume(json_t *pod, const char *name, const char *path, json_t *volume) {
    json_put(volume, "name", json_string(name));
    json_array_append_new(json_array_at(pod, "spec.volumes"), volume);
    json_array_append_new(json_array_at(trainer_of(pod), "volumeMounts"),
                          json_pack("{s:s, s:s}", "name", name, "mountPath", path));
}

/* One volume for each claim, however often it is mounted: the kubelet hangs on two. */
static void mount_claim(json_t *pod, const char *claim, const char *name, const char *path) {
    const json_t *volume = json_find(json_at(pod, "spec.volumes"), "persistentVolumeClaim.claimName", claim);
    json_t *mounts = json_array_at(trainer_of(pod), "volumeMounts");
    if (!volume)
        add_volume(pod, name, path, json_pack("{s:{s:s}}", "persistentVolumeClaim", "claimName", claim));
    else if (!json_find(mounts, "mountPath", path))
        json_array_append_new(mounts, json_pack("{s:O, s:s}", "name", json_at(volume, "name"), "mountPath", path));
}

static FixturesQuery job_of(const PodRequest *request) {
    return (FixturesQuery){request->spec, request->namespace, request->name, request->uid};
}

static char *mount_path(const json_t *volume) {
    return json_at(volume, "mountPath") ? g_strdup(json_text_at(volume, "mountPath"))
                                        : g_strconcat("/", json_text_at(volume, "name"), NULL);
}

static void add_claims(json_t *pod, const PodRequest *request) {
    JSON_EACH (volume, json_at(request->spec->json, "volumes")) {
        const char *name = json_text_at(volume, "name");
        g_autofree char *path = mount_path(volume);
        mount_claim(pod, json_text_or(volume, "claim", json_text_or(request->claims, name, name)), name, path);
    }
    if (request->places->fallback_claim)
        mount_claim(pod, json_text_or(request->claims, FALLBACK_VOLUME, FALLBACK_VOLUME), "mlt-keep", POD_KEEP);
}

static void add_places(json_t *pod, const PodRequest *request) {
    g_autoptr(json_t) places = places_all(request->places, request->spec);
    for (size_t i = 0; i < json_array_size(places); i++) {
        const json_t *text = json_array_get(places, i);
        g_auto(Place) place = {0};
        if (!place_parse(json_string_value(text), &place, NULL))
            continue;
        g_autofree char *name = g_strdup_printf("mlt-claim-%zu", i),
                        *path = g_build_filename(POD_CLAIMS, place.host, NULL);
        if (place.kind == PLACE_CLAIM)
            mount_claim(pod, place.host, name, path);
        if (place.kind == PLACE_CONFIG_MAP && text == json_at(request->spec->json, "code"))
            add_volume(pod, "mlt-code", POD_CODE,
                       json_pack("{s:{s:s, s:b}}", "configMap", "name", place.host, "optional", true));
    }
    /* Optional, so that the agent starts and can say what is missing. */
    const char *credentials = json_text_at(request->spec->json, "storeCredentials");
    if (credentials)
        add_volume(pod, "mlt-job-store", POD_JOB_SECRET,
                   json_pack("{s:{s:s, s:b}}", "secret", "secretName", credentials, "optional", true));
}

static void add_pod_fields(json_t *pod, const PodRequest *request) {
    const json_t *spec = request->spec->json;
    json_put(trainer_of(pod), "image", json_incref(json_at(spec, "image")));
    json_put(pod, "spec.serviceAccountName", json_text(request->default_account));
    for (const char *const *field = WORDS("nodeSelector", "priorityClassName", "serviceAccountName", "schedulerName");
         *field; field++)
        json_put(json_at(pod, "spec"), *field, json_deep_copy(json_at(spec, *field)));
    JSON_EACH (secret, json_at(spec, "imagePullSecrets"))
        json_array_append_new(json_array_at(pod, "spec.imagePullSecrets"), json_pack("{s:O}", "name", secret));
    JSON_EACH (secret, json_at(spec, "secrets"))
        json_array_append_new(json_array_at(trainer_of(pod), "envFrom"),
                              json_pack("{s:{s:O}}", "secretRef", "name", secret));
    g_autofree char *stem = g_strdelimit(g_strndup(request->name, LONGEST_HOSTNAME_STEM), ".", '-');
    json_put(pod, "spec.hostname", json_format("%s-%d", stem, request->node));
    json_put(pod, "spec.terminationGracePeriodSeconds",
             json_integer(request->spec->recovery.grace_period / 1000 + UPLOAD_SECONDS));
}

/* Native sidecars end with the trainer. With one process namespace they are not process 1, which ignores SIGTERM. */
static void make_sidecars_native(json_t *pod) {
    json_t *trainer = json_incref(trainer_of(pod));
    JSON_EACH (container, json_at(pod, "spec.containers")) {
        if (container == trainer)
            continue;
        json_put(container, "restartPolicy", json_string("Always"));
        json_array_append(json_array_at(pod, "spec.initContainers"), container);
    }
    json_put(pod, "spec.containers", json_pack("[o*]", trainer));
    if (json_find(json_at(pod, "spec.initContainers"), "restartPolicy", "Always") &&
        !json_at(pod, "spec.shareProcessNamespace") && !json_true_at(pod, "spec.hostPID"))
        json_put(pod, "spec.shareProcessNamespace", json_true());
}

static json_t *agent_command(const PodRequest *request) {
    const json_t *volume = places_work_volume(request->spec);
    g_autofree char *path = volume ? mount_path(volume) : NULL,
                    *work = volume ? g_build_filename(path, "mlt", NULL) : g_strdup(POD_WORK);
    return json_from_strv(
        WORDS(POD_PROGRAM, "agent", "--work", work, request->places->fallback_claim ? "--keep" : NULL, POD_KEEP));
}

/* What mlt depends on, which a pod template cannot take away. */
static json_t *essentials(const PodRequest *request) {
    FixturesQuery job = job_of(request);
    g_autofree char *claims = pod_claims_text(request->claims);
    json_t *pod =
        json_pack("{s:s, s:s, s:{s:o, s:s, s:n, s:{s:s, s:o}, s:{s:s, s:s?, s:s?}, s:o}}", "apiVersion", "v1", "kind",
                  "Pod", "metadata", "name",
                  json_format("%s-%d-%.4s%d", request->name, request->node, request->uid, request->generation),
                  "namespace", request->namespace, "generateName", "labels", JOB_LABEL, request->name, NODE_LABEL,
                  json_format("%d", request->node), "annotations", SPEC_ANNOTATION, request->digest, AVOID_ANNOTATION,
                  request->avoided_machine, CLAIMS_ANNOTATION, claims, "ownerReferences", fixtures_owners(&job));
    g_autoptr(json_t) patches = fixtures_pod_patches(&job);
    JSON_EACH (patch, patches)
        json_object_update_recursive(pod, patch);
    json_t *variables =
        json_pack("[{s:s, s:s}, {s:s, s:s}, {s:s, s:{s:{s:s}}}]", "name", OPERATOR_VARIABLE, "value",
                  request->operator_address, "name", OPERATOR_CA_VARIABLE, "value", request->operator_certificate,
                  "name", POD_IP_VARIABLE, "valueFrom", "fieldRef", "fieldPath", "status.podIP");
    /* OnFailure, because on cgroup v2 a worker's running out of memory kills the agent too. */
    json_put(pod, "spec.restartPolicy", json_string("OnFailure"));
    json_object_update_new(json_at(pod, "spec"),
                           json_pack("{s:[{s:s, s:o, s:n, s:o}], s:[{s:s, s:s}]}", "containers", "name", TRAINER,
                                     "command", agent_command(request), "args", "env", variables, "initContainers",
                                     "name", "mlt", "image", request->agent_image));
    return pod;
}

static void avoid_machine(json_t *pod, const char *machine) {
    json_t *terms = json_array_at(
        pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    if (!json_array_size(terms))
        json_array_append_new(terms, json_object());
    JSON_EACH (term, terms)
        json_array_append_new(json_array_at(term, "matchFields"), json_pack("{s:s, s:s, s:[s]}", "key", "metadata.name",
                                                                            "operator", "NotIn", "values", machine));
}

static void drop_priority(json_t *pod) {
    for (const char *const *field = WORDS("priorityClassName", "priority", "preemptionPolicy"); *field; field++)
        json_object_del(json_at(pod, "spec"), *field);
    json_object_set_new(json_at(pod, "metadata.annotations"), HUMBLE_ANNOTATION, json_string("true"));
}

static void put_if_absent(json_t *object, const char *path, json_t *value) {
    json_put(object, path, json_at(object, path) ? NULL : json_incref(value));
    json_decref(value);
}

/* What the `restricted` level of Pod Security asks. Elsewhere a setup command may need root, and RDMA capabilities. */
static void restrict_containers(json_t *pod) {
    put_if_absent(pod, "spec.securityContext.runAsNonRoot", json_true());
    for (const char *const *list = WORDS("spec.containers", "spec.initContainers"); *list; list++) {
        JSON_EACH (container, json_at(pod, *list)) {
            put_if_absent(container, "securityContext.allowPrivilegeEscalation", json_false());
            put_if_absent(container, "securityContext.capabilities.drop", json_pack("[s]", "ALL"));
        }
    }
}

/* The image's /etc/passwd does not know this user, and Python's getpass and expanduser need a name and a home. */
static void give_user(json_t *pod) {
    put_if_absent(pod, "spec.securityContext.runAsUser", json_integer(NOBODY));
    json_t *variables = json_array_at(trainer_of(pod), "env");
    json_array_insert_new(variables, 0, json_pack("{s:s, s:s}", "name", "USER", "value", "mlt"));
    json_array_insert_new(variables, 0, json_pack("{s:s, s:s}", "name", "HOME", "value", POD_WORK));
}

/* A new volume belongs to root. Not beside other claims, whose files the kubelet would change too. */
static void open_own_claims(json_t *pod, const PodRequest *request) {
    size_t claims = 0;
    JSON_EACH (volume, json_at(pod, "spec.volumes"))
        claims += json_at(volume, "persistentVolumeClaim") != NULL;
    if (!claims || claims != json_object_size(request->claims))
        return;
    put_if_absent(pod, "spec.securityContext.fsGroup", json_integer(NOBODY));
    put_if_absent(pod, "spec.securityContext.fsGroupChangePolicy", json_string("OnRootMismatch"));
}

char *pod_claims_text(const json_t *claims) {
    return json_object_size(claims) ? json_to_text(claims) : NULL;
}

json_t *pod_build(const PodRequest *request) {
    static json_t *skeleton;
    if (!skeleton)
        skeleton = embedded_document("deploy/pod.yaml");
    json_t *pod = json_deep_copy(skeleton);
    add_pod_fields(pod, request);
    add_resources(pod, request->spec);
    add_claims(pod, request);
    add_places(pod, request);
    merge_pod(pod, json_at(request->spec->json, "runtimePodTemplate"));
    merge_pod(pod, json_at(request->spec->json, "podTemplate"));

    g_autoptr(json_t) own = essentials(request);
    merge_pod(pod, own);
    make_sidecars_native(pod);
    /* After the merge, because a template's tolerations replace the whole list. */
    if (json_object_get(json_at(trainer_of(pod), "resources.limits"), GPU_RESOURCE))
        json_array_append_new(
            json_array_at(pod, "spec.tolerations"),
            json_pack("{s:s, s:s, s:s}", "key", GPU_RESOURCE, "operator", "Exists", "effect", "NoSchedule"));
    if (json_int_or(pod, "spec.securityContext.runAsUser", -1) == 0)
        json_object_del(json_at(installer_of(pod), "securityContext"), "runAsNonRoot");
    if (request->confinement.restricted)
        restrict_containers(pod);
    if (request->confinement.needs_user)
        give_user(pod);
    open_own_claims(pod, request);
    if (request->avoided_machine)
        avoid_machine(pod, request->avoided_machine);
    if (request->humble)
        drop_priority(pod);
    return pod;
}
