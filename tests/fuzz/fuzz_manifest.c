/* A manifest's text, through its typing and rules to the pod that the operator would build. */
#include "fuzz.h"

#include "operator/pod.h"
#include "spec/manifest.h"

static void check_job(const Manifest *manifest) {
    /* What the CLI accepts, the operator does too, and means the same by it. */
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(JobSpec) spec = job_spec_resolve(manifest->object, NULL, TARGET_ANY, problems);
    g_assert(spec && json_equal(spec->json, manifest->spec->json));
    g_assert(spec->nodes >= spec->least_nodes && spec->least_nodes >= 1 && spec->processes_per_node >= 1);
    PodRequest request = {.spec = spec,
                          .namespace = "team",
                          .name = "job",
                          .uid = "0123abcd",
                          .digest = "0",
                          .places = &(Places){0},
                          .agent_image = "mlt",
                          .operator_address = "operator:1",
                          .operator_certificate = ""};
    g_autoptr(json_t) pod = pod_build(&request);
    g_assert(json_find(json_at(pod, "spec.containers"), "name", "trainer"));
}

void fuzz(const char *text, size_t length) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Manifest) manifest = manifest_parse("job.yaml", text, length, TARGET_ANY, NULL, &error);
    assert_either(manifest != NULL, error);
    if (!manifest) {
        g_assert(error_is(error, ERROR_INPUT) && g_str_has_prefix(error->message, "job.yaml"));
        return;
    }
    assert_survives_yaml(manifest->object);
    check_job(manifest);
}
