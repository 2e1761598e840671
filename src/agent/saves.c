/* Watches the checkpoint folder for the tracker. inotify only says when to look; a scan says what is there. */
#include <fts.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/files.h"
#include "base/text.h"
#include "checkpoint/layout.h"
#include "checkpoint/scan.h"

#define SCAN_DELAY 5
/* Also without events, which a network file system or a full watch table may swallow. */
#define SCAN_EVERY SECONDS(2)
/* Scans take at most one part in this many of the time. */
#define REST_FACTOR 20

static void watch_folders(const Agent *agent) {
    FTS *walk =
        fts_open((char *[]){agent->site.cache.workers_folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            inotify_add_watch(agent->saves.inotify, entry->fts_path,
                              IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE);
    if (walk)
        fts_close(walk);
}

/* Returns whether any event concerns the checkpoint. */
static bool read_events(Agent *agent) {
    char events[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
    bool relevant = false;
    for (ssize_t length; (length = read(agent->saves.inotify, events, sizeof events)) > 0;) {
        agent->vigil.last_activity = clock_now();
        const struct inotify_event *event;
        for (const char *at = events; at < events + length; at += sizeof *event + event->len) {
            event = (const struct inotify_event *)at;
            FileRole role = event->len ? layout_role(event->name, agent->site.cache.ignore) : FILE_CHECKPOINT;
            agent->saves.stirred |= role != FILE_LOG;
            if (role != FILE_CHECKPOINT)
                continue;
            relevant = true;
            if (event->mask & (IN_MODIFY | IN_MOVED_TO | IN_Q_OVERFLOW))
                tracker_on_write(agent->saves.tracker, event->mask & IN_MOVED_TO);
        }
    }
    return relevant;
}

static json_t *drafts_among(const Agent *agent, const json_t *open) {
    json_t *units = json_object(), *unused;
    const char *path;
    json_object_foreach ((json_t *)open, path, unused) {
        g_autofree char *unit = layout_is_draft(path, agent->site.cache.ignore) ? layout_unit(path) : NULL;
        json_object_set_new(units, unit, json_true());
    }
    return units;
}

static void refresh_facts(Agent *agent) {
    json_take(&agent->saves.facts, tracker_facts(agent->saves.tracker));
}

static bool has_unsafe_unit(const json_t *facts) {
    const char *unit;
    json_t *unit_facts;
    json_object_foreach ((json_t *)facts, unit, unit_facts)
        if (json_true_at(unit_facts, "unsafe"))
            return true;
    return false;
}

static void scan(Agent *agent, bool writers_known) {
    Saves *saves = &agent->saves;
    Millis started = clock_now();
    read_events(agent);
    watch_folders(agent);
    const json_t *previous = tracker_scan(saves->tracker);
    g_autoptr(json_t) files = scan_checkpoint(agent->site.cache.workers_folder, agent->site.cache.ignore, previous);
    if (!json_equal(files, previous))
        agent->vigil.last_activity = started;
    /* The look at every process is the costly part, and tells nothing new about files that were seen closed. */
    if (!json_equal(files, previous) || has_unsafe_unit(saves->facts) || !writers_known || saves->stirred ||
        json_object_size(saves->drafts)) {
        g_autoptr(json_t) open = writers_known ? writers_open_files(agent) : NULL;
        saves->stirred = !open;
        if (open)
            json_take(&saves->drafts, drafts_among(agent, open));
        tracker_on_scan(saves->tracker, files, open, agent->progress.step);
        refresh_facts(agent);
    }
    saves->scan_cost = clock_now() - started;
    trigger_pause(saves->events, false);
    timer_reset(saves->timer, MAX(SCAN_EVERY, saves->scan_cost * REST_FACTOR * 5));
}

void saves_scan(Agent *agent) {
    scan(agent, true);
}

void saves_on_stop_request(Agent *agent) {
    saves_scan(agent);
    tracker_on_stop_request(agent->saves.tracker);
    refresh_facts(agent);
}

void saves_on_crash(Agent *agent) {
    tracker_on_crash(agent->saves.tracker);
    scan(agent, false);
}

static void on_scan_due(void *data) {
    Agent *agent = data;
    if (agent->stage != STAGE_RUNNING)
        return;
    crew_drain(agent);
    saves_scan(agent);
    link_report(agent);
}

static void on_events(void *data) {
    Agent *agent = data;
    Saves *saves = &agent->saves;
    /* Either way a pause follows, so that a stream of small writes costs little. */
    bool relevant = read_events(agent);
    trigger_pause(saves->events, true);
    timer_within(saves->timer, MAX(relevant && !has_unsafe_unit(saves->facts) ? SCAN_DELAY : 4 * SCAN_DELAY,
                                   saves->scan_cost * REST_FACTOR));
}

void saves_on_restored(Agent *agent, json_t *base) {
    read_events(agent);
    tracker_reset(agent->saves.tracker, base);
    json_take(&agent->saves.pending, NULL);
    saves_scan(agent);
}

void saves_on_order(Agent *agent, const Order *order) {
    Saves *saves = &agent->saves;
    if (order->mark != agent->progress.mark) {
        /* Steps that were printed before the mark must not count as after it. */
        crew_drain(agent);
        agent->progress.mark = order->mark;
    }
    if (saves->pending && text_equal(order->committed, json_text_at(saves->pending, "id"))) {
        tracker_on_commit(saves->tracker, saves->pending, saves->passed);
        json_take(&saves->pending, NULL);
        refresh_facts(agent);
    }
}

void saves_init(Agent *agent) {
    Saves *saves = &agent->saves;
    saves->tracker = tracker_new(agent->spec->nodes * agent->spec->processes_per_node);
    saves->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    saves->events = trigger_on_readable(agent->loop, saves->inotify, on_events, agent);
    saves->timer = timer_new(agent->loop, on_scan_due, agent);
}

void saves_clear(Agent *agent) {
    Saves *saves = &agent->saves;
    tracker_free(saves->tracker);
    trigger_free(saves->events);
    trigger_free(saves->timer);
    fd_close(&saves->inotify);
    json_decref(saves->facts);
    json_decref(saves->drafts);
    json_decref(saves->pending);
    json_decref(saves->passed);
    *saves = (Saves){0};
}
