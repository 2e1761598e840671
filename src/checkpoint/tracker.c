#include "checkpoint/tracker.h"

#include "base/text.h"
#include "checkpoint/layout.h"

typedef struct {
    int64_t version, step;
    int64_t closed_version;  /* the last that was seen with no writer */
    int64_t version_at_stop; /* when the workers were asked to stop */
    bool writing, shrunk, passed;
} Unit;

struct Tracker {
    int world_size;
    json_t *base, *scan;
    GHashTable *units;
    int64_t versions;
    int renames;     /* in a row, with no write in place between */
    int whole_files; /* how many have been seen written, up to two */
    bool stopping, crashed;
    json_t *open;
    json_t *since_step; /* the paths written since the last step */
    json_t *suspects;   /* files that the stop request may have cut short: null if open then, else true */
};

Tracker *tracker_new(int world_size) {
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->world_size = world_size;
    tracker->units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    tracker->since_step = json_object();
    tracker->suspects = json_object();
    return tracker;
}

void tracker_free(Tracker *tracker) {
    if (!tracker)
        return;
    tracker_reset(tracker, NULL);
    json_decref(tracker->since_step);
    json_decref(tracker->suspects);
    g_hash_table_unref(tracker->units);
    g_free(tracker);
}

void tracker_reset(Tracker *tracker, json_t *base) {
    json_take(&tracker->base, json_incref(base));
    json_take(&tracker->scan, NULL);
    json_take(&tracker->open, NULL);
    json_object_clear(tracker->since_step);
    json_object_clear(tracker->suspects);
    g_hash_table_remove_all(tracker->units);
    tracker->stopping = tracker->crashed = false;
    tracker->renames = tracker->whole_files = json_object_size(json_at(base, "stamps")) == 1;
}

static Unit *unit_of(Tracker *tracker, const json_t *file) {
    const char *name = json_text_at(file, "unit");
    Unit *unit = g_hash_table_lookup(tracker->units, name);
    if (!unit)
        g_hash_table_insert(tracker->units, g_strdup(name), unit = g_new0(Unit, 1));
    return unit;
}

static bool is_fresh(const Tracker *tracker, const char *path, const json_t *file) {
    return !json_equal(json_at(file, "stamp"), json_object_get(json_at(tracker->base, "stamps"), path));
}

static FileForm form_of(const json_t *file) {
    return (FileForm)json_int_or(file, "form", FORM_UNKNOWN);
}

static bool is_unfinished(const Tracker *tracker, const char *path, const json_t *file) {
    return json_object_get(tracker->open, path) || (form_of(file) == FORM_CUT_SHORT && is_fresh(tracker, path, file));
}

static void touch(Tracker *tracker, Unit *unit, int64_t step) {
    unit->version = ++tracker->versions;
    unit->step = step;
}

void tracker_on_scan(Tracker *tracker, json_t *scan, const json_t *open, int64_t step) {
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    json_take(&tracker->open, json_deep_copy(open));
    const char *path;
    json_t *file;
    json_object_foreach (tracker->scan, path, file) {
        if (json_object_get(scan, path))
            continue;
        touch(tracker, unit_of(tracker, file), step);
        unit_of(tracker, file)->shrunk = true;
        json_object_del(tracker->suspects, path);
    }
    json_object_foreach (scan, path, file) {
        Unit *unit = unit_of(tracker, file);
        if (g_hash_table_add(present, unit))
            unit->writing = false;
        unit->writing |= is_unfinished(tracker, path, file);
        if (json_equal(file, json_object_get(tracker->scan, path)) ||
            (!tracker->scan && !is_fresh(tracker, path, file)))
            continue;
        touch(tracker, unit, step);
        unit->passed = false;
        tracker->whole_files = MIN(tracker->whole_files + (form_of(file) >= FORM_WHOLE), 2);
        json_object_set_new(tracker->since_step, path, json_true());
        /* Written anew after the stop request, by a handler that saves. */
        if (!json_is_null(json_object_get(tracker->suspects, path)))
            json_object_del(tracker->suspects, path);
    }
    GHashTableIter units;
    void *value;
    g_hash_table_iter_init(&units, tracker->units);
    while (g_hash_table_iter_next(&units, NULL, &value)) {
        Unit *unit = value;
        if (!g_hash_table_contains(present, unit))
            g_hash_table_iter_remove(&units);
        else if (open && !unit->writing && !tracker->crashed)
            unit->closed_version = unit->version;
    }
    json_take(&tracker->scan, json_incref(scan));
}

void tracker_on_write(Tracker *tracker, bool by_rename) {
    tracker->renames = by_rename ? MIN(tracker->renames + 1, 2) : 0;
}

void tracker_on_step(Tracker *tracker) {
    json_object_clear(tracker->since_step);
    json_object_clear(tracker->suspects);
}

void tracker_on_stop_request(Tracker *tracker) {
    tracker->stopping = true;
    const char *path;
    json_t *file;
    json_object_foreach (tracker->scan, path, file) {
        Unit *unit = unit_of(tracker, file);
        unit->version_at_stop = unit->version;
        /* An open file stays suspect: its next change may be only the closing of a broken-off write. */
        if (is_unfinished(tracker, path, file))
            json_object_set_new(tracker->suspects, path, json_null());
        else if (json_object_get(tracker->since_step, path) && is_fresh(tracker, path, file))
            json_object_set_new(tracker->suspects, path, json_true());
    }
}

void tracker_on_crash(Tracker *tracker) {
    tracker->crashed = true;
}

void tracker_on_commit(Tracker *tracker, json_t *base, const json_t *passed) {
    json_take(&tracker->base, json_incref(base));
    JSON_EACH (name, (json_t *)passed) {
        Unit *unit = json_is_string(name) ? g_hash_table_lookup(tracker->units, json_string_value(name)) : NULL;
        if (unit)
            unit->passed = true;
    }
}

json_t *tracker_base(const Tracker *tracker) {
    return tracker->base;
}

json_t *tracker_scan(const Tracker *tracker) {
    return tracker->scan;
}

/* Only a second file shows that the first was not just the beginning of a save. */
static bool saves_are_single_files(const Tracker *tracker) {
    bool only_file = json_object_size(tracker->scan) == 1;
    if (only_file && tracker->renames >= 2)
        return true;
    const char *path;
    json_t *file;
    json_object_foreach (tracker->scan, path, file)
        if (form_of(file) < (only_file ? FORM_WHOLE : FORM_STANDALONE))
            return false;
    return tracker->whole_files >= 2;
}

static json_t *unit_facts(const Tracker *tracker, const Unit *unit) {
    bool unsafe = unit->closed_version != unit->version || unit->writing;
    /* While it is being written nothing else matters, and steady facts spare the gang a stream of reports. */
    return json_pack("{s:I, s:I, s:b, s:b, s:b, s:b, s:{}, s:{}}", "version", (json_int_t)(unsafe ? -1 : unit->version),
                     "step", (json_int_t)(unsafe ? -1 : unit->step), "unsafe", unsafe, "interrupted",
                     tracker->stopping && unit->version == unit->version_at_stop, "shrunk", unit->shrunk, "atomic",
                     saves_are_single_files(tracker), "needs", "has");
}

json_t *tracker_facts(const Tracker *tracker) {
    json_t *all = json_object(), *file;
    g_autoptr(json_t) newest = json_object();
    const char *path;
    json_object_foreach (tracker->scan, path, file) {
        const char *name = json_text_at(file, "unit");
        const Unit *unit = g_hash_table_lookup(tracker->units, name);
        if (unit->passed || !is_fresh(tracker, path, file))
            continue;
        if (!json_object_get(all, name))
            json_object_set_new(all, name, unit_facts(tracker, unit));
        json_t *facts = json_object_get(all, name);
        layout_add_needs(path, tracker->world_size, json_at(facts, "needs"));
        if (layout_is_marker(path))
            json_object_set_new(json_at(facts, "has"), path, json_true());
        const json_t *suspect = json_object_get(tracker->suspects, path);
        if (suspect)
            json_put(facts, json_is_null(suspect) ? "unsafe" : "interrupted", json_true());

        bool is_commit_file = g_str_has_suffix(path, COMMIT_FILE);
        int64_t modified = json_int_or(file, "modified", 0), latest = json_integer_value(json_object_get(newest, name));
        if (modified > latest || (modified == latest && is_commit_file)) {
            json_object_set_new(newest, name, json_integer(modified));
            json_put(facts, "committed", json_boolean(is_commit_file));
        }
    }
    return all;
}

int64_t tracker_version(const Tracker *tracker, const char *unit) {
    g_autoptr(json_t) facts = tracker_facts(tracker);
    return json_int_or(json_object_get(facts, unit), "version", 0);
}
