/* Gets a job's claims ready before its pods. */
#include "base/text.h"
#include "operator/state.h"

/* Until the watch shows a new claim, the cache says that it is missing. */
#define TIME_TO_SEE_CLAIM SECONDS(5)

static ClaimsQuery query_of(const Job *job, bool can_refill) {
    const Operator *op = job->op;
    return (ClaimsQuery){job->spec,
                         &job->places,
                         job->namespace,
                         job->name,
                         job->uid,
                         operator_sees(op, CLAIMS, job->namespace),
                         operator_sees(op, CLASSES, ""),
                         operator_sees(op, VOLUMES, ""),
                         operator_sees(op, MACHINES, ""),
                         can_refill};
}

static json_t *newest_of(const Job *job) {
    g_autofree char *group = g_strconcat(job->namespace, "/", job->name, NULL);
    return claims_newest(operator_sees(job->op, OWN_CLAIMS, group));
}

static void assess(Seat *seat, const json_t *newest, bool can_refill) {
    ClaimsQuery query = query_of(seat->job, can_refill);
    seat_claims_clear(&seat->claims);
    seat->claims =
        claims_for_seat(&query, newest, seat->index, clock_now() < seat->avoid_until ? seat->avoided_machine : NULL);
}

/* By UID, since the seat may be gone by then. */
typedef struct {
    Operator *op;
    char uid[40];
    int index;
} Asker;

static void on_claim_created(void *data, const KubeReply *reply) {
    g_autofree Asker *asker = data;
    Job *job = g_hash_table_lookup(asker->op->jobs, asker->uid);
    Seat *seat = job ? job_seat(job, asker->index) : NULL;
    if (!seat)
        return;
    bool refused = reply->error && reply->status != 409;
    text_take(&seat->refusal, refused ? g_strdup_printf("a claim cannot be created: %s", reply->error->message) : NULL);
    seat->claim_at = clock_now() + TIME_TO_SEE_CLAIM;
    job_wake(job);
}

static void create_missing(Seat *seat) {
    Job *job = seat->job;
    if (!json_array_size(seat->claims.missing)) {
        seat->claim_at = 0;
        return;
    }
    timer_within(job->timer, TIME_TO_SEE_CLAIM);
    if (clock_now() < seat->claim_at)
        return;
    seat->claim_at = NEVER;
    g_autofree char *path = kube_path("v1", "PersistentVolumeClaim", job->namespace, NULL);
    JSON_EACH (claim, seat->claims.missing) {
        Asker *asker = g_memdup2(&(Asker){job->op, .index = seat->index}, sizeof(Asker));
        g_strlcpy(asker->uid, job->uid, sizeof asker->uid);
        kube_send(job->op->kube, &(KubeRequest){"POST", path, claim}, on_claim_created, asker);
    }
}

static void assess_unplaced(Job *job) {
    g_autofree bool *placed = g_new0(bool, job->seats->len);
    const GPtrArray *pods = pods_of(job);
    for (guint i = 0; i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        if (job_seat(job, pod->node))
            placed[pod->node] |= pod->machine && !pod->terminating && !pod->deletion.at && !pod->over;
    }
    g_autoptr(json_t) newest = newest_of(job);
    Seat *stranded = NULL;
    int strandings = 0;
    EACH_SEAT (seat, job) {
        seat_claims_clear(&seat->claims);
        if (!placed[seat->index] && seat->index < job->spec->nodes)
            assess(seat, newest, job->places.home != NULL);
        strandings += seat->claims.stranded;
        stranded = seat->claims.stranded ? seat : stranded;
    }
    /* Without a store, each node's files are on its neighbour too, so one can be given up. */
    if (strandings == 1 && job->seats->len > 1 && job_has_run(job))
        assess(stranded, newest, true);
}

void storage_prepare(Job *job) {
    ClaimsQuery query = query_of(job, false);
    text_take(&job->claims_problem, claims_check_shared(&query));
    job->lacks_shared_claim = job->claims_problem != NULL;
    if (!places_on_volume(&job->places, job->spec) || job->claims_problem)
        return;
    assess_unplaced(job);
    EACH_SEAT (seat, job) {
        create_missing(seat);
        if (!job->claims_problem)
            job->claims_problem = g_strdup(seat->claims.obstacle);
    }
}

bool storage_is_ready(Seat *seat) {
    Job *job = seat->job;
    bool unassessed = places_on_volume(&job->places, job->spec) && !seat->claims.names;
    /* Its last pod has only just been given up. */
    if (unassessed)
        job_wake(job);
    return !unassessed && !seat->claims.obstacle;
}
