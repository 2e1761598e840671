#include "check.h"

#include "spec/expand.h"
#include "spec/experiment.h"
#include "spec/merge.h"
#include "spec/quantity.h"

TEST(a_runtime_supplies_only_what_is_missing) {
    g_autoptr(Manifest) manifest = manifest_with(
        "modelType: Neural Network, trainingData: d, image: mine, hyperparameters: {epochs: 2, target: 7}");
    const json_t *spec = manifest->spec->json;
    assert_string_equal(json_text_at(spec, "image"), "mine");
    assert_json(json_at(spec, "command"), "[python3, $(runtimeDir)/train.py]");
    assert_contains(json_text_at(spec, "hyperparametersJson"), "\"epochs\":2,\"hiddenLayers\":[128,64]");
    assert_contains(json_text_at(spec, "hyperparametersJson"), "\"target\":\"7\"");
    assert_null(json_at(manifest->object, "spec.command"));
}

TEST(a_spelling_counts_only_while_its_value_is_unchanged) {
    g_autoptr(Manifest) manifest = manifest_with("command: [x], hyperparameters: {a: 1.10, b: 2.0, c: True}");
    g_autoptr(Problems) problems = problems_new();
    json_put(manifest->object, "spec.hyperparameters", value_of("{a: 1.25, b: 2, c: true}"));
    g_autoptr(JobSpec) edited = job_spec_resolve(manifest->object, NULL, TARGET_ANY, problems);
    assert_json(json_at(edited->json, "arguments"), "{a: '1.25', b: '2.0', c: 'True'}");
    assert_string_equal(json_text_at(edited->json, "hyperparametersJson"), "{\"a\":1.25,\"b\":2.0,\"c\":true}");
}

static void assert_launch(const char *spec, bool per_node, int processes) {
    g_autoptr(Manifest) manifest = manifest_with(spec);
    assert_int_equal(manifest->spec->launch_per_node, per_node);
    assert_int_equal(manifest->spec->processes_per_node, processes);
}

TEST(launchers_are_started_once_a_node) {
    assert_launch("command: [python, torchrun.py], resources: {gpu: 8}", false, 8);
    assert_launch("command: [/opt/bin/torchrun, a.py], resources: {amd.com/gpu: 2}", true, 2);
    assert_launch("command: [python3, -u, -m, torch.distributed.run, a.py]", true, 1);
    assert_launch("command: [bash, -lc, 'cd x && accelerate launch a.py']", true, 1);
    assert_launch("command: [torchrun], launch: perProcess", false, 1);
}

static void assert_expands(const char *command, const char *expected) {
    g_autoptr(json_t) words = value_of(command), values = value_of("{rate: $(rate), resumeFrom: ~}");
    g_auto(GStrv) expanded = expand_command(words, values);
    assert_text(g_strjoinv("|", expanded), expected);
}

TEST(references_expand_once_and_absent_ones_take_their_option_along) {
    assert_expands("[a$(rate)b, $$(rate), $$, $(other), $(rate]", "a$(rate)b|$(rate)|$$|$(other)|$(rate");
    assert_expands("[x, --resume=$(resumeFrom), y]", "x|y");
    assert_expands("[x, --fast, --resume, $(resumeFrom), y]", "x|--fast|y");
    assert_expands("[x, --fast, ckpt=$(resumeFrom)]", "x|--fast");
    assert_expands("[sh, -c, 'train $(resumeFrom)']", "sh|-c|train ");
}

TEST(pod_templates_merge_as_kubectl_merges) {
    g_autoptr(json_t) pod =
        value_of("{containers: [{name: a, env: [{name: X, value: 1}, {name: Y, value: 1}], args: [1]}],"
                 " volumes: [{name: v, emptyDir: {}}, {name: w}], gone: 1, keep: {a: 1}}");
    g_autoptr(json_t) patch =
        value_of("{containers: [{name: b}, {name: a, env: [{name: X, value: 2}], args: [2]}],"
                 " volumes: [{name: v, hostPath: {}}, {name: w, $patch: delete}], gone: ~, keep: {b: 2}}");
    merge_pod(pod, patch);
    assert_json(pod, "{containers: [{name: a, env: [{name: X, value: 2}, {name: Y, value: 1}], args: [2]}, {name: b}],"
                     " volumes: [{name: v, hostPath: {}}], keep: {a: 1, b: 2}}");
}

TEST(quantities) {
    assert_true(quantity_parse("500m") == 0.5 && quantity_parse("1.5Ki") == 1536 && quantity_parse("2G") == 2e9 &&
                quantity_parse("1e3") == 1000);
    assert_true(quantity_parse("16GB") < 0 && quantity_parse("-1") < 0 && quantity_parse("") < 0);
}

static char *difference(const char *first, const char *second) {
    g_autoptr(Manifest) earlier = manifest_with(first), later = manifest_with(second);
    g_autoptr(json_t) was = experiment_of(earlier->spec, NULL), is = experiment_of(later->spec, NULL);
    return experiment_difference(was, is);
}

TEST(an_experiment_is_its_command_data_and_hyperparameters) {
    assert_text(
        difference("command: [x], hyperparameters: {a: 1e-4}", "command: [x], nodes: 2, hyperparameters: {a: 0.0001}"),
        NULL);
    assert_text(difference("command: [x], trainingData: 'https://h/f?sig=1'",
                           "command: [x], trainingData: 'https://h/f?sig=2'"),
                NULL);
    assert_text(difference("command: [x]", "command: [y]"), "command was [\"x\"] and is now [\"y\"]");
    assert_text(difference("command: [x], hyperparameters: {a: adam}", "command: [x], hyperparameters: {a: sgd}"),
                "hyperparameters.a was adam and is now sgd");
}

RUN(CASE(a_runtime_supplies_only_what_is_missing), CASE(a_spelling_counts_only_while_its_value_is_unchanged),
    CASE(launchers_are_started_once_a_node), CASE(references_expand_once_and_absent_ones_take_their_option_along),
    CASE(pod_templates_merge_as_kubectl_merges), CASE(quantities),
    CASE(an_experiment_is_its_command_data_and_hyperparameters))
