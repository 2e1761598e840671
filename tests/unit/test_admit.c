#include "check.h"

#include "operator/admit.h"

#define PATIENCE MINUTES(15)
#define START MINUTES(100)

/* Two pools of two machines with one GPU each. */
static Demand *demand_for(const char *pod_spec) {
    g_autoptr(json_t) machines = json_object(), pod = json_pack("{s:o}", "spec", value_of(pod_spec));
    for (const char *const *name = WORDS("a1", "a2", "b1", "b2"); *name; name++) {
        g_autofree char *text =
            g_strdup_printf("{ready: true, labels: {pool: %c}, taints: [{key: gpu, effect: NoSchedule}], "
                            "allocatable: {pods: '110', cpu: 7500m, nvidia.com/gpu: '1'}}",
                            **name);
        json_object_set_new(machines, *name, value_of(text));
    }
    g_autofree char *description = demand_describe(pod);
    return demand_new(description, machines);
}

#define TOLERANT "tolerations: [{key: gpu, operator: Exists}], "
#define GPU "containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]"

static Contender job(const char *name, const Demand *demand, int least, int placed, Block block) {
    static int64_t arrivals;
    return (Contender){"team",           demand,         .arrival = arrivals++, .least = least,
                       .placed = placed, .block = block, .owner = (void *)name};
}

/* Each job's name and turn, in the order of their rights. */
static void assert_turns(Contender *jobs, size_t count, Millis now, const char *expected) {
    static const char *const TURNS[] = {"undecided", "go", "no-growth", "line", "rest", "too-large"};
    admit(jobs, count, PATIENCE, now);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s:%s", i ? " " : "", (const char *)jobs[i].owner,
                               TURNS[jobs[i].standing.turn]);
    assert_text(g_string_free(text, false), expected);
}

TEST(a_demand_counts_the_room_of_an_empty_cluster) {
    const struct {
        const char *spec;
        int room;
    } cases[] = {
        {TOLERANT GPU, 4},
        {GPU, 0},
        {TOLERANT "nodeSelector: {pool: a}, containers: [{resources: {requests: {cpu: 2500m}}}]", 6},
        {TOLERANT GPU ", affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
                      "[{matchExpressions: [{key: pool, operator: NotIn, values: [a]}]}, {matchFields: [{operator: In, "
                      "values: [a1]}]}]}}}",
         3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *spec = g_strdup_printf("{%s}", cases[i].spec);
        g_autoptr(Demand) demand = demand_for(spec);
        assert_int_equal(demand->room, cases[i].room);
    }
}

TEST(only_rivals_wait_for_a_blocked_job_and_they_are_called_one_by_one) {
    g_autoptr(Demand) a = demand_for("{" TOLERANT GPU ", nodeSelector: {pool: a}}"),
                      b = demand_for("{" TOLERANT GPU ", nodeSelector: {pool: b}}"),
                      cpu = demand_for("{" TOLERANT "containers: []}");
    Contender jobs[] = {job("first", a, 2, 1, BLOCK_ROOM), job("second", a, 2, 1, BLOCK_ROOM),
                        job("third", a, 1, 0, BLOCK_NONE), job("elsewhere", b, 2, 0, BLOCK_NONE),
                        job("cpu", cpu, 1, 0, BLOCK_NONE)};
    assert_turns(jobs, 5, START, "first:go second:line third:line elsewhere:go cpu:go");
    assert_int_equal(jobs[2].standing.place, 3);
    jobs[0].placed = 2;
    jobs[1].placed = 0;
    jobs[0].block = jobs[1].block = BLOCK_NONE;
    assert_turns(jobs, 3, START, "first:go second:go third:line");
}

TEST(a_job_that_cannot_fit_gives_way_unless_machines_are_coming) {
    g_autoptr(Demand) any = demand_for("{" TOLERANT GPU "}");
    Contender jobs[] = {job("huge", any, 8, 4, BLOCK_ROOM), job("small", any, 1, 0, BLOCK_ROOM)};
    jobs[0].scaled_up_at = START;
    assert_turns(jobs, 2, START + MINUTES(14), "huge:go small:line");
    assert_turns(jobs, 2, START + MINUTES(16), "small:go huge:line");
}

TEST(a_job_that_gains_nothing_frees_its_machines_and_keeps_its_place_only_behind_our_own) {
    g_autoptr(Demand) any = demand_for("{" TOLERANT GPU "}");
    for (size_t count = 2; count <= 3; count++) {
        Contender jobs[] = {job("large", any, 4, 2, BLOCK_ROOM), job("small", any, 1, 0, BLOCK_NONE),
                            job("runs", any, 1, 1, BLOCK_NONE)};
        admit(jobs, count, PATIENCE, START);
        jobs[0].placed = 3;
        assert_int_equal(admit(jobs, count, PATIENCE, START + MINUTES(10)), START + MINUTES(25));
        assert_turns(jobs, count, START + MINUTES(25),
                     count == 2 ? "large:rest small:go" : "large:rest small:line runs:no-growth");
        assert_turns(jobs, 2, START + (count == 2 ? MINUTES(26) : MINUTES(25)), "large:go small:line");
    }
}

TEST(a_job_whose_checkpoints_are_only_in_its_pods_never_yields) {
    g_autoptr(Demand) any = demand_for("{" TOLERANT GPU "}");
    Contender jobs[] = {job("older", any, 4, 1, BLOCK_ROOM), job("pinned", any, 4, 3, BLOCK_ROOM)};
    jobs[1].pinned = jobs[1].has_run = true;
    assert_turns(jobs, 2, START, "pinned:go older:line");
    assert_turns(jobs, 2, START + MINUTES(60), "pinned:go older:line");
}

TEST(a_quota_holds_up_its_own_namespace_only_and_only_if_the_job_could_fit_it) {
    const char *refusal = "exceeded quota: q, requested: pods=1,requests.cpu=500m, used: pods=4,requests.cpu=2, "
                          "limited: pods=4,requests.cpu=1500m";
    assert_int_equal(block_of_refusal(refusal, 3), BLOCK_QUOTA);
    assert_int_equal(block_of_refusal(refusal, 4), BLOCK_FOR_GOOD);
    g_autoptr(Demand) any = demand_for("{" TOLERANT GPU "}");
    Contender jobs[] = {job("first", any, 2, 1, BLOCK_QUOTA), job("same", any, 2, 1, BLOCK_QUOTA),
                        job("other", any, 2, 0, BLOCK_NONE)};
    jobs[2].namespace = "other";
    assert_turns(jobs, 3, START, "first:go same:line other:go");
}

RUN(CASE(a_demand_counts_the_room_of_an_empty_cluster),
    CASE(only_rivals_wait_for_a_blocked_job_and_they_are_called_one_by_one),
    CASE(a_job_that_cannot_fit_gives_way_unless_machines_are_coming),
    CASE(a_job_that_gains_nothing_frees_its_machines_and_keeps_its_place_only_behind_our_own),
    CASE(a_job_whose_checkpoints_are_only_in_its_pods_never_yields),
    CASE(a_quota_holds_up_its_own_namespace_only_and_only_if_the_job_could_fit_it))
