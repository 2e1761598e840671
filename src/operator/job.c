/* One MLTraining: its spec, its places and its gang. */
#include "base/digest.h"
#include "base/text.h"
#include "operator/digests.h"
#include "operator/names.h"
#include "operator/state.h"
#include "spec/runtime.h"
#include "spec/schema.h"
#include "spec/values.h"

#define REPEAT_EXPIRY_AFTER SECONDS(30)

bool job_has_run(const Job *job) {
    return job->host ? gang_record(host_gang(job->host))->attempt >= 0 : json_at(job->status, "attempt") != NULL;
}

bool job_is_durable(const Job *job) {
    return job->places.home || places_on_volume(&job->places, job->spec);
}

void job_wake(Job *job) {
    /* A large job's pods change in waves. */
    timer_within(job->timer, job->cost * 4);
}

Seat *job_seat(const Job *job, int index) {
    return index < (int)job->seats->len ? job->seats->pdata[index] : NULL;
}

static void seat_free(void *data) {
    Seat *seat = data;
    creation_cancel(seat);
    seat_claims_clear(&seat->claims);
    g_free(seat->pod_uid);
    g_free(seat->refusal);
    g_free(seat->avoided_machine);
    g_free(seat);
}

void job_fit_seats(Job *job) {
    int capacity = job->host ? gang_record(host_gang(job->host))->capacity : 0;
    for (int index = (int)job->seats->len; index < capacity; index++)
        g_ptr_array_add(job->seats, g_memdup2(&(Seat){job, index}, sizeof(Seat)));
    /* So that freeing one does not start the creation of the next. */
    for (int index = capacity; index < (int)job->seats->len; index++)
        creation_withdraw(job->seats->pdata[index]);
    g_ptr_array_set_size(job->seats, capacity);
}

static void close_gang(Job *job) {
    g_clear_pointer(&job->host, host_free);
    job_fit_seats(job);
    job->writing_revision = job->next_revision = 0;
    job->standing = (Standing){0};
    job->quota_block = BLOCK_NONE;
    g_clear_pointer(&job->queue_reason, g_free);
}

static void expire(Job *job) {
    if (job->spec->time_to_live == NEVER)
        return;
    Millis left = timestamp_parse(json_text_at(job->status, "completionTime")) + job->spec->time_to_live - clock_now();
    timer_within(job->timer, left > 0 ? left : REPEAT_EXPIRY_AFTER);
    g_autofree char *path = kube_path(API_VERSION, JOB_KIND, job->namespace, job->name);
    g_autoptr(json_t) options = json_pack("{s:{s:s}}", "preconditions", "uid", job->uid);
    if (left <= 0)
        kube_send(job->op->kube, &(KubeRequest){"DELETE", path, options}, NULL, NULL);
}

static void on_timer(void *data) {
    Job *job = data;
    if (!job->retired) {
        reconcile(job);
        return;
    }
    close_gang(job);
    expire(job);
}

static char *digest_of(const json_t *spec) {
    g_autoptr(json_t) fixed = json_copy((json_t *)spec);
    for (const char *const *field = WORDS("suspend", "nodes", "deadline", "recovery", "ttlAfterFinished"); *field;
         field++)
        json_object_del(fixed, *field);
    g_autofree char *text = json_dumps(fixed, JSON_SORT_KEYS | JSON_COMPACT),
                    *digest = sha256_hex(text, text ? strlen(text) : 0);
    return g_strndup(digest, 16);
}

/* Until its first attempt a job simply starts over, also one that failed on a mistake now mended. */
static void start_over(Job *job) {
    close_gang(job);
    job->starts_over = true;
}

/* The runtime that its modelType names now, or all of the cluster's, for the message, if it names none. */
static json_t *current_runtimes(const Job *job) {
    g_autofree char *name = runtime_name_of(json_text_at(job->source, "spec.modelType"));
    json_t *custom = operator_sees(job->op, RUNTIMES, ""), *runtime = json_deep_copy(runtime_find(name, NULL));
    json_object_update(runtime, job->op->options->runtime_overrides);
    if (json_object_get(custom, name))
        json_take(&runtime, json_incref(json_at(json_object_get(custom, name), "spec")));
    return runtime ? json_pack("{s:o}", name, runtime) : json_deep_copy(custom);
}

static void resolve_spec(Job *job) {
    bool has_runtime = json_text_at(job->source, "spec.modelType") != NULL;
    g_autoptr(json_t) runtimes = job_has_run(job) ? json_incref(job->runtimes)
                                 : has_runtime    ? current_runtimes(job)
                                                  : NULL;
    bool runtime_changed = (runtimes || job->runtimes) && !json_equal(runtimes, job->runtimes);
    if (!job->unresolved && !runtime_changed)
        return;
    if (runtime_changed && job->spec)
        start_over(job);
    json_take(&job->runtimes, g_steal_pointer(&runtimes));
    job->unresolved = false;
    g_autoptr(Problems) problems = problems_new();
    if (text_equal(job->namespace, kube_namespace(job->op->kube)))
        problem_add(problems, WORDS("metadata", "namespace"), "jobs cannot run in the operator's own namespace");
    job_spec_free(job->spec);
    job->spec = problems->len ? NULL : job_spec_resolve(job->source, job->runtimes, TARGET_CLUSTER, problems);
    text_take(&job->refusal, problems->len ? problem_describe(problems->pdata[0]) : NULL);
    if (!has_runtime)
        json_take(&job->source, NULL);
}

void job_on_change(Job *job, const json_t *object) {
    writer_note_version(job, object);
    int64_t generation = json_int_or(object, "metadata.generation", 0);
    if (generation == job->generation)
        return;
    job->generation = generation;
    g_autofree char *digest = digest_of(json_at(object, "spec"));
    bool edited = job->digest && !text_equal(digest, job->digest);
    job->retired = job->briefed = false;
    job_wake(job);
    if (edited && !job_has_run(job))
        start_over(job);
    job->edited_too_late = edited && job_has_run(job);
    if (!job->edited_too_late)
        text_take(&job->digest, g_steal_pointer(&digest));
    if (job->edited_too_late && job->spec)
        return;
    job->unresolved = true;
    json_take(&job->source, json_pack("{s:O*, s:{s:s, s:{s:O*}}}", "spec", json_at(object, "spec"), "metadata", "name",
                                      job->name, "annotations", SPELLINGS_ANNOTATION,
                                      json_object_get(json_at(object, "metadata.annotations"), SPELLINGS_ANNOTATION)));
}

Job *job_new(Operator *op, const json_t *object) {
    Job *job = g_new(Job, 1);
    *job = (Job){
        .op = op,
        .uid = g_strdup(json_text_or(object, "metadata.uid", "")),
        .namespace = g_strdup(json_text_or(object, "metadata.namespace", "")),
        .name = g_strdup(json_text_or(object, "metadata.name", "")),
        .arrival = op->arrivals++,
        .created_at = timestamp_parse(json_text_at(object, "metadata.creationTimestamp")),
        .digest = g_strdup(json_text_at(object, "status.specDigest")),
        .runtimes = json_incref(json_at(object, "status.runtime")),
        .agent_image = g_strdup(json_text_or(object, "status.agentImage", op->options->agent_image)),
        .seats = g_ptr_array_new_null_terminated(0, seat_free, true),
        .status = json_incref(json_at(object, "status")),
        .timer = timer_new(op->loop, on_timer, job),
        .write_timer = timer_new(op->loop, writer_write, job),
    };
    job_on_change(job, object);
    return job;
}

void job_free(Job *job) {
    close_gang(job);
    g_ptr_array_unref(job->seats);
    kube_cancel(job->write);
    kube_cancel(job->fixture_call);
    trigger_free(job->timer);
    trigger_free(job->write_timer);
    job_spec_free(job->spec);
    places_clear(&job->places);
    g_clear_pointer(&job->demand, g_ref_string_release);
    json_t *values[] = {job->source, job->runtimes, job->fixtures, job->status, job->next_status, job->writing};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        json_decref(values[i]);
    char *texts[] = {job->uid,     job->namespace,   job->name,           job->digest,
                     job->refusal, job->agent_image, job->claims_problem, job->fixture_problem};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(job);
}

static const json_t *namespace_store(const Job *job) {
    return json_object_get(operator_sees(job->op, STORES, job->namespace), NAMESPACE_STORE);
}

json_t *job_pod(const Job *job, const Seat *seat) {
    return pod_build(&(PodRequest){
        job->spec, job->namespace, job->name, job->uid, job->pod_digest, &job->places, job->agent_image,
        job->op->address, job->op->certificates, seat->index, seat->next_generation, seat->avoided_machine,
        seat->claims.names, json_text_at(namespace_store(job), "account"), job->confinement, job->standing.humble});
}

json_t *job_sample_pod(const Job *job) {
    return job_pod(job, &(Seat){0});
}

static void choose_places(Job *job) {
    g_autoptr(json_t) pinned = !job_has_run(job) ? NULL
                               : job->host       ? places_to_json(&job->places)
                                                 : json_incref(job->status);
    PlacesQuery query = {job->spec,
                         job->namespace,
                         job->name,
                         job->uid,
                         json_text_at(namespace_store(job), "uri"),
                         digests_default(operator_sees(job->op, CLASSES, "")) != NULL,
                         pinned};
    Places places = places_choose(&query);
    places_clear(&job->places);
    job->places = places;
    /* Agents take their folders from their pods, so other places mean other pods. */
    g_autoptr(json_t) shape = json_pack("[s, o, O?]", job->digest, places_to_json(&places), job->runtimes);
    g_autofree char *text = json_dumps(shape, JSON_SORT_KEYS | JSON_COMPACT), *digest = sha256_hex(text, strlen(text));
    g_strlcpy(job->pod_digest, digest, sizeof job->pod_digest);
}

static void brief_gang(Job *job) {
    g_autofree char *store = checkpoint_store_in(job->places.home);
    GangPolicy policy = gang_policy_of(job->spec, store);
    if (!job->host) {
        Gang *gang = gang_new(job->uid, &policy, job->starts_over ? NULL : job->status, clock_now());
        job->host = host_new(job->op->loop, gang, &(HostHandler){reconcile, job, SILENCE_LIMIT});
        job->starts_over = false;
    }
    host_set_policy(job->host, &policy);
    job_fit_seats(job);
    unsigned char key[SHA256_BYTES];
    hmac_sha256(job->op->peer_secret, strlen(job->op->peer_secret), job->uid, key);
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

void job_brief(Job *job) {
    job->briefed = true;
    job->fixtures_drawn = false;
    resolve_spec(job);
    g_clear_pointer(&job->demand, g_ref_string_release);
    if (!job->spec) {
        close_gang(job);
        return;
    }
    choose_places(job);
    brief_gang(job);
}
