#include "net/channel.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

#include "net/socket.h"

/* Keeps a quiet stream from looking dead, to the other end and to any NAT between. */
#define HEARTBEAT SECONDS(2)
#define LINGER SECONDS(5)

enum { LARGEST_BACKLOG = 64 * 1024 * 1024 };

struct Channel {
    struct bufferevent *stream; /* NULL once freed */
    ChannelHandler handler;
    Trigger *heartbeat;
    size_t scanned; /* bytes of input known to hold no line end */
};

void channel_free(Channel *channel) {
    if (!channel)
        return;
    g_clear_pointer(&channel->stream, bufferevent_free);
    trigger_free(channel->heartbeat);
    g_rc_box_release(channel);
}

static void close_because(Channel *channel, const char *why) {
    bufferevent_disable(channel->stream, EV_READ | EV_WRITE);
    timer_cancel(channel->heartbeat);
    channel->handler.on_close(channel->handler.data, why);
}

/* Returns false when there is nothing more to read for now. */
static bool read_message(Channel *channel) {
    struct evbuffer *input = bufferevent_get_input(channel->stream);
    struct evbuffer_ptr from;
    evbuffer_ptr_set(input, &from, channel->scanned, EVBUFFER_PTR_SET);
    ssize_t end = evbuffer_search_eol(input, &from, NULL, EVBUFFER_EOL_LF).pos;
    size_t length = end < 0 ? evbuffer_get_length(input) : (size_t)end;
    channel->scanned = end < 0 ? length : 0;
    if (length > channel->handler.largest_message) {
        close_because(channel, "a message was too large");
        return false;
    }
    if (end < 0)
        return false;
    g_autoptr(json_t) message = length ? json_loadb((const char *)evbuffer_pullup(input, end), length, 0, NULL) : NULL;
    evbuffer_drain(input, length + 1);
    if (length && !json_is_object(message)) {
        close_because(channel, "a message was no JSON object");
        return false;
    }
    if (message)
        channel->handler.on_message(channel->handler.data, message);
    return true;
}

static void on_readable(G_GNUC_UNUSED struct bufferevent *stream, void *data) {
    Channel *channel = g_rc_box_acquire(data);
    while (channel->stream && read_message(channel))
        continue;
    g_rc_box_release(channel);
}

static void on_event(struct bufferevent *stream, short what, void *channel) {
    if (what & BEV_EVENT_CONNECTED)
        return;
    const char *why = what & BEV_EVENT_TIMEOUT ? "it fell silent" : "the connection was closed";
    const char *tls_reason = ERR_reason_error_string(bufferevent_get_openssl_error(stream));
    if (what & BEV_EVENT_ERROR)
        why = tls_reason ? tls_reason : "the connection failed";
    close_because(channel, why);
}

void channel_send_text(Channel *channel, const char *text) {
    struct evbuffer *output = bufferevent_get_output(channel->stream);
    if (evbuffer_get_length(output) > LARGEST_BACKLOG) {
        bufferevent_trigger_event(channel->stream, BEV_EVENT_TIMEOUT, BEV_TRIG_DEFER_CALLBACKS);
        return;
    }
    evbuffer_add_printf(output, "%s\n", text);
    if (channel->handler.silence_limit)
        timer_reset(channel->heartbeat, HEARTBEAT);
}

static void send_heartbeat(void *channel) {
    channel_send_text(channel, "");
}

void channel_send(Channel *channel, const json_t *message) {
    g_autofree char *text = json_to_text(message);
    channel_send_text(channel, text);
}

void channel_set_handler(Channel *channel, const ChannelHandler *handler) {
    channel->handler = *handler;
    struct timeval limit = {.tv_sec = handler->silence_limit / 1000};
    bufferevent_set_timeouts(channel->stream, handler->silence_limit ? &limit : NULL, NULL);
}

static void ignore_message(G_GNUC_UNUSED void *channel, G_GNUC_UNUSED json_t *message) {}

static void free_on_close(void *channel, G_GNUC_UNUSED const char *why) {
    channel_free(channel);
}

void channel_finish(Channel *channel, const json_t *message) {
    channel_set_handler(channel,
                        &(ChannelHandler){ignore_message, free_on_close, channel, channel->handler.largest_message, 0});
    channel_send(channel, message);
    trigger_free(channel->heartbeat);
    channel->heartbeat = timer_new(bufferevent_get_base(channel->stream), (Callback)channel_free, channel);
    timer_reset(channel->heartbeat, LINGER);
}

static Channel *channel_new(Loop *loop, int fd, SSL_CTX *tls, enum bufferevent_ssl_state role,
                            const ChannelHandler *handler) {
    int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
    evutil_make_socket_nonblocking(fd);
    evutil_make_socket_closeonexec(fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    Channel *channel = g_rc_box_new0(Channel);
    channel->stream = tls ? bufferevent_openssl_socket_new(loop, fd, SSL_new(tls), role, options)
                          : bufferevent_socket_new(loop, fd, options);
    channel->heartbeat = timer_new(loop, send_heartbeat, channel);
    bufferevent_setcb(channel->stream, on_readable, NULL, on_event, channel);
    channel_set_handler(channel, handler);
    bufferevent_enable(channel->stream, EV_READ | EV_WRITE);
    return channel;
}

Channel *channel_adopt(Loop *loop, int fd, SSL_CTX *tls, const ChannelHandler *handler) {
    return channel_new(loop, fd, tls, BUFFEREVENT_SSL_ACCEPTING, handler);
}

Channel *channel_connect(Loop *loop, const char *address, SSL_CTX *tls, const ChannelHandler *handler) {
    struct sockaddr_storage target;
    int length = sizeof target;
    if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&target, &length) < 0)
        return NULL;
    int fd = socket(target.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    if (connect(fd, (struct sockaddr *)&target, (socklen_t)length) < 0 && errno != EINPROGRESS) {
        evutil_closesocket(fd);
        return NULL;
    }
    return channel_new(loop, fd, tls, BUFFEREVENT_SSL_CONNECTING, handler);
}

typedef struct {
    AcceptFn on_accept;
    void *data;
} Acceptor;

static void on_connection(G_GNUC_UNUSED struct evconnlistener *listener, evutil_socket_t fd,
                          G_GNUC_UNUSED struct sockaddr *peer, G_GNUC_UNUSED int length, void *data) {
    Acceptor *acceptor = data;
    acceptor->on_accept(acceptor->data, fd);
}

bool channel_listen(Loop *loop, int port, AcceptFn on_accept, void *data, GError **error) {
    int fd = socket_bind(port, false, error);
    if (fd < 0)
        return false;
    Acceptor *acceptor = g_memdup2(&(Acceptor){on_accept, data}, sizeof(Acceptor));
    return evconnlistener_new(loop, on_connection, acceptor, LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN, fd) ||
           FAIL_ERRNO(error, "cannot listen on port %d", port);
}
