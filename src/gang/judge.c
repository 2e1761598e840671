#include "gang/judge.h"

#include "base/text.h"
#include "checkpoint/layout.h"

/* How long a save must lie untouched, by what else speaks for it. A job that prints steps and has printed none since
 * is more likely stuck in the save than done with it. */
#define QUIET_AFTER_A_STEP SECONDS(2)
#define QUIET_WITHOUT_STEPS SECONDS(5)
#define QUIET_WHILE_STEPS_STALL MINUTES(5)
/* Loose files written this soon after a numbered folder are part of its save, like DeepSpeed's `latest`. */
#define SAME_SAVE_WITHIN SECONDS(1)

typedef struct {
    char *name;
    json_t *versions; /* by node */
    Millis first_seen, changed_at;
    int64_t mark;
    bool abandoned; /* a node's part of it was deleted */
} Sighting;

struct Judge {
    GHashTable *sightings;
    int64_t mark;
};

/* One unit's facts, summed over the nodes. */
typedef struct {
    int writers; /* the nodes that have something new, or are expected to */
    bool unsafe, drafted, interrupted, shrunk, atomic, committed, markers_missing, marked_at_top;
    int64_t step;
} Facts;

typedef enum { INCOMPLETE, INFERRED, CERTAIN } Completeness;

static void sighting_free(void *data) {
    Sighting *sighting = data;
    g_free(sighting->name);
    json_decref(sighting->versions);
    g_free(sighting);
}

Judge *judge_new(Millis now) {
    return g_memdup2(&(Judge){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sighting_free), now * 1000},
                     sizeof(Judge));
}

void judge_free(Judge *judge) {
    g_hash_table_unref(judge->sightings);
    g_free(judge);
}

void judge_forget(Judge *judge) {
    g_hash_table_remove_all(judge->sightings);
}

int64_t judge_mark(const Judge *judge) {
    return judge->mark;
}

void verdict_clear(Verdict *verdict) {
    json_take(&verdict->units, NULL);
    json_take(&verdict->passed, NULL);
}

static Facts sum_facts(const Hearing *hearing, const char *unit) {
    Facts sum = {.step = -1};
    g_autoptr(json_t) needs = json_object(), has = json_object();
    for (int node = 0; node < hearing->nodes; node++) {
        const Report *report = hearing->reports[node];
        const json_t *facts = json_object_get(report->saves, unit);
        sum.drafted |= json_object_get(report->drafts, unit) != NULL;
        sum.writers += facts || report->has_part || json_object_size(report->saves);
        if (!facts)
            continue;
        sum.unsafe |= json_true_at(facts, "unsafe");
        sum.interrupted |= json_true_at(facts, "interrupted");
        sum.shrunk |= json_true_at(facts, "shrunk");
        sum.atomic |= json_true_at(facts, "atomic");
        sum.committed |= json_true_at(facts, "committed");
        sum.step = MAX(sum.step, json_int_or(facts, "step", -1));
        json_object_update(needs, json_at(facts, "needs"));
        json_object_update(has, json_at(facts, "has"));
    }
    g_auto(GStrv) markers = json_to_strv(needs);
    for (GStrv marker = markers; *marker; marker++) {
        g_autofree char *folder = layout_save_folder(*marker);
        sum.markers_missing |= !json_object_get(has, *marker);
        /* A marker further down vouches only for its own subfolder. */
        sum.marked_at_top |= folder && !strchr(*marker + strlen(folder) + 1, '/');
    }
    return sum;
}

static void observe_unit(Judge *judge, const Hearing *hearing, Sighting *sighting) {
    g_autoptr(json_t) versions = json_array();
    bool unsafe = false;
    for (int node = 0; node < hearing->nodes; node++) {
        const Report *report = hearing->reports[node];
        int64_t version = json_int_or(json_object_get(report->saves, sighting->name), "version", 0);
        bool drafts = json_object_get(report->drafts, sighting->name) != NULL;
        sighting->abandoned |=
            *sighting->name && !version && json_integer_value(json_array_get(sighting->versions, (size_t)node));
        unsafe |= version < 0 || drafts;
        /* Null, so that a draft which is thrown away does not look like a deleted part. */
        json_array_append_new(versions, drafts && !version ? json_null() : json_integer(drafts ? -1 : version));
    }
    if (json_equal(versions, sighting->versions))
        return;
    json_take(&sighting->versions, g_steal_pointer(&versions));
    sighting->changed_at = hearing->now;
    sighting->mark = unsafe ? INT64_MAX : ++judge->mark;
}

static int oldest_first(const void *a, const void *b) {
    const Sighting *first = *(Sighting *const *)a, *second = *(Sighting *const *)b;
    if (first->first_seen != second->first_seen)
        return first->first_seen < second->first_seen ? -1 : 1;
    return strverscmp(first->name, second->name);
}

/* The units that have something new on any node. */
static GPtrArray *observe(Judge *judge, const Hearing *hearing) {
    g_autoptr(json_t) names = json_object();
    for (int node = 0; node < hearing->nodes; node++)
        json_object_update(names, hearing->reports[node]->saves);
    GHashTableIter known;
    void *key;
    g_hash_table_iter_init(&known, judge->sightings);
    while (g_hash_table_iter_next(&known, &key, NULL))
        if (!json_object_get(names, key))
            g_hash_table_iter_remove(&known);

    GPtrArray *sightings = g_ptr_array_new();
    const char *name;
    json_t *facts;
    json_object_foreach (names, name, facts) {
        Sighting *sighting = g_hash_table_lookup(judge->sightings, name);
        if (!sighting) {
            sighting = g_memdup2(&(Sighting){.name = g_strdup(name), .first_seen = hearing->now}, sizeof(Sighting));
            g_hash_table_insert(judge->sightings, sighting->name, sighting);
        }
        observe_unit(judge, hearing, sighting);
        g_ptr_array_add(sightings, sighting);
    }
    g_ptr_array_sort(sightings, oldest_first);
    return sightings;
}

static Completeness weigh(const Hearing *hearing, const Sighting *sighting, const Facts *facts, Millis *ask_again_at) {
    if (sighting->abandoned || facts->unsafe || facts->markers_missing)
        return INCOMPLETE;
    bool intact = !(facts->shrunk && *sighting->name);
    if (facts->committed && intact)
        return CERTAIN;
    bool all_exited = true, prints_steps = false, one_step = false, two_steps = false;
    for (int node = 0; node < hearing->nodes; node++) {
        const Report *report = hearing->reports[node];
        /* All finished, or all stopped: a rank that finished says nothing of one that was stopped before its part. */
        all_exited &=
            report->stage != STAGE_RUNNING && report->stage == hearing->reports[0]->stage && report->clean_exit;
        prints_steps |= report->first_step >= 0;
        one_step |= report->stepped_once >= sighting->mark;
        two_steps |= report->stepped_twice >= sighting->mark;
    }
    if (hearing->explicit_only && !facts->committed)
        return INCOMPLETE;
    if (facts->marked_at_top && intact)
        return CERTAIN;
    if (facts->atomic && facts->writers == 1)
        return INFERRED;
    if (facts->drafted)
        return INCOMPLETE;
    /* One step line may only close the step that saved; a second means that every rank has come through the save. */
    if (two_steps || (all_exited && !facts->interrupted))
        return INFERRED;
    if (!hearing->undisturbed)
        return INCOMPLETE;
    Millis quiet_at = sighting->changed_at + (one_step       ? QUIET_AFTER_A_STEP
                                              : prints_steps ? QUIET_WHILE_STEPS_STALL
                                                             : QUIET_WITHOUT_STEPS);
    if (hearing->now >= quiet_at)
        return INFERRED;
    *ask_again_at = MIN(*ask_again_at, quiet_at);
    return INCOMPLETE;
}

static void admit(Verdict *verdict, const Sighting *sighting, const Facts *facts, Completeness completeness) {
    if (!verdict->units) {
        verdict->units = json_array();
        verdict->certain = completeness == CERTAIN;
        verdict->step = facts->step;
        verdict->saved_at = sighting->changed_at;
    }
    verdict->explicit |= facts->committed;
    json_array_append_new(verdict->units, json_string(sighting->name));
}

Verdict judge_hear(Judge *judge, const Hearing *hearing) {
    g_autoptr(GPtrArray) sightings = observe(judge, hearing);
    Verdict verdict = {.passed = json_array(), .ask_again_at = NEVER};
    const Sighting *loose = g_hash_table_lookup(judge->sightings, LOOSE_UNIT);
    Facts loose_facts = sum_facts(hearing, LOOSE_UNIT);
    Completeness loose_is = loose ? weigh(hearing, loose, &loose_facts, &verdict.ask_again_at) : INCOMPLETE;

    bool folder_pending = false;
    for (guint i = sightings->len; i-- > 0;) {
        const Sighting *folder = sightings->pdata[i];
        if (folder == loose)
            continue;
        if (verdict.units) {
            json_array_append_new(verdict.passed, json_string(folder->name));
            continue;
        }
        Facts facts = sum_facts(hearing, folder->name);
        Completeness folder_is = weigh(hearing, folder, &facts, &verdict.ask_again_at);
        bool same_save = loose && ABS(loose->changed_at - folder->changed_at) < SAME_SAVE_WITHIN;
        if (folder_is == CERTAIN || (folder_is == INFERRED && (!same_save || loose_is || loose_facts.unsafe)))
            admit(&verdict, folder, &facts, folder_is);
        else
            folder_pending |= same_save && !folder->abandoned;
    }
    if (loose_is && !folder_pending)
        admit(&verdict, loose, &loose_facts, loose_is);
    return verdict;
}
