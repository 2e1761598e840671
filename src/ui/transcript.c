#include "ui/transcript.h"

#include "agent/course.h"
#include "base/text.h"
#include "ui/curve.h"

#define RANK_LABEL "[rank "
#define LAST_EPOCH 1e15

enum { LONGEST_LINE = 2000, MOST_RANKS = 4096 };

typedef enum { AXIS_STEP, AXIS_EPOCH } Axis;
static const char *const AXIS_NAMES[] = {"step", "epoch"};

typedef struct {
    char name[LONGEST_METRIC_NAME + 1];
    Axis axis;
    Curve *curve;
} NamedCurve;

struct Transcript {
    /* The writer's own. */
    Course *courses[MOST_RANKS];
    bool page_turned;

    GMutex lock;
    NamedCurve curves[TRANSCRIPT_CURVES];
    int curve_count;
    GString *lines[TRANSCRIPT_LINES]; /* a ring, by a line's number */
    int64_t page_start, line_count, value_count;
    bool caught_up, abandoned;
    char *problem;
};

#define LOCK(transcript) g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(transcript)->lock)

Transcript *transcript_new(void) {
    Transcript *transcript = g_atomic_rc_box_new0(Transcript);
    g_mutex_init(&transcript->lock);
    return transcript;
}

Transcript *transcript_ref(Transcript *transcript) {
    return g_atomic_rc_box_acquire(transcript);
}

static void forget_courses(Transcript *transcript) {
    for (int rank = 0; rank < MOST_RANKS; rank++)
        g_clear_pointer(&transcript->courses[rank], g_free);
}

static void clear(void *data) {
    Transcript *transcript = data;
    forget_courses(transcript);
    for (int i = 0; i < transcript->curve_count; i++)
        curve_free(transcript->curves[i].curve);
    for (int i = 0; i < TRANSCRIPT_LINES && transcript->lines[i]; i++)
        g_string_free(transcript->lines[i], true);
    g_free(transcript->problem);
    g_mutex_clear(&transcript->lock);
}

void transcript_unref(Transcript *transcript) {
    if (transcript)
        g_atomic_rc_box_release_full(transcript, clear);
}

/* The course of the rank that printed the line, with the line added; NULL if it is no worker's progress. */
static const Course *follow(Transcript *transcript, const char *line, size_t length, Metrics *metrics) {
    char *text = NULL;
    guint64 rank =
        g_str_has_prefix(line, RANK_LABEL) ? g_ascii_strtoull(line + strlen(RANK_LABEL), &text, 10) : MOST_RANKS;
    if (rank >= MOST_RANKS || !g_str_has_prefix(text, "] ") ||
        !metrics_parse(text + 2, length - (size_t)(text + 2 - line), metrics))
        return NULL;
    if (!transcript->courses[rank])
        course_init(transcript->courses[rank] = g_new(Course, 1));
    course_add(transcript->courses[rank], metrics, 0);
    return transcript->courses[rank];
}

/* NULL once there are too many. */
static Curve *curve_for(Transcript *transcript, const char *name, Axis axis) {
    for (int i = 0; i < transcript->curve_count; i++)
        if (transcript->curves[i].axis == axis && !strcmp(transcript->curves[i].name, name))
            return transcript->curves[i].curve;
    if (transcript->curve_count == TRANSCRIPT_CURVES)
        return NULL;
    NamedCurve *added = &transcript->curves[transcript->curve_count++];
    g_strlcpy(added->name, name, sizeof added->name);
    added->axis = axis;
    return added->curve = curve_new();
}

static void plot(Transcript *transcript, const Metrics *line, const Course *course) {
    const Metric *epoch = metrics_find(line, "epoch");
    /* A log holds only some states of a bar, so its last step says less than an epoch on the line itself. */
    Axis axis = epoch && line->step < 0 && course->latest.guessed ? AXIS_EPOCH : AXIS_STEP;
    double position = axis == AXIS_EPOCH ? g_ascii_strtod(epoch->text, NULL) : (double)course->latest.step;
    if (!(position >= 0 && (axis == AXIS_STEP || position < LAST_EPOCH)))
        return;
    for (const Metric *metric = line->values; metric < line->values + line->count; metric++) {
        Curve *curve = metric == epoch ? NULL : curve_for(transcript, metric->name, axis);
        if (curve)
            curve_add(curve, position, g_ascii_strtod(metric->text, NULL));
    }
    transcript->value_count += line->count;
}

void transcript_add(Transcript *transcript, const char *line, size_t length) {
    Metrics metrics;
    const Course *course = follow(transcript, line, length, &metrics);
    LOCK(transcript);
    if (course)
        plot(transcript, &metrics, course);
    if (transcript->page_turned)
        transcript->page_start = transcript->line_count;
    transcript->page_turned = false;
    GString **kept = &transcript->lines[transcript->line_count++ % TRANSCRIPT_LINES];
    *kept = *kept ? g_string_truncate(*kept, 0) : g_string_new(NULL);
    /* More than is shown, so that text_printable marks the cut. */
    g_string_append_len(*kept, line, (gssize)MIN(length, (size_t)2 * LONGEST_LINE));
}

void transcript_turn_page(Transcript *transcript) {
    forget_courses(transcript);
    transcript->page_turned = true;
}

void transcript_catch_up(Transcript *transcript) {
    LOCK(transcript);
    transcript->caught_up = true;
}

void transcript_complain(Transcript *transcript, const char *problem) {
    LOCK(transcript);
    text_take(&transcript->problem, g_strdup(problem));
}

void transcript_give_up(Transcript *transcript, const char *problem) {
    transcript_complain(transcript, problem);
    transcript_catch_up(transcript);
    transcript_abandon(transcript);
}

void transcript_abandon(Transcript *transcript) {
    LOCK(transcript);
    transcript->abandoned = true;
}

bool transcript_is_abandoned(Transcript *transcript) {
    LOCK(transcript);
    return transcript->abandoned;
}

static json_t *reply_at(const Transcript *transcript, int64_t version) {
    return json_pack("{s:I, s:b, s:o*}", "version", (json_int_t)version, "loading", !transcript->caught_up, "problem",
                     json_text(transcript->problem));
}

json_t *transcript_curves(Transcript *transcript, int64_t since) {
    LOCK(transcript);
    json_t *reply = reply_at(transcript, transcript->value_count);
    json_t *curves = since == transcript->value_count ? NULL : json_array_at(reply, "curves");
    for (int i = 0; curves && i < transcript->curve_count; i++) {
        json_t *curve = curve_to_json(transcript->curves[i].curve);
        json_put(curve, "name", json_string(transcript->curves[i].name));
        json_put(curve, "axis", json_string(AXIS_NAMES[transcript->curves[i].axis]));
        json_array_append_new(curves, curve);
    }
    return reply;
}

json_t *transcript_lines(Transcript *transcript, int64_t since) {
    LOCK(transcript);
    int64_t end = transcript->line_count;
    json_t *reply = reply_at(transcript, end), *lines = since == end ? NULL : json_array_at(reply, "lines");
    for (int64_t number = MAX(transcript->page_start, end - TRANSCRIPT_LINES); lines && number < end; number++) {
        g_autofree char *line = text_printable(transcript->lines[number % TRANSCRIPT_LINES]->str, LONGEST_LINE);
        json_array_append_new(lines, json_text(line));
    }
    return reply;
}
