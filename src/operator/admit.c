#include "operator/admit.h"

#include "base/text.h"
#include "spec/quantity.h"

/* The first rest is this share of the patience; each further one is twice as long, up to the whole. */
enum { FIRST_REST_SHARE = 15 };

typedef struct {
    const Contender *head;
    bool for_quota;
    int length;
} Line;

typedef struct {
    Contender *contenders;
    size_t count;
    Millis patience, now, again_at;
    GArray *lines;
} Round;

/* From a list such as "pods=1,requests.cpu=500m" after `heading`. */
static GStrv amounts_after(const char *message, const char *heading) {
    const char *start = strstr(message, heading) ? strstr(message, heading) + strlen(heading) : "";
    g_autofree char *list = g_strndup(start, strcspn(start, " "));
    return g_strsplit_set(list, ",=", 0);
}

Block block_of_refusal(const char *message, int pods) {
    if (!strstr(message, "exceeded quota"))
        return BLOCK_NONE;
    /* Both name the same resources, in the same order. */
    g_auto(GStrv) requested = amounts_after(message, "requested: "), limited = amounts_after(message, "limited: ");
    for (guint i = 1; i < MIN(g_strv_length(requested), g_strv_length(limited)); i += 2)
        if (quantity_parse(requested[i]) * pods > quantity_parse(limited[i]) + 1e-6)
            return BLOCK_FOR_GOOD;
    return BLOCK_QUOTA;
}

static bool is_running(const Contender *job) {
    return job->placed >= job->least;
}

static bool is_ahead(Round *round, Millis time) {
    if (time > round->now)
        round->again_at = MIN(round->again_at, time);
    return time > round->now;
}

static Millis last_growth(const Contender *job) {
    return MAX(job->scaled_up_at, job->demand->grew_at > job->created_at ? job->demand->grew_at : 0);
}

static bool can_fit(const Contender *job, Round *round) {
    return is_running(job) ||
           (job->standing.last_block != BLOCK_FOR_GOOD &&
            (job->demand->room >= job->least || is_ahead(round, last_growth(job) + round->patience)));
}

static int by_right(const void *a, const void *b, void *round) {
    const Contender *first = a, *second = b;
    const int64_t differences[] = {
        (second->pinned && !is_running(second)) - (first->pinned && !is_running(first)),
        can_fit(second, round) - can_fit(first, round),
        second->priority - first->priority,
        first->created_at - second->created_at,
        first->arrival - second->arrival,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static bool competes(const Contender *first, bool for_quota, const Contender *other) {
    return demand_shares_resources(first->demand, other->demand) &&
           (for_quota ? text_equal(first->namespace, other->namespace)
                      : demand_shares_machines(first->demand, other->demand));
}

static Line *line_before(const Round *round, const Contender *job) {
    for (guint i = 0; i < round->lines->len; i++) {
        Line *line = &g_array_index(round->lines, Line, i);
        if (competes(line->head, line->for_quota, job))
            return line;
    }
    return NULL;
}

static void open_line(Round *round, const Contender *job) {
    for (guint i = 0; i < round->lines->len && !job->standing.for_quota; i++) {
        const Line *line = &g_array_index(round->lines, Line, i);
        if (line->head->demand == job->demand && !line->for_quota)
            return;
    }
    if (can_fit(job, round))
        g_array_append_vals(round->lines, &(Line){job, job->standing.for_quota, MAX(job->standing.place, 1)}, 1);
}

static int count_running_rivals(const Round *round, const Contender *job, int64_t below_priority) {
    int rivals = 0;
    for (const Contender *other = round->contenders; other < round->contenders + round->count; other++)
        rivals +=
            is_running(other) && other->priority < below_priority && competes(job, job->standing.for_quota, other);
    return rivals;
}

static void wait_in_line(Round *round, Contender *job, Line *line) {
    job->behind = line->head;
    job->standing.turn = TURN_IN_LINE;
    job->standing.place = ++line->length;
    job->standing.for_quota = line->for_quota;
    /* It may also need machines that the head does not, and later jobs must not keep those from it. */
    if (!line->for_quota)
        open_line(round, job);
}

/* Whether it gives its machines up, or has done so and still rests. A rival that ends cuts the rest short. */
static bool rests(Round *round, Contender *job) {
    Standing *standing = &job->standing;
    if (standing->turn == TURN_RESTING)
        return is_ahead(round, standing->rests_until) &&
               count_running_rivals(round, job, INT64_MAX) >= standing->rivals;
    if (standing->turn != TURN_GO || !job->placed || !job->block || job->pinned ||
        (!(job->preempted && !standing->releases) &&
         is_ahead(round, MAX(standing->gained_at, last_growth(job)) + round->patience)))
        return false;
    standing->rivals = count_running_rivals(round, job, INT64_MAX);
    standing->rests_until =
        round->now + MIN((round->patience / FIRST_REST_SHARE) << MIN(standing->releases, 4), round->patience);
    standing->releases++;
    return is_ahead(round, standing->rests_until);
}

static bool would_preempt_in_vain(const Round *round, const Contender *job, int64_t priority) {
    bool too_large = job->demand->room < job->least || job->standing.last_block == BLOCK_FOR_GOOD;
    return job->demand->room && too_large && !job->pinned && count_running_rivals(round, job, priority);
}

static void take_turn(Round *round, Contender *job) {
    Standing *standing = &job->standing;
    standing->place = 0;
    if (job->block)
        standing->for_quota = job->block == BLOCK_QUOTA;
    if (rests(round, job)) {
        standing->turn = TURN_RESTING;
        /* What it waits for will be freed, so it keeps its place. */
        if (standing->rivals)
            open_line(round, job);
    } else if (!can_fit(job, round) && would_preempt_in_vain(round, job, MIN(job->priority, job->default_priority))) {
        standing->turn = TURN_TOO_LARGE;
    } else {
        if (standing->turn > TURN_NO_GROWTH) {
            standing->called = true;
            standing->gained_at = round->now;
        }
        standing->turn = TURN_GO;
        standing->humble = job->priority > job->default_priority && would_preempt_in_vain(round, job, job->priority);
        if (job->block || standing->called)
            open_line(round, job);
    }
}

static void decide(Round *round, Contender *job) {
    Line *line = line_before(round, job);
    /* A job that has only lost a pod keeps the others while its replacement may yet find a machine. */
    bool recovering = job->has_run && job->placed && !job->block;
    if (is_running(job))
        job->standing = (Standing){line ? TURN_NO_GROWTH : TURN_GO, .placed = job->placed};
    else if (line && !job->pinned && !recovering)
        wait_in_line(round, job, line);
    else
        take_turn(round, job);
}

Millis admit(Contender *contenders, size_t count, Millis patience, Millis now) {
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    Round round = {contenders, count, patience, now, NEVER, lines};
    for (Contender *job = contenders; job < contenders + count; job++) {
        Standing *standing = &job->standing;
        if (job->placed > standing->placed || !standing->gained_at)
            standing->gained_at = now;
        standing->placed = job->placed;
        standing->last_block = job->block ? job->block : standing->last_block;
    }
    g_qsort_with_data(contenders, (int)count, sizeof *contenders, by_right, &round);
    for (Contender *job = contenders; job < contenders + count; job++)
        decide(&round, job);
    return round.again_at;
}
