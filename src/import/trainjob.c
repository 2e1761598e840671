/* Kubeflow Trainer's TrainJob: its runtime's pod, under the job's patches, under its `trainer`. */
#include <math.h>

#include "base/text.h"
#include "import/conversion.h"
#include "spec/job.h"
#include "spec/merge.h"
#include "spec/quantity.h"
#include "spec/values.h"

/* The name of the replicated job that trains, and of its container. */
#define NODE "node"

static json_t *find_runtime(const Conversion *conversion) {
    const json_t *reference = json_at(conversion->source, "spec.runtimeRef");
    JSON_EACH (object, conversion->objects)
        if (text_equal(json_text_at(object, "kind"), json_text_or(reference, "kind", "ClusterTrainingRuntime")) &&
            json_equal(json_at(object, "metadata.name"), json_at(reference, "name")))
            return object;
    return NULL;
}

static void merge_taken(json_t *pod, json_t *from, const char *path) {
    g_autoptr(json_t) patch = json_is_object(json_at(from, path)) ? take_field(from, path) : NULL;
    merge_pod(pod, patch);
}

static void merge_job_set(json_t *pod, json_t *job_set) {
    json_t *job = json_find(json_at(job_set, "spec.replicatedJobs"), "name", NODE);
    drop_field(job, "name");
    json_object_del(json_at(job, "template.metadata.labels"), "trainer.kubeflow.org/trainjob-ancestor-step");
    merge_taken(pod, job, "template.spec.template");
}

static void carry_runtime(Conversion *conversion, json_t *pod) {
    json_t *runtime = find_runtime(conversion);
    json_t *reference = json_at(conversion->source, "spec.runtimeRef");
    g_autoptr(json_t) rest = json_deep_copy(json_at(runtime, "spec"));
    g_autofree char *name = g_strdup(json_text_or(reference, "name", ""));
    for (const char *const *key = WORDS("name", "kind", "apiGroup"); *key; key++)
        drop_field(reference, *key);
    for (const char *const *framework = WORDS("jax", "xgboost"); *framework; framework++) {
        if (runtime ? json_object_get(json_at(rest, "mlPolicy"), *framework) != NULL
                    : g_str_has_prefix(name, *framework))
            json_put(conversion->spec, "framework", json_string(*framework));
        json_object_del(json_at(rest, "mlPolicy"), *framework);
    }
    if (!runtime) {
        note(conversion,
             "the runtime %s is not in the file, so its image and pod settings are not carried over; add it as a "
             "second document",
             name);
        return;
    }
    json_object_set_new(runtime, USED_MARK, json_true());
    carry(conversion, rest, "mlPolicy.numNodes", "nodes");
    carry_process_count(conversion, rest, "mlPolicy.torch.numProcPerNode");
    if (!json_object_size(json_at(rest, "mlPolicy.torch")))
        drop_field(rest, "mlPolicy.torch");
    merge_job_set(pod, json_at(rest, "template"));
    note_leftovers(conversion, json_at(runtime, "spec"), rest, "the runtime's spec");
}

static bool take_target(json_t *override) {
    json_t *target = json_find(json_at(override, "targetJobs"), "name", NODE);
    drop_field(target, "name");
    return target != NULL;
}

/* Versions 2.0, 2.1 and 2.2 each have a field of their own for this. */
static void merge_overrides(json_t *pod, json_t *spec) {
    JSON_EACH (override, json_at(spec, "podSpecOverrides")) {
        if (!take_target(override))
            continue;
        json_t *targets = take_field(override, "targetJobs");
        merge_pod(json_at(pod, "spec"), override);
        json_object_clear(override);
        json_put(override, "targetJobs", targets);
    }
    JSON_EACH (override, json_at(spec, "podTemplateOverrides")) {
        if (!take_target(override))
            continue;
        g_autoptr(json_t) patch = json_pack("{s:o*, s:o*}", "metadata", take_field(override, "metadata"), "spec",
                                            take_field(override, "spec"));
        merge_pod(pod, patch);
    }
    JSON_EACH (patch, json_at(spec, "runtimePatches")) {
        drop_field(patch, "manager");
        drop_field(patch, "time");
        merge_job_set(pod, json_at(patch, "trainingRuntimeSpec.template"));
    }
}

static void merge_trainer(json_t *pod, json_t *trainer) {
    json_t *container = json_pack("{s:s}", "name", NODE);
    for (const char *const *field = WORDS("image", "command", "args", "env"); *field; field++)
        json_put(container, *field, take_field(trainer, *field));
    json_put(container, "resources", take_field(trainer, "resourcesPerNode"));
    g_autoptr(json_t) patch = json_pack("{s:{s:[o]}}", "spec", "containers", container);
    merge_pod(pod, patch);
}

static void carry_initializer(Conversion *conversion, const char *name) {
    json_t *initializer = json_object_get(json_at(conversion->source, "spec.initializer"), name);
    if (!text_matches(json_text_or(initializer, "storageUri", ""), "^(s3|gs|https)://"))
        return;
    json_array_append_new(json_array_at(conversion->spec, "inputs"),
                          json_pack("{s:s, s:o}", "name", name, "uri", take_field(initializer, "storageUri")));
    note(conversion, "the %s will be at $(inputs.%s), not at /workspace/%s", name, name, name);
}

/* Without GPUs, Kubeflow has torchrun start a process for each CPU. */
static int count_cpus(const json_t *pod) {
    const json_t *resources = json_at(json_find(json_at(pod, "spec.containers"), "name", NODE), "resources");
    const json_t *cpu = json_at(resources, json_at(resources, "requests.cpu") ? "requests.cpu" : "limits.cpu");
    g_autofree char *all = resources ? json_to_text(resources) : NULL,
                    *amount = cpu ? value_as_argument(cpu, NULL) : NULL;
    return all && amount && !strstr(all, "gpu\"") ? (int)CLAMP(ceil(quantity_parse(amount)), 1, INT16_MAX) : 1;
}

void convert_train_job(Conversion *conversion) {
    json_t *given = json_at(conversion->source, "spec"), *spec = conversion->spec, *pod = json_pack("{s:{}}", "spec");
    carry_runtime(conversion, pod);
    merge_overrides(pod, given);
    merge_trainer(pod, json_at(given, "trainer"));
    carry(conversion, given, "trainer.numNodes", "nodes");
    carry_process_count(conversion, given, "trainer.numProcPerNode");
    carry_run_policy(conversion, given);
    carry_initializer(conversion, "dataset");
    carry_initializer(conversion, "model");
    if (text_equal(json_text_at(given, "managedBy"), "trainer.kubeflow.org/trainjob-controller"))
        drop_field(given, "managedBy");
    int cpus = count_cpus(pod);
    carry_pod(conversion, pod, NODE);
    if (cpus > 1 && !json_at(spec, "processesPerNode") && command_starts_ranks(json_at(spec, "command")))
        json_put(spec, "processesPerNode", json_integer(cpus));
}
