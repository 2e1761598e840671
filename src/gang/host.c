#include "gang/host.h"

#include "spec/place.h"

/* Reports of mere progress from many nodes are taken together. */
#define ROUTINE_DELAY 100

enum { SEATS_A_MILLISECOND = 200 };

typedef struct {
    Host *host;
    int index;
    Channel *channel;
    GRefString *last_order; /* interned */
    bool welcomed;
    int node, nodes; /* as its agent was told */
} Seat;

struct Host {
    Gang *gang;
    HostHandler handler;
    GPtrArray *seats;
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

static Seat *seat_at(const Host *host, int index) {
    return host->seats->pdata[index];
}

/* A spare is prepared for the place that it would have if all were there. */
static void send_welcome(Seat *seat) {
    const Record *record = gang_record(seat->host->gang);
    int node = gang_node_at(seat->host->gang, seat->index);
    if (seat->welcomed && (node == NO_NODE || (node == seat->node && record->size == seat->nodes)))
        return;
    seat->node = node == NO_NODE ? seat->index : node;
    seat->nodes = node == NO_NODE ? record->capacity : record->size;
    seat->welcomed = true;
    g_clear_pointer(&seat->last_order, g_ref_string_release);
    g_autoptr(json_t) message =
        json_pack("{s:O, s:i, s:i}", "welcome", seat->host->welcome, "node", seat->node, "nodes", seat->nodes);
    channel_send(seat->channel, message);
}

/* Of one advance, where only these can differ from seat to seat. */
static bool is_same_order(const Order *a, const Order *b) {
    return a->action == b->action && memcmp(a->tasks, b->tasks, sizeof a->tasks) == 0;
}

/* Most seats get the same order, so it is put into words once. */
static void send_orders(Host *host) {
    Order order, previous;
    g_autoptr(GRefString) text = NULL;
    for (int index = 0; index < (int)host->seats->len; index++) {
        Seat *seat = seat_at(host, index);
        if (seat->channel)
            send_welcome(seat);
        if (!seat->channel || !gang_order(host->gang, index, &order))
            continue;
        if (!text || !is_same_order(&order, &previous)) {
            g_autoptr(json_t) message = json_pack("{s:o}", "order", order_to_json(&order));
            g_autofree char *line = json_to_text(message);
            g_clear_pointer(&text, g_ref_string_release);
            text = g_ref_string_new_intern(line);
            previous = order;
        }
        if (text == seat->last_order)
            continue;
        channel_send_text(seat->channel, text);
        g_clear_pointer(&seat->last_order, g_ref_string_release);
        seat->last_order = g_ref_string_acquire(text);
    }
}

static void seat_free(void *data) {
    Seat *seat = data;
    if (seat->channel)
        host_dismiss(seat->channel);
    g_clear_pointer(&seat->last_order, g_ref_string_release);
    g_free(seat);
}

static void fit_seats(Host *host) {
    int capacity = gang_record(host->gang)->capacity;
    for (int index = (int)host->seats->len; index < capacity; index++)
        g_ptr_array_add(host->seats, g_memdup2(&(Seat){host, index}, sizeof(Seat)));
    g_ptr_array_set_size(host->seats, capacity);
}

static void advance(void *data) {
    Host *host = data;
    Millis now = clock_now(), next = gang_advance(host->gang, now);
    if (next != NEVER)
        timer_within(host->timer, next - now);
    fit_seats(host);
    if (gang_is_saved(host->gang))
        send_orders(host);
    host->handler.on_advance(host->handler.data);
}

Host *host_new(Loop *loop, Gang *gang, const HostHandler *handler) {
    Host *host = g_new(Host, 1);
    *host = (Host){gang, *handler, g_ptr_array_new_with_free_func(seat_free), NULL, timer_new(loop, advance, host)};
    fit_seats(host);
    host_wake(host);
    return host;
}

void host_free(Host *host) {
    if (!host)
        return;
    g_ptr_array_unref(host->seats);
    gang_free(host->gang);
    trigger_free(host->timer);
    json_decref(host->welcome);
    g_free(host);
}

Gang *host_gang(const Host *host) {
    return host->gang;
}

void host_wake(Host *host) {
    timer_within(host->timer, 0);
}

void host_set_policy(Host *host, const GangPolicy *policy) {
    gang_set_policy(host->gang, policy);
    fit_seats(host);
    host_wake(host);
}

void host_set_welcome(Host *host, json_t *welcome) {
    bool changed = !json_equal(welcome, host->welcome);
    json_take(&host->welcome, welcome);
    for (int index = 0; changed && index < (int)host->seats->len; index++)
        seat_at(host, index)->welcomed = false;
    if (changed)
        host_wake(host);
}

/* A large gang's reports come in waves, and each look at the gang takes time in proportion to its size. */
static Millis wave_delay(const Host *host) {
    return host->seats->len / SEATS_A_MILLISECOND;
}

static void on_message(void *data, json_t *message) {
    Seat *seat = data;
    json_t *report = json_at(message, "report");
    gang_on_report(seat->host->gang, seat->index, report);
    timer_within(seat->host->timer, wave_delay(seat->host) + (json_true_at(report, "routine") ? ROUTINE_DELAY : 0));
}

static void on_close(void *data, G_GNUC_UNUSED const char *why) {
    Seat *seat = data;
    g_clear_pointer(&seat->channel, channel_free);
    seat->welcomed = false;
    gang_on_disconnect(seat->host->gang, seat->index, clock_now());
    timer_within(seat->host->timer, wave_delay(seat->host));
}

void host_attach(Host *host, int index, Channel *channel) {
    Seat *seat = seat_at(host, index);
    on_close(seat, NULL);
    seat->channel = channel;
    channel_set_handler(channel,
                        &(ChannelHandler){on_message, on_close, seat, LARGEST_MESSAGE, host->handler.silence_limit});
    send_welcome(seat);
}

bool host_is_attached(const Host *host, int index) {
    return seat_at(host, index)->channel != NULL;
}

void host_remove(Host *host, int index) {
    Seat *seat = seat_at(host, index);
    if (seat->channel)
        host_dismiss(g_steal_pointer(&seat->channel));
    gang_on_removed(host->gang, index);
    host_wake(host);
}

void host_dismiss(Channel *channel) {
    g_autoptr(json_t) message =
        json_pack("{s:o}", "order", order_to_json(&(Order){.action = ACTION_EXIT, .attempt = -1}));
    channel_finish(channel, message);
}
