/* Watches the checkpoint folder for the tracker. inotify only says when to look; a scan says what is there. */
#include <fcntl.h>
#include <fts.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/files.h"
#include "base/processes.h"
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
            if (event->len && layout_role(event->name, agent->site.cache.ignore) != FILE_CHECKPOINT)
                continue;
            relevant = true;
            if (event->mask & (IN_MODIFY | IN_MOVED_TO | IN_Q_OVERFLOW))
                tracker_on_write(agent->saves.tracker, event->mask & IN_MOVED_TO);
        }
    }
    return relevant;
}

/* NULL while a worker is dying: its files are closed before its death is reported. */
static json_t *open_files(const Agent *agent) {
    g_autoptr(GArray) processes = process_descendants(agent->crew.spared);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < processes->len; i++) {
        const ProcessInfo *process = &g_array_index(processes, ProcessInfo, i);
        if (process->exiting && process->pid == process->group)
            return NULL;
        process_add_written_files(process->pid, agent->site.cache.workers_folder, paths);
    }
    json_t *open = json_object();
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(paths, NULL);
    for (const char **name = names; *name; name++)
        json_object_set_new(open, *name, json_true());
    return open;
}

static bool is_cut_short(const Agent *agent, const char *name) {
    g_autofree char *path = g_build_filename(agent->site.cache.workers_folder, name, NULL),
                    *end = g_malloc(LAYOUT_END_BYTES);
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char start[4] = "";
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length =
        pread(fd, start, sizeof start, 0) < 0 ? -1 : pread(fd, end, LAYOUT_END_BYTES, MAX(size - LAYOUT_END_BYTES, 0));
    return length >= 0 && layout_is_cut_short(name, start, end, (size_t)length);
}

/* A launcher's rank that dies, or a worker that raises, closes its file well before the agent hears of it. */
static void add_cut_short_files(const Agent *agent, const json_t *files, json_t *open) {
    const json_t *committed = json_at(tracker_base(agent->saves.tracker), "stamps");
    const char *name;
    json_t *file;
    json_object_foreach ((json_t *)files, name, file)
        if (!json_equal(json_at(file, "stamp"), json_object_get(committed, name)) && !json_object_get(open, name) &&
            layout_shows_its_end(name) && is_cut_short(agent, name))
            json_object_set_new(open, name, json_true());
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
    if (!json_equal(files, previous) || has_unsafe_unit(saves->facts) || !writers_known) {
        g_autoptr(json_t) open = writers_known ? open_files(agent) : NULL;
        if (open)
            add_cut_short_files(agent, files, open);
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
    json_decref(saves->pending);
    json_decref(saves->passed);
    *saves = (Saves){0};
}
