#include "gang/host.h"

#include "spec/place.h"

/* Reports of mere progress from many nodes are taken together. */
#define ROUTINE_DELAY 100

typedef struct {
    Host *host;
    Channel *channel;
    json_t *last_order;
} Seat;

struct Host {
    Gang *gang;
    HostHandler handler;
    int nodes;
    Seat *seats;
    json_t *welcome;
    Trigger *timer;
};

json_t *welcome_to_json(const Welcome *welcome) {
    return json_pack("{s:s, s:s*, s:b, s:O, s:s*, s:s*, s:b, s:s, s:s*}", "uid", welcome->uid, "namespaceStore",
                     welcome->namespace_store, "hasRun", welcome->has_run, "spec", welcome->spec->json, "home",
                     welcome->home, "output", welcome->output, "keepsOutput", welcome->keeps_output, "peerKey",
                     welcome->peer_key, "codeDigest", welcome->code_digest);
}

char *checkpoint_store_in(const char *home) {
    return home ? place_join(home, "checkpoints") : NULL;
}

static void send_orders(Host *host) {
    for (int node = 0; node < host->nodes; node++) {
        Seat *seat = &host->seats[node];
        g_autoptr(json_t) order = seat->channel ? gang_order(host->gang, node) : NULL;
        if (!order || json_equal(order, seat->last_order))
            continue;
        g_autoptr(json_t) message = json_pack("{s:O}", "order", order);
        channel_send(seat->channel, message);
        json_take(&seat->last_order, g_steal_pointer(&order));
    }
}

static void advance(void *data) {
    Host *host = data;
    Millis now = clock_now(), next = gang_advance(host->gang, now);
    if (next != NEVER)
        timer_within(host->timer, next - now);
    send_orders(host);
    host->handler.on_advance(host->handler.data);
}

Host *host_new(Loop *loop, Gang *gang, int nodes, const HostHandler *handler) {
    Host *host = g_new(Host, 1);
    *host = (Host){gang, *handler, nodes, g_new0(Seat, nodes), NULL, timer_new(loop, advance, host)};
    host_wake(host);
    return host;
}

void host_free(Host *host) {
    if (!host)
        return;
    for (int node = 0; node < host->nodes; node++)
        host_remove(host, node);
    gang_free(host->gang);
    trigger_free(host->timer);
    json_decref(host->welcome);
    g_free(host->seats);
    g_free(host);
}

Gang *host_gang(const Host *host) {
    return host->gang;
}

void host_wake(Host *host) {
    timer_within(host->timer, 0);
}

static void send_welcome(Host *host, int node) {
    g_autoptr(json_t) message =
        json_pack("{s:O, s:i, s:i}", "welcome", host->welcome, "node", node, "nodes", host->nodes);
    if (host->seats[node].channel)
        channel_send(host->seats[node].channel, message);
}

void host_set_welcome(Host *host, json_t *welcome) {
    bool changed = !json_equal(welcome, host->welcome);
    json_take(&host->welcome, welcome);
    for (int node = 0; changed && node < host->nodes; node++)
        send_welcome(host, node);
}

static void on_message(void *data, json_t *message) {
    Seat *seat = data;
    json_t *report = json_at(message, "report");
    gang_on_report(seat->host->gang, (int)(seat - seat->host->seats), report);
    timer_within(seat->host->timer, json_true_at(report, "routine") ? ROUTINE_DELAY : 0);
}

static void on_close(void *data, G_GNUC_UNUSED const char *why) {
    Seat *seat = data;
    g_clear_pointer(&seat->channel, channel_free);
    json_take(&seat->last_order, NULL);
    gang_on_disconnect(seat->host->gang, (int)(seat - seat->host->seats), clock_now());
    host_wake(seat->host);
}

void host_attach(Host *host, int node, Channel *channel) {
    Seat *seat = &host->seats[node];
    seat->host = host;
    on_close(seat, NULL);
    seat->channel = channel;
    channel_set_handler(channel,
                        &(ChannelHandler){on_message, on_close, seat, LARGEST_MESSAGE, host->handler.silence_limit});
    send_welcome(host, node);
}

bool host_is_attached(const Host *host, int node) {
    return host->seats[node].channel != NULL;
}

void host_remove(Host *host, int node) {
    Seat *seat = &host->seats[node];
    if (seat->channel)
        host_dismiss(g_steal_pointer(&seat->channel));
    json_take(&seat->last_order, NULL);
    gang_on_removed(host->gang, node);
    host_wake(host);
}

void host_dismiss(Channel *channel) {
    g_autoptr(json_t) message =
        json_pack("{s:o}", "order", order_to_json(&(Order){.action = ACTION_EXIT, .attempt = -1}));
    channel_finish(channel, message);
}
