#include "kube/watch.h"

#include "base/text.h"

enum { SHORTEST_WATCH_SECONDS = 240 };

struct Watch {
    Kube *kube;
    char *path;
    WatchHandler handler;
    GHashTable *known, *listed; /* sets of UIDs; `listed` only while a list is under way */
    char *version;              /* NULL: the next request lists */
    char *page_token;
    KubeCall *call;
    Trigger *timer;
    Millis started;
    int failures;
    bool synced;
};

static GHashTable *uid_set_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void try_again(Watch *watch, const GError *error) {
    if (error && watch->handler.on_error)
        watch->handler.on_error(watch->handler.data, error);
    timer_reset(watch->timer, backoff_delay(watch->failures++, 100, SECONDS(2)));
}

static void report_change(Watch *watch, json_t *object) {
    const char *uid = json_text_or(object, "metadata.uid", "");
    g_hash_table_add(watch->known, g_strdup(uid));
    if (watch->listed)
        g_hash_table_add(watch->listed, g_strdup(uid));
    watch->handler.on_change(watch->handler.data, object);
}

static void end_list(Watch *watch) {
    GHashTableIter known;
    void *uid;
    g_hash_table_iter_init(&known, watch->known);
    while (watch->handler.on_delete && g_hash_table_iter_next(&known, &uid, NULL))
        if (!g_hash_table_contains(watch->listed, uid))
            watch->handler.on_delete(watch->handler.data, uid, NULL);
    g_hash_table_unref(watch->known);
    watch->known = g_steal_pointer(&watch->listed);
    watch->synced = true;
    if (watch->handler.on_synced)
        watch->handler.on_synced(watch->handler.data);
}

static void on_page(void *data, const KubeReply *reply) {
    Watch *watch = data;
    watch->call = NULL;
    if (reply->error) {
        /* Start over: the page token may be what expired. */
        g_clear_pointer(&watch->page_token, g_free);
        g_clear_pointer(&watch->listed, g_hash_table_unref);
        try_again(watch, reply->status == 410 ? NULL : reply->error);
        return;
    }
    if (!watch->listed)
        watch->listed = uid_set_new();
    JSON_EACH (object, json_at(reply->body, "items"))
        report_change(watch, object);
    const char *token = json_text_or(reply->body, "metadata.continue", "");
    text_take(&watch->page_token, *token ? g_strdup(token) : NULL);
    if (!*token) {
        watch->version = g_strdup(json_text_or(reply->body, "metadata.resourceVersion", ""));
        end_list(watch);
    }
    timer_reset(watch->timer, 0);
}

static void on_event(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    Watch *watch = data;
    if (!watch->version || !length)
        return;
    g_autoptr(json_t) event = json_parse(line, length, NULL);
    const char *type = json_text_or(event, "type", "ERROR"), *uid = json_text_or(event, "object.metadata.uid", "");
    json_t *object = json_at(event, "object");
    /* After an error event (410, or 504 from an old etcd) events may be missing, and only a list can tell. */
    text_take(&watch->version,
              text_equal(type, "ERROR") ? NULL : g_strdup(json_text_at(object, "metadata.resourceVersion")));
    if (!watch->version) {
        timer_reset(watch->timer, backoff_delay(watch->failures++, 100, SECONDS(2)));
        return;
    }
    watch->failures = 0;
    if (text_equal(type, "DELETED")) {
        g_hash_table_remove(watch->known, uid);
        if (watch->handler.on_delete)
            watch->handler.on_delete(watch->handler.data, uid, object);
    } else if (!text_equal(type, "BOOKMARK")) {
        report_change(watch, object);
    }
}

static void on_watch_end(void *data, const KubeReply *reply) {
    Watch *watch = data;
    watch->call = NULL;
    if (clock_now() - watch->started > SECONDS(10))
        watch->failures = 0;
    if (reply->status == 410)
        g_clear_pointer(&watch->version, g_free);
    try_again(watch, reply->status == 410 ? NULL : reply->error);
}

static void proceed(void *data) {
    Watch *watch = data;
    g_clear_pointer(&watch->call, kube_cancel);
    if (!watch->version) {
        g_autofree char *path = kube_page_path(watch->path, watch->page_token);
        watch->call = kube_send(watch->kube, &(KubeRequest){.path = path, .urgent = true}, on_page, watch);
        return;
    }
    /* The server ends the watch on time, so a longer silence is a dead connection. */
    int seconds = g_random_int_range(SHORTEST_WATCH_SECONDS, 2 * SHORTEST_WATCH_SECONDS);
    g_autofree char *timeout = g_strdup_printf("%d", seconds),
                    *path = kube_with(g_strdup(watch->path), "watch", "true");
    path = kube_with(kube_with(path, "allowWatchBookmarks", "true"), "timeoutSeconds", timeout);
    path = kube_with(path, "resourceVersion", watch->version);
    watch->started = clock_now();
    watch->call = kube_send(watch->kube,
                            &(KubeRequest){.path = path, .on_line = on_event, .stall_timeout = SECONDS(seconds + 30)},
                            on_watch_end, watch);
}

Watch *watch_start(Kube *kube, const char *path, const WatchHandler *handler) {
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){.kube = kube,
                     .path = g_strdup(path),
                     .handler = *handler,
                     .known = uid_set_new(),
                     .timer = timer_new(kube_loop(kube), proceed, watch)};
    proceed(watch);
    return watch;
}

bool watch_has_synced(const Watch *watch) {
    return watch->synced;
}

void watch_free(Watch *watch) {
    if (!watch)
        return;
    kube_cancel(watch->call);
    trigger_free(watch->timer);
    g_hash_table_unref(watch->known);
    g_clear_pointer(&watch->listed, g_hash_table_unref);
    g_free(watch->path);
    g_free(watch->version);
    g_free(watch->page_token);
    g_free(watch);
}
