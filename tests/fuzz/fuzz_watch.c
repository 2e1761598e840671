/* The API server's replies to a list and a watch. The input is an array: {event} is a line of the open stream, and
 * anything else ends the open request with its `status` and `body`. */
#include "fuzz.h"

#include "kube/watch.h"

/* The one request that a watch has open, and its timer, which here fires as soon as it is set. */
static struct {
    LineFn on_line;
    KubeDone done;
    Callback on_timer;
    void *watch;
    bool timer_set;
} open_call;

KubeCall *take_request(Kube *kube, const KubeRequest *request, KubeDone done, void *data) REPLACES(kube_send);
KubeCall *take_request(G_GNUC_UNUSED Kube *kube, const KubeRequest *request, KubeDone done, void *data) {
    g_assert(!open_call.done && text_matches(request->path, "^/jobs[!-~]*$"));
    open_call.on_line = request->on_line;
    open_call.done = done;
    open_call.watch = data;
    return (KubeCall *)&open_call;
}

void drop_request(KubeCall *call) REPLACES(kube_cancel);
void drop_request(KubeCall *call) {
    if (call)
        open_call.done = NULL;
}

Loop *no_loop(const Kube *kube) REPLACES(kube_loop);
Loop *no_loop(G_GNUC_UNUSED const Kube *kube) {
    return NULL;
}

Trigger *take_timer(Loop *loop, Callback callback, void *data) REPLACES(timer_new);
Trigger *take_timer(G_GNUC_UNUSED Loop *loop, Callback callback, G_GNUC_UNUSED void *data) {
    open_call.on_timer = callback;
    return NULL;
}

void set_timer(Trigger *timer, Millis delay) REPLACES(timer_reset);
void set_timer(G_GNUC_UNUSED Trigger *timer, Millis delay) {
    g_assert(delay >= 0 && delay <= MINUTES(1));
    open_call.timer_set = true;
}

static void on_change(G_GNUC_UNUSED void *data, json_t *object) {
    g_assert(object);
}

static void on_delete(G_GNUC_UNUSED void *data, const char *uid, G_GNUC_UNUSED json_t *object) {
    g_assert(uid);
}

static void answer(const json_t *reply) {
    if (json_at(reply, "event") && open_call.on_line) {
        g_autofree char *line = json_to_text(json_at(reply, "event"));
        open_call.on_line(open_call.watch, line, strlen(line), '\n');
        return;
    }
    long status = json_int_or(reply, "status", 200);
    g_autoptr(GError) error = status == 200 ? NULL : g_error_new_literal(MLT_ERROR, ERROR_TRANSIENT, "refused");
    KubeDone done = open_call.done;
    open_call.done = NULL;
    done(open_call.watch, &(KubeReply){status, json_at(reply, "body"), error});
}

void fuzz(const char *text, size_t length) {
    g_autoptr(json_t) replies = json_parse(text, length, NULL);
    g_autoptr(Watch) watch = watch_start(NULL, "/jobs", &(WatchHandler){on_change, on_delete});
    JSON_EACH (reply, replies) {
        open_call.timer_set = false;
        answer(reply);
        if (open_call.timer_set)
            open_call.on_timer(watch);
        /* Whatever came, it has not given up. */
        g_assert(open_call.done);
    }
}
