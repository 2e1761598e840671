/* The inside of the operator, shared by the files that each do one of its jobs. */
#pragma once

#include "gang/host.h"
#include "kube/client.h"
#include "operator/operator.h"
#include "operator/places.h"
#include "operator/plan.h"

typedef struct {
    const OperatorOptions *options;
    Loop *loop;
    Kube *kube;
    char *address, *certificate, *key;
    SSL_CTX *tls;
    bool synced;                 /* every cache is filled, so that what is absent from one does not exist */
    GHashTable *jobs;            /* UID -> Job */
    GHashTable *pods;            /* UID -> PodView */
    GHashTable *pods_by_job;     /* namespace/job UID -> GPtrArray of PodView */
    GHashTable *stores;          /* namespace -> {uid, uri} of its store's ConfigMap */
    GHashTable *default_classes; /* a set of UIDs */
} Operator;

typedef struct Job Job;

typedef struct {
    Job *job;
    char *pod_uid;
    bool vacated;
    int next_generation;
    int creations; /* since an agent last took this seat */
    Millis create_at;
    KubeCall *call, *machine_call;
    char checked_pod_uid[40]; /* whose machine is being looked at */
    json_t *to_create;        /* its claims, then its pod */
    char *avoided_machine;
    Millis avoid_until, next_machine_check;
} Seat;

struct Job {
    Operator *op;
    char *uid, *namespace, *name;
    char *digest;  /* of the fields that cannot change once it has run */
    char *refusal; /* why it has no spec */
    int64_t generation;
    guint64 resource_version;
    JobSpec *spec;
    Places places;
    char *agent_image;
    Host *host; /* NULL until the caches are filled, and again once the job is over */
    Seat *seats;
    int nodes;
    char pod_digest[17]; /* of all that its pods are made from */
    int64_t briefed_generation;
    bool starts_over, edited_too_late, retired;
    Want want;
    Millis wanted_since;
    char *create_problem;
    Trigger *timer;

    json_t *status; /* as last stored */
    json_t *next_status, *writing;
    int64_t next_revision, writing_revision;
    KubeCall *write;
    Trigger *write_timer;
    Millis written_at;
    int write_failures;
};

/* job.c */
Job *job_new(Operator *op, const json_t *object);
void job_free(Job *job);
void job_on_change(Job *job, const json_t *object);
void job_wake(Job *job);
bool job_has_run(const Job *job);

typedef enum { ADMITTED, BUSY, DISMISSED } Admission;
/* Takes over the channel unless the seat is BUSY. */
Admission job_admit(Job *job, const PodView *pod, Channel *channel);

/* pods.c */
void pods_on_change(void *op, json_t *pod);
void pods_on_delete(void *op, const char *uid, json_t *pod);
const GPtrArray *pods_of(const Job *job);

/* steps.c */
void steps_take(Job *job, const Plan *plan);
void steps_check_machines(Job *job);
void seat_clear(Seat *seat);

/* writer.c */
/* Takes over `status` and stores it: at once if the gang or a user waits for it, else at a measured pace. */
void writer_submit(Job *job, json_t *status);
void writer_write(void *job);
void writer_note_version(Job *job, const json_t *object);

/* gate.c */
void gate_on_connection(void *op, int fd);

/* identity.c */
bool identity_load(Operator *op, GError **error);
