/* One MLTraining: brings its spec, its gang and its pods together, and works out its status. */
#include "base/digest.h"
#include "base/text.h"
#include "operator/names.h"
#include "operator/state.h"
#include "operator/status.h"
#include "spec/runtime.h"

#define NEEDS_A_PLACE                                                                                                  \
    "its model would be lost; set spec.output, or give the namespace a store (the ConfigMap and the "                  \
    "Secret " NAMESPACE_STORE ")"

static void reconcile(void *data);

bool job_has_run(const Job *job) {
    return job->host ? gang_record(host_gang(job->host))->attempt >= 0 : json_at(job->status, "attempt") != NULL;
}

void job_wake(Job *job) {
    timer_within(job->timer, 0);
}

static void close_gang(Job *job) {
    g_clear_pointer(&job->host, host_free);
    for (int node = 0; node < job->nodes; node++)
        seat_clear(&job->seats[node]);
    g_clear_pointer(&job->seats, g_free);
    job->nodes = 0;
    job->writing_revision = job->next_revision = 0;
}

static void wake_gang(void *data) {
    Job *job = data;
    if (job->retired)
        close_gang(job);
    else if (job->host)
        host_wake(job->host);
    else
        reconcile(job);
}

static char *digest_of(const json_t *spec) {
    g_autoptr(json_t) fixed = json_copy((json_t *)spec);
    for (const char *const *field = WORDS("suspend", "deadline", "recovery"); *field; field++)
        json_object_del(fixed, *field);
    g_autofree char *text = json_dumps(fixed, JSON_SORT_KEYS | JSON_COMPACT),
                    *digest = sha256_hex(text, text ? strlen(text) : 0);
    return g_strndup(digest, 16);
}

static void resolve_spec(Job *job, const json_t *object) {
    g_autoptr(Problems) problems = problems_new();
    if (text_equal(job->namespace, kube_namespace(job->op->kube)))
        problem_add(problems, WORDS("metadata", "namespace"), "jobs cannot run in the operator's own namespace");
    job_spec_free(job->spec);
    g_autoptr(json_t) runtimes = json_pack("{s:o}", "neural-network", json_copy(runtime_find("neural-network", NULL)));
    json_object_update(json_at(runtimes, "neural-network"), job->op->options->runtime_overrides);
    job->spec = problems->len ? NULL : job_spec_resolve(object, runtimes, TARGET_CLUSTER, problems);
    text_take(&job->refusal, problems->len ? problem_describe(problems->pdata[0]) : NULL);
}

void job_on_change(Job *job, const json_t *object) {
    writer_note_version(job, object);
    int64_t generation = json_int_or(object, "metadata.generation", 0);
    if (generation == job->generation)
        return;
    job->generation = generation;
    g_autofree char *digest = digest_of(json_at(object, "spec"));
    bool edited = job->digest && !text_equal(digest, job->digest);
    job->retired = false;
    job_wake(job);
    if (edited && !job_has_run(job)) {
        /* Until its first attempt a job simply starts over, also one that failed on a mistake now mended. */
        close_gang(job);
        job->starts_over = true;
    }
    job->edited_too_late = edited && job_has_run(job);
    if (!job->edited_too_late)
        text_take(&job->digest, g_steal_pointer(&digest));
    if (!job->edited_too_late || !job->spec)
        resolve_spec(job, object);
}

Job *job_new(Operator *op, const json_t *object) {
    Job *job = g_new(Job, 1);
    *job = (Job){
        .op = op,
        .uid = g_strdup(json_text_or(object, "metadata.uid", "")),
        .namespace = g_strdup(json_text_or(object, "metadata.namespace", "")),
        .name = g_strdup(json_text_or(object, "metadata.name", "")),
        .digest = g_strdup(json_text_at(object, "status.specDigest")),
        .agent_image = g_strdup(json_text_or(object, "status.agentImage", op->options->agent_image)),
        .status = json_deep_copy(json_at(object, "status")),
        .timer = timer_new(op->loop, wake_gang, job),
        .write_timer = timer_new(op->loop, writer_write, job),
    };
    job_on_change(job, object);
    return job;
}

void job_free(Job *job) {
    close_gang(job);
    kube_cancel(job->write);
    trigger_free(job->timer);
    trigger_free(job->write_timer);
    job_spec_free(job->spec);
    places_clear(&job->places);
    json_decref(job->status);
    json_decref(job->next_status);
    json_decref(job->writing);
    g_free(job->uid);
    g_free(job->namespace);
    g_free(job->name);
    g_free(job->digest);
    g_free(job->refusal);
    g_free(job->agent_image);
    g_free(job->create_problem);
    g_free(job);
}

static void choose_places(Job *job) {
    g_autoptr(json_t) pinned = !job_has_run(job) ? NULL
                               : job->host       ? places_to_json(&job->places)
                                                 : json_incref(job->status);
    PlacesQuery query = {job->spec,
                         job->namespace,
                         job->name,
                         job->uid,
                         json_text_at(g_hash_table_lookup(job->op->stores, job->namespace), "uri"),
                         g_hash_table_size(job->op->default_classes) > 0,
                         pinned};
    Places places = places_choose(&query);
    places_clear(&job->places);
    job->places = places;
    /* Agents take their folders from their pods, so other places mean other pods. */
    g_autoptr(json_t) shape = json_pack("[s, o]", job->digest, places_to_json(&places));
    g_autofree char *text = json_to_text(shape), *digest = sha256_hex(text, strlen(text));
    g_strlcpy(job->pod_digest, digest, sizeof job->pod_digest);
}

static void brief_gang(Job *job) {
    g_autofree char *store = checkpoint_store_in(job->places.home);
    GangPolicy policy = gang_policy_of(job->spec, store);
    if (!job->host) {
        job->nodes = policy.nodes;
        job->seats = g_new0(Seat, job->nodes);
        for (int node = 0; node < job->nodes; node++)
            job->seats[node].job = job;
        Gang *gang = gang_new(job->uid, &policy, job->starts_over ? NULL : job->status, clock_now());
        job->host = host_new(job->op->loop, gang, job->nodes, &(HostHandler){reconcile, job, SILENCE_LIMIT});
        job->starts_over = false;
    }
    gang_set_policy(host_gang(job->host), &policy);
    unsigned char key[SHA256_BYTES];
    hmac_sha256(job->op->key, strlen(job->op->key), job->uid, key);
    g_autofree char *peer_key = hex_of(key, sizeof key);
    Welcome welcome = {.uid = job->uid,
                       .spec = job->spec,
                       .home = job->places.home,
                       .output = job->places.output,
                       .keeps_output = places_on_volume(&job->places, job->spec),
                       .namespace_store = job->places.namespace_store,
                       .has_run = job_has_run(job),
                       .peer_key = peer_key};
    host_set_welcome(job->host, welcome_to_json(&welcome));
}

static bool lacks_place_for_model(const Job *job) {
    return job->spec->runtime && !job->places.output && !places_on_volume(&job->places, job->spec);
}

static Want want_of(const Job *job) {
    const Gang *gang = host_gang(job->host);
    Phase phase = gang_record(gang)->phase;
    if (gang_is_dismissed(gang))
        return phase == PHASE_SUSPENDED ? WANT_NONE : WANT_ENDED;
    if (phase_is_final(phase) || job->spec->suspend || phase == PHASE_SUSPENDED)
        return WANT_NO_MORE;
    return lacks_place_for_model(job) ? WANT_NONE : WANT_PODS;
}

static Plan make_plan(Job *job) {
    Want want = job->host ? want_of(job) : WANT_NONE;
    if (want != job->want)
        job->wanted_since = clock_now();
    job->want = want;
    g_autofree SeatView *seats = g_new(SeatView, job->nodes);
    for (int node = 0; node < job->nodes; node++)
        seats[node] = (SeatView){job->seats[node].pod_uid, host_is_attached(job->host, node),
                                 gang_is_lost(host_gang(job->host), node)};
    bool has_run = job_has_run(job);
    return plan_pods(&(PlanInput){want, job->wanted_since, has_run || want == WANT_ENDED ? NULL : job->pod_digest,
                                  has_run, job->nodes, seats, pods_of(job), clock_now()});
}

static json_t *status_of(const Job *job, const Plan *plan) {
    json_t *status = job->host ? gang_status(host_gang(job->host), clock_now()) : status_of_refusal(job->refusal);
    StatusFacts facts = {.generation = job->generation, .previous = job->status, .now = clock_now()};
    if (job->host) {
        json_object_update_new(status, places_to_json(&job->places));
        json_put(status, "agentImage", json_text(job->agent_image));
        facts.durable = job->places.home || places_on_volume(&job->places, job->spec);
        facts.obstacle = lacks_place_for_model(job) ? NEEDS_A_PLACE
                         : job->create_problem      ? job->create_problem
                         : plan->blocker            ? plan->blocker->waiting
                                                    : NULL;
        facts.queued =
            lacks_place_for_model(job) || job->create_problem || (plan->blocker && plan->blocker->unschedulable);
    }
    json_put(status, "specDigest", json_text(job->digest));
    status_complete(status, &facts);
    return status;
}

/* Only where the admission policy has been removed. Going on would mix two specs in one job. */
static void refuse_late_edit(Job *job) {
    Gang *gang = host_gang(job->host);
    if (!job->edited_too_late || phase_is_final(gang_record(gang)->phase))
        return;
    g_autoptr(Failure) failure = failure_new("SpecChanged", FAULT_FATAL, NO_NODE,
                                             "a field other than suspend, deadline and recovery was changed after the "
                                             "job had started; use `mlt submit --replace`");
    gang_on_failure(gang, failure, clock_now());
    host_wake(job->host);
}

static void reconcile(void *data) {
    Job *job = data;
    if (!job->op->synced || job->retired || json_int_or(job->status, "gang.version", 0) > RECORD_FORMAT)
        return;
    if (job->spec) {
        bool advanced = job->host && job->briefed_generation == job->generation;
        choose_places(job);
        brief_gang(job);
        job->briefed_generation = job->generation;
        if (!advanced) {
            host_wake(job->host);
            return;
        }
        refuse_late_edit(job);
    } else {
        close_gang(job);
    }
    g_auto(Plan) plan = make_plan(job);
    steps_take(job, &plan);
    steps_check_machines(job);
    if (plan.again_at != NEVER)
        timer_within(job->timer, plan.again_at - clock_now());
    writer_submit(job, status_of(job, &plan));
    if (job->want == WANT_ENDED && !plan.has_active_pods && !job->next_status) {
        job->retired = true;
        timer_within(job->timer, 0);
    }
}

Admission job_admit(Job *job, const PodView *pod, Channel *channel) {
    if (job->retired || !job->spec)
        return DISMISSED;
    if (!job->host)
        return BUSY;
    if (pod->node >= job->nodes || (!job_has_run(job) && !text_equal(pod->digest, job->pod_digest)))
        return DISMISSED;
    Seat *seat = &job->seats[pod->node];
    bool seated = text_equal(seat->pod_uid, pod->uid);
    /* A pod that is being replaced keeps its seat until it has saved, and never takes one from its successor. */
    bool on_its_way_out = pod->terminating || pod->deletion.at;
    if (on_its_way_out && (seated ? seat->vacated : seat->pod_uid != NULL))
        return DISMISSED;
    if (!seated && host_is_attached(job->host, pod->node))
        return BUSY;
    text_take(&seat->pod_uid, g_strdup(pod->uid));
    seat->vacated = false;
    seat->creations = 0;
    host_attach(job->host, pod->node, channel);
    return ADMITTED;
}
