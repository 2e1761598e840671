#include "setup/probe.h"

#include <stdio.h>

#include "agent/pod_layout.h"
#include "base/digest.h"
#include "base/text.h"
#include "net/channel.h"
#include "net/socket.h"
#include "store/store.h"

#define PATIENCE SECONDS(10)
#define RETRY_EVERY 100

/* Many packets' worth, so that a wrong MTU shows. */
enum { PAYLOAD_BYTES = 128 * 1024 };

typedef struct {
    Loop *loop;
    Channel *channel;
    Trigger *retry;
    char *address; /* of rank 0; NULL in that one */
    bool heard, done;
} Exchange;

static void on_message(void *data, json_t *message) {
    Exchange *exchange = data;
    exchange->heard = true;
    exchange->done = exchange->address != NULL;
    channel_send(exchange->channel, message);
}

static void on_close(void *data, G_GNUC_UNUSED const char *why) {
    Exchange *exchange = data;
    g_clear_pointer(&exchange->channel, channel_free);
    exchange->done = exchange->heard;
    if (exchange->address)
        timer_reset(exchange->retry, RETRY_EVERY);
}

static ChannelHandler handler_for(Exchange *exchange) {
    return (ChannelHandler){on_message, on_close, exchange, (size_t)4 * PAYLOAD_BYTES};
}

static void on_call(void *data, int fd) {
    Exchange *exchange = data;
    ChannelHandler handler = handler_for(exchange);
    channel_free(exchange->channel);
    exchange->channel = channel_adopt(exchange->loop, fd, NULL, &handler);
}

static void call(void *data) {
    Exchange *exchange = data;
    ChannelHandler handler = handler_for(exchange);
    g_autofree char *payload = g_strnfill(PAYLOAD_BYTES, 'x');
    g_autoptr(json_t) message = json_pack("{s:s}", "payload", payload);
    if ((exchange->channel = channel_connect(exchange->loop, exchange->address, NULL, &handler)))
        channel_send(exchange->channel, message);
}

static void give_up(void *exchange) {
    ((Exchange *)exchange)->done = true;
}

static bool meet_peer(bool first, GError **error) {
    const char *host = g_getenv("MASTER_ADDR"), *port = g_getenv("MASTER_PORT");
    if (!host || !port)
        return FAIL(error, ERROR_INPUT, "--probe is for the trial job's workers");
    /* It lives as long as the process, since a listener cannot be taken off it. */
    Loop *loop = loop_new();
    g_autofree char *address = socket_address(host, port);
    Exchange exchange = {loop, .address = first ? NULL : address};
    g_autoptr(Trigger) retry = exchange.retry = timer_new(loop, call, &exchange),
                       deadline = timer_new(loop, give_up, &exchange);
    timer_reset(deadline, PATIENCE);
    if (!first)
        call(&exchange);
    else if (!channel_listen(loop, (int)g_ascii_strtoll(port, NULL, 10), on_call, &exchange, error))
        return false;
    loop_run_until(loop, &exchange.done);
    channel_free(exchange.channel);
    return exchange.heard || FAIL(error, ERROR_FAILED, "no data got from one pod to the other at %s", address);
}

static bool try_store(const char *place, GError **error) {
    g_autofree char *key = random_hex(8);
    g_autoptr(GString) written = g_string_new(key);
    g_autoptr(Store) store =
        store_open(place, &(StoreAccess){POD_NAMESPACE_SECRET, .claims_folder = POD_CLAIMS}, error);
    g_autoptr(GString) read = store && store_write(store, key, written, error) ? store_read(store, key, error) : NULL;
    g_autoptr(StoreFiles) files = read ? store_list(store, "", error) : NULL;
    return files && store_remove(store, files, error) &&
           (g_string_equal(read, written) ||
            FAIL(error, ERROR_FAILED, "%s gave back other bytes than were written", place));
}

int probe_run(const char *place) {
    g_autoptr(GError) error = NULL;
    bool first = text_equal(g_getenv("RANK"), "0");
    int status = !meet_peer(first, &error)                      ? PROBE_NO_PEER
                 : first && *place && !try_store(place, &error) ? PROBE_NO_STORE
                                                                : 0;
    if (error)
        puts(error->message);
    return status;
}
