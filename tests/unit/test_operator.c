#include "check.h"

#include "operator/plan.h"
#include "operator/pod.h"

static json_t *pod_for(const char *spec, const char *avoided) {
    g_autoptr(Manifest) manifest = manifest_with(spec);
    return pod_build(&(PodRequest){manifest->spec, "team", "a.b", "1234-5678", "digest", &(Places){0}, "agent",
                                   "10.0.0.1:7443", "pem", 3, 12, avoided});
}

TEST(a_template_cannot_take_over_what_mlt_depends_on) {
    g_autoptr(json_t) pod = pod_for("command: [x], image: i, resources: {gpu: 1}, podTemplate: {metadata: {name: "
                                    "other, namespace: kube-system, ownerReferences: [{uid: x}],"
                                    " labels: {mlt.dev/node: '9'}}, spec: {tolerations: [{key: mine}], initContainers: "
                                    "[{name: mlt, image: other}], containers: [{name: side, image: s}]}}",
                                    NULL);
    assert_string_equal(json_text_at(pod, "metadata.name"), "a.b-3-123412");
    assert_string_equal(json_text_at(pod, "metadata.namespace"), "team");
    assert_string_equal(json_text_at(pod, "spec.hostname"), "a-b-3");
    assert_json(json_at(pod, "metadata.labels"), "{mlt.dev/training: a.b, mlt.dev/node: '3'}");
    assert_json(json_at(pod, "spec.tolerations"),
                "[{key: mine}, {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]");
    assert_string_equal(json_text_at(json_array_get(json_at(pod, "spec.initContainers"), 0), "image"), "agent");
    assert_json(json_array_get(json_at(pod, "spec.initContainers"), 1),
                "{name: side, image: s, restartPolicy: Always}");

    g_autoptr(PodView) view = pod_view_read(pod);
    assert_true(view->node == 3 && view->generation == 12);
    assert_string_equal(view->job_uid, "1234-5678");
}

TEST(a_dead_machine_is_avoided_in_every_alternative_of_the_affinity) {
    g_autoptr(json_t) pod =
        pod_for("command: [x], podTemplate: {spec: {affinity: {nodeAffinity: "
                "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}, {}]}}}}}",
                "dead");
    json_t *terms =
        json_at(pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    for (size_t i = 0; i < 2; i++)
        assert_json(json_array_get(terms, i), "{matchFields: [{key: metadata.name, operator: NotIn, values: [dead]}]}");
}

static void assert_places(const char *spec, const char *store, bool has_class, const char *status,
                          const char *expected) {
    g_autoptr(Manifest) manifest = manifest_with(spec);
    g_autoptr(json_t) pinned = status ? value_of(status) : NULL;
    Places places = places_choose(&(PlacesQuery){manifest->spec, "ns", "job", "uid", store, has_class, pinned});
    g_autoptr(json_t) chosen = places_to_json(&places);
    places_clear(&places);
    json_object_del(chosen, "namespaceStore");
    assert_json(chosen, expected);
}

TEST(results_go_to_the_jobs_place_else_the_namespaces_else_a_claim) {
    assert_places("command: [x], output: s3://o, checkpoints: {store: s3://c/}", "s3://n", true, NULL,
                  "{store: s3://c/ns/job, output: s3://o}");
    assert_places("command: [x]", "s3://n", true, NULL, "{store: s3://n/ns/job, output: s3://n/ns/job/output/uid}");
    assert_places("command: [x]", NULL, true, NULL, "{fallbackClaim: true}");
    assert_places("command: [x]", NULL, false, NULL, "{}");
    assert_places("command: [x]", "s3://new", true, "{store: s3://old}", "{store: s3://old}");
}

static Failure *failure_in(const char *status) {
    g_autoptr(json_t) pod = pod_for("command: [x], image: i, resources: {memory: 2Gi}", NULL);
    json_put(pod, "status", value_of(status));
    g_autoptr(PodView) view = pod_view_read(pod);
    return failure_ref(view->pull_is_hopeless ? view->pull_failure : view->failure);
}

TEST(a_pods_status_is_put_into_words) {
    g_autoptr(Failure) memory = failure_in("containerStatuses: [{name: trainer, lastState: {terminated: {reason: "
                                           "OOMKilled, exitCode: 137, message: last words}}}]");
    assert_contains(memory->message, "ran out of memory; the limit is 2Gi");
    assert_string_equal(memory->output, "last words");
    g_autoptr(Failure) pressure =
        failure_in("{phase: Failed, reason: Evicted, message: 'The node was low on resource: memory.'}");
    assert_int_equal(pressure->fault, FAULT_CLUSTER);
    g_autoptr(Failure) image = failure_in(
        "containerStatuses: [{name: trainer, state: {waiting: {reason: ErrImagePull, message: 'i: not found'}}}]");
    assert_int_equal(image->fault, FAULT_FATAL);
    assert_null(failure_in(
        "containerStatuses: [{name: trainer, state: {waiting: {reason: ErrImagePull, message: i/o timeout}}}]"));
}

/* The steps for a job of one node, as words. */
static void assert_plan(Want want, SeatView seat, const PodView *pods, guint count, const char *expected) {
    static const char *const NAMES[] = {"create", "delete", "force", "avoid", "vacate", "fail"};
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(views, (void *)&pods[i]);
    g_auto(Plan) plan =
        plan_pods(&(PlanInput){.want = want, .nodes = 1, .seats = &seat, .pods = views, .now = MINUTES(3)});
    GString *steps = g_string_new(NULL);
    for (guint i = 0; i < plan.steps->len; i++) {
        const Step *step = &g_array_index(plan.steps, Step, i);
        g_string_append_printf(steps, "%s%s%s%s", i ? " " : "", NAMES[step->kind], step->pod ? ":" : "",
                               step->pod ? step->pod->uid : "");
    }
    assert_text(g_string_free(steps, false), expected);
}

TEST(pods_are_planned_from_state) {
    const SeatView seated = {"a", true};
    const PodView running = {"a", .machine = "m", .agent_started = true};
    assert_plan(WANT_PODS, (SeatView){0}, NULL, 0, "vacate create");
    assert_plan(WANT_PODS, seated, &running, 1, "");
    assert_plan(WANT_PODS, seated, &(PodView){"a", .terminating = true, .agent_started = true}, 1, "create");
    assert_plan(WANT_PODS, (SeatView){"a", .lost = true}, &running, 1, "avoid:a force:a vacate create");
    assert_plan(WANT_PODS, seated, (PodView[]){{"b"}, running}, 2, "delete:b");
    assert_plan(WANT_PODS, (SeatView){0}, &(PodView){"a", .avoids_a_machine = true}, 1, "delete:a create");
    assert_plan(WANT_PODS, seated, (PodView[]){{"a", .deletion = {1, true}}, {"b"}}, 2, "force:a");
    assert_plan(WANT_NONE, seated, &running, 1, "delete:a");
    assert_plan(WANT_ENDED, seated, &(PodView){"a", .over = true, .agent_done = true}, 1, "vacate");
    assert_plan(WANT_ENDED, seated, &(PodView){"a", .agent_done = true}, 1, "force:a vacate");
}

TEST(under_kueue_a_pod_is_replaced_only_once_it_has_ended) {
    for (int over = 0; over < 2; over++) {
        g_autoptr(GPtrArray) pods = g_ptr_array_new();
        PodView leaving = {"a", .machine = "m", .terminating = true, .over = over};
        g_ptr_array_add(pods, &leaving);
        g_auto(Plan) plan = plan_pods(
            &(PlanInput){WANT_PODS, .nodes = 1, .seats = &(SeatView){"a"}, .pods = pods, .queued_by_kueue = true});
        assert_int_equal(plan.steps->len && g_array_index(plan.steps, Step, 0).kind == STEP_CREATE, over);
    }
}

RUN(CASE(under_kueue_a_pod_is_replaced_only_once_it_has_ended), CASE(a_template_cannot_take_over_what_mlt_depends_on),
    CASE(a_dead_machine_is_avoided_in_every_alternative_of_the_affinity),
    CASE(results_go_to_the_jobs_place_else_the_namespaces_else_a_claim), CASE(a_pods_status_is_put_into_words),
    CASE(pods_are_planned_from_state))
