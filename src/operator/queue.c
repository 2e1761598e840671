/* Gathers what admit needs from the caches, and tells each job its turn. */
#include <time.h>

#include "base/text.h"
#include "operator/digests.h"
#include "operator/fixtures.h"
#include "operator/state.h"

/* Rounds take at most one part in this many of the time. */
enum { REST_FACTOR = 50, LONGEST_LINE_COUNTED = 20 };

void queue_wake(Operator *op) {
    timer_within(op->queue_timer, op->queue_microseconds * REST_FACTOR / 1000);
}

static const Demand *demand_of(Job *job) {
    if (!job->demand) {
        g_autoptr(json_t) pod = job_sample_pod(job);
        g_autofree char *description = demand_describe(pod);
        job->demand = g_ref_string_new_intern(description);
    }
    Demand *demand = g_hash_table_lookup(job->op->demands, job->demand);
    if (!demand)
        g_hash_table_insert(job->op->demands, g_ref_string_acquire(job->demand),
                            demand = demand_new(job->demand, operator_sees(job->op, MACHINES, "")));
    return demand;
}

static int64_t priority_of(const Operator *op, const char *name) {
    const json_t *classes = operator_sees(op, PRIORITIES, "");
    name = name ? name : digests_default(classes);
    return name ? json_int_or(json_object_get(classes, name), "value", 0) : 0;
}

static Millis last_scale_up(const Job *job, const PodView *pod) {
    Millis last = 0;
    for (int cache = SCALE_UPS; cache <= NOMINATIONS; cache++) {
        const char *name;
        json_t *event;
        json_object_foreach (operator_sees(job->op, cache, job->namespace), name, event)
            if (text_equal(json_text_at(event, "pod"), pod->uid))
                last = MAX(last, json_int_or(event, "at", 0));
    }
    return last;
}

static Contender contender_of(Job *job) {
    const Record *record = gang_record(host_gang(job->host));
    Contender contender = {
        .namespace = job->namespace,
        .demand = demand_of(job),
        .priority = priority_of(job->op, pod_field(job->spec, "priorityClassName")),
        .default_priority = priority_of(job->op, NULL),
        .arrival = job->arrival,
        .created_at = job->created_at,
        .least = job->spec->least_nodes,
        .block = job->quota_block,
        .has_run = job_has_run(job),
        .preempted = record->last_failure && text_equal(record->last_failure->reason, REASON_PREEMPTED),
        .pinned = job_has_run(job) && !job_is_durable(job),
        .owner = job,
        .standing = job->standing,
    };
    const GPtrArray *pods = pods_of(job);
    for (guint i = 0; i < pods->len; i++) {
        const PodView *pod = pods->pdata[i];
        if (pod->terminating || pod->deletion.at || pod->over)
            continue;
        contender.placed += pod->machine != NULL;
        if (pod->block && !contender.scaled_up_at)
            contender.scaled_up_at = last_scale_up(job, pod);
        contender.block = MAX(contender.block, pod->block);
    }
    /* One that is being scaled up goes on meanwhile with the nodes that it has. */
    if (record->action == ACTION_RUN)
        contender.least = MIN(contender.least, record->size);
    return contender;
}

static char *explain(const Contender *contender) {
    const Standing *standing = &contender->standing;
    if (standing->turn == TURN_RESTING)
        return g_strdup_printf("it could not get all of its %d nodes, so it has freed the others and will try again",
                               contender->least);
    if (standing->turn == TURN_TOO_LARGE || (standing->turn == TURN_GO && standing->humble))
        return g_strdup_printf(
            "it needs %d nodes, and even an empty cluster has room for only %d, so it preempts nothing",
            contender->least, contender->demand->room);
    if (standing->turn != TURN_IN_LINE)
        return NULL;
    const Job *head = contender->behind->owner;
    /* An exact place far back would have every job's status written whenever one starts. */
    if (standing->place > LONGEST_LINE_COUNTED)
        return g_strdup_printf("it is in the queue, behind more than %d jobs", LONGEST_LINE_COUNTED - 1);
    return g_strdup_printf("it is number %d in the queue for %s, behind %s", standing->place,
                           standing->for_quota ? "its namespace's quota" : "its nodes",
                           text_equal(head->namespace, contender->namespace) ? head->name
                                                                             : "a job of another namespace");
}

void queue_run(void *data) {
    Operator *op = data;
    Millis now = clock_now();
    clock_t began = clock();
    g_autoptr(GArray) contenders = g_array_new(false, false, sizeof(Contender));
    EACH_JOB (job, op) {
        Contender contender = job->contends && job->host && job->spec ? contender_of(job) : (Contender){0};
        if (contender.owner)
            g_array_append_val(contenders, contender);
    }
    if (!op->synced || !contenders->len)
        return;
    Millis again_at = admit((Contender *)(void *)contenders->data, contenders->len, op->options->gang_patience, now);
    for (guint i = 0; i < contenders->len; i++) {
        const Contender *contender = &g_array_index(contenders, Contender, i);
        Job *job = contender->owner;
        char *reason = explain(contender);
        if (contender->standing.turn != job->standing.turn || !text_equal(reason, job->queue_reason))
            job_wake(job);
        job->standing = contender->standing;
        text_take(&job->queue_reason, reason);
    }
    op->queue_microseconds = clock() - began;
    if (again_at != NEVER)
        timer_within(op->queue_timer, again_at - now);
}
