/* The agents' protocol, through a gang of two nodes. The input is an array of events:
 *   {node, report}                   laid over the node's last report; a result without a key answers the present task
 *   {node, disconnect|removed|absent: true}
 *   {wait: MILLISECONDS}, {suspend: true}, {elastic: true}, {newHost: true} */
#include "fuzz.h"

#include "gang/gang.h"

enum { NODES = 2, LARGEST_STATUS = 512 * 1024, RECONSIDERATIONS = 3 };

typedef struct {
    Gang *gang;
    GangPolicy policy;
    json_t *reports[NODES];
    Millis now;
} Scene;

static json_t *order_for(const Scene *scene, int seat) {
    Order order;
    return gang_order(scene->gang, seat, &order) ? order_to_json(&order) : NULL;
}

static void send_report(Scene *scene, int node, const json_t *changes) {
    g_autoptr(json_t) order = order_for(scene, node);
    json_object_update_new(scene->reports[node], json_deep_copy(changes));
    const char *kind;
    json_t *result;
    json_object_foreach (json_at(scene->reports[node], "results"), kind, result)
        if (!json_at(result, "key"))
            json_object_set(result, "key", json_at(json_object_get(json_at(order, "tasks"), kind), "key"));
    g_autoptr(json_t) report = json_deep_copy(scene->reports[node]);
    gang_on_report(scene->gang, node, report);
}

static void play(Scene *scene, const json_t *event) {
    int node = json_int_or(event, "node", 0) != 0;
    scene->now += CLAMP(json_int_or(event, "wait", 10), 0, MINUTES(60));
    if (json_at(event, "report"))
        send_report(scene, node, json_at(event, "report"));
    if (json_true_at(event, "disconnect"))
        gang_on_disconnect(scene->gang, node, scene->now);
    if (json_true_at(event, "removed"))
        gang_on_removed(scene->gang, node);
    if (json_at(event, "absent"))
        gang_set_absent(scene->gang, node, json_true_at(event, "absent"));
    if (json_true_at(event, "elastic"))
        scene->policy.least_nodes = 1;
    if (json_at(event, "suspend") || json_at(event, "elastic")) {
        scene->policy.suspend = json_true_at(event, "suspend");
        gang_set_policy(scene->gang, &scene->policy);
    }
    if (json_true_at(event, "newHost")) {
        g_autoptr(json_t) saved = gang_status(scene->gang, scene->now);
        gang_free(scene->gang);
        scene->gang = gang_new("uid", &scene->policy, saved, scene->now);
    }
    for (int i = 0; i < RECONSIDERATIONS && gang_advance(scene->gang, scene->now) <= scene->now; i++)
        continue;
    gang_on_saved(scene->gang, gang_revision(scene->gang));
}

static void check(const Scene *scene) {
    g_autoptr(json_t) status = gang_status(scene->gang, scene->now);
    g_assert(text_index(json_text_at(status, "phase"), PHASE_NAMES) >= 0 && json_at(status, "gang"));
    g_assert(json_dumpb(status, NULL, 0, JSON_COMPACT) < LARGEST_STATUS);
    assert_printable(json_text_at(status, "message"));
    for (int node = 0; node < NODES; node++) {
        g_autoptr(json_t) sent = order_for(scene, node);
        Order order;
        order_from_json(&order, sent);
        g_autoptr(json_t) again = order_to_json(&order);
        g_assert(!sent || json_equal(sent, again));
    }
}

void fuzz(const char *text, size_t length) {
    g_autoptr(json_t) events = json_parse(text, length, NULL), first = json_object(), second = json_object();
    g_autoptr(json_t) fields = json_pack("{s:i, s:[s]}", "nodes", NODES, "command", "train");
    g_autoptr(JobSpec) spec = job_spec_from_json(fields);
    Scene scene = {.policy = gang_policy_of(spec, "s3://bucket"), .reports = {first, second}, .now = SECONDS(1.7e9)};
    scene.gang = gang_new("uid", &scene.policy, NULL, scene.now);
    JSON_EACH (event, events) {
        play(&scene, event);
        check(&scene);
    }
    gang_free(scene.gang);
}
