/* The inside of the operator, shared by the files that each do one of its jobs. */
#pragma once

#include "gang/host.h"
#include "kube/mirror.h"
#include "operator/claims.h"
#include "operator/operator.h"
#include "operator/plan.h"
#include "operator/pod.h"
#include "operator/prometheus.h"

typedef enum {
    JOBS,
    PODS,
    STORES,
    POLICIES,
    RUNTIMES,
    CLASSES,
    CLAIMS,
    OWN_CLAIMS,
    VOLUMES,
    MACHINES,
    PRIORITIES,
    SCALE_UPS,   /* cluster-autoscaler's events */
    NOMINATIONS, /* Karpenter's */
    CACHE_COUNT,
} CacheKind;

typedef struct {
    const OperatorOptions *options;
    Loop *loop;
    Kube *kube;
    Kube *reviewer; /* with a line of its own, so that visitors delay no job */
    char *address, *certificates, *peer_secret;
    SSL_CTX *tls;
    Trigger *renewal;
    Mirror *mirrors[CACHE_COUNT];
    bool synced;             /* every cache is filled, so that what is absent from one does not exist */
    GHashTable *jobs;        /* UID -> Job */
    GHashTable *pods;        /* UID -> PodView */
    GHashTable *pods_by_job; /* namespace/job UID -> GPtrArray of PodView */
    GHashTable *demands;     /* description -> Demand, until a machine changes */
    GHashTable *visitors;    /* address -> how many wait at the gate */
    int64_t arrivals;
    Trigger *queue_timer, *refresh_timer;
    int64_t queue_microseconds; /* of CPU, in its last round */
    Millis refresh_cost;
    bool refresh_all;
    GQueue to_create; /* of Seat */
    int creating;
    Histogram queue_waits, recoveries;
} Operator;

typedef struct Job Job;

typedef struct {
    Job *job;
    int index;
    char *pod_uid;
    bool vacated;
    int next_generation;
    int creations; /* since an agent last took this seat */
    Millis create_at, claim_at;
    GList link; /* in the operator's to_create, while its `data` is set */
    KubeCall *call;
    Confinement confinement; /* of the pod that is being created */
    char *refusal;           /* why its pod or claim could not be created */
    SeatClaims claims;
    char *avoided_machine;
    Millis avoid_until;
} Seat;

struct Job {
    Operator *op;
    char *uid, *namespace, *name;
    char *digest;  /* of the fields that cannot change once it has run */
    char *refusal; /* why it has no spec */
    int64_t generation, arrival;
    Millis created_at;
    guint64 resource_version;
    json_t *source;   /* the object's spec and annotations, for as long as they may have to be resolved again */
    json_t *runtimes; /* the one that it was resolved with, by name */
    JobSpec *spec;
    Places places;
    char *agent_image;

    Host *host; /* NULL until the caches are filled, and again once the job is over */
    GPtrArray *seats;
    char pod_digest[17]; /* of all that its pods are made from */
    bool unresolved, briefed, starts_over, edited_too_late, retired;
    Confinement confinement;
    Want want;
    Millis wanted_since, cost;
    Trigger *timer;

    char *demand; /* a GRefString, from demand_describe */
    Standing standing;
    Block quota_block;
    bool contends, lacks_shared_claim;
    char *queue_reason, *claims_problem;

    bool fixtures_drawn;
    guint fixtures_hash; /* of those that exist, or are on their way */
    json_t *fixtures;    /* the latter */
    KubeCall *fixture_call;
    char *fixture_problem;
    int fixture_failures;
    Millis fixtures_at;

    json_t *status; /* as last stored */
    json_t *next_status, *writing;
    int64_t next_revision, writing_revision;
    KubeCall *write;
    Trigger *write_timer;
    Millis written_at;
    int write_failures;
};

#define EACH_JOB(job, op)                                                                                              \
    GHashTableIter job##_iterator;                                                                                     \
    g_hash_table_iter_init(&job##_iterator, (op)->jobs);                                                               \
    for (Job * job; g_hash_table_iter_next(&job##_iterator, NULL, (void **)&job);)
#define EACH_SEAT(seat, job)                                                                                           \
    for (Seat **seat##_at = (Seat **)(job)->seats->pdata, *seat; seat##_at && (seat = *seat##_at); seat##_at++)

/* caches.c */
void caches_start(Operator *op, const WatchHandler *handler);
bool caches_have_synced(const Operator *op);
/* See mirror_group. */
json_t *operator_sees(const Operator *op, CacheKind kind, const char *group);

/* job.c */
Job *job_new(Operator *op, const json_t *object);
void job_free(Job *job);
void job_on_change(Job *job, const json_t *object);
/* Brings its spec, its places and its gang up to date. */
void job_brief(Job *job);
void job_wake(Job *job);
bool job_has_run(const Job *job);
bool job_is_durable(const Job *job);
/* NULL past the last one. */
Seat *job_seat(const Job *job, int index);
void job_fit_seats(Job *job);
json_t *job_pod(const Job *job, const Seat *seat);
json_t *job_sample_pod(const Job *job);

/* reconcile.c */
void reconcile(void *job);

/* queue.c */
void queue_wake(Operator *op);
void queue_run(void *op);

/* pods.c */
void pods_on_change(void *op, json_t *pod);
void pods_on_delete(void *op, const char *uid, json_t *pod);
const GPtrArray *pods_of(const Job *job);

/* steps.c */
void steps_take(Job *job, const Plan *plan);
/* Tells the gang which seats' pods are leaving or machines are down, and to which seats no agent is on its way. */
void steps_inform_gang(Job *job);

/* creation.c */
/* Has the seat's pod created as soon as it is due and the API server has room. */
void creation_ask(Seat *seat);
void creation_withdraw(Seat *seat);
void creation_cancel(Seat *seat);

/* storage.c */
/* Works out the claims of the seats that have no placed pod, and creates the missing ones. */
void storage_prepare(Job *job);
/* False if the seat's pod must wait for a claim. */
bool storage_is_ready(Seat *seat);

/* furnish.c */
/* Creates the job's fixtures, or updates them. */
void furnish(Job *job);

/* writer.c */
/* Takes over `status` and stores it: at once if the gang or a user waits for it, else at a measured pace. */
void writer_submit(Job *job, json_t *status);
void writer_write(void *job);
void writer_note_version(Job *job, const json_t *object);

/* telemetry.c */
/* One line of JSON. `job` may be NULL. */
void operator_log(const char *level, const Job *job, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Logs, counts and announces what a status that has just been stored says anew. */
void telemetry_on_status(const Job *job, const json_t *status);
bool telemetry_serve(Operator *op, GError **error);

/* gate.c */
void gate_on_connection(void *op, int fd);

/* identity.c */
bool identity_load(Operator *op, GError **error);
