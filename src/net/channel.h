/* A stream of JSON objects, one to a line, over a socket or TLS. */
#pragma once

#include "base/json.h"
#include "net/loop.h"
#include "net/tls.h"

typedef struct Channel Channel;

/* Either callback may free the channel. */
typedef struct {
    void (*on_message)(void *data, json_t *message);
    void (*on_close)(void *data, const char *why);
    void *data;
    size_t largest_message;
    Millis silence_limit; /* close when nothing arrives for this long; 0 never does */
} ChannelHandler;

/* Takes over a connected socket; with `tls`, as the server's end. */
Channel *channel_adopt(Loop *loop, int fd, SSL_CTX *tls, const ChannelHandler *handler);
/* `address` is IP:PORT. Messages may be sent at once. NULL if no connection can be tried. */
Channel *channel_connect(Loop *loop, const char *address, SSL_CTX *tls, const ChannelHandler *handler);
void channel_free(Channel *channel);

void channel_set_handler(Channel *channel, const ChannelHandler *handler);
void channel_send(Channel *channel, const json_t *message);
/* A message that is JSON text on one line already. */
void channel_send_text(Channel *channel, const char *text);
/* Sends a last message, and frees the channel when the other end closes or a few seconds have passed. */
void channel_finish(Channel *channel, const json_t *message);

typedef void (*AcceptFn)(void *data, int fd);
/* Listens on every IPv4 and IPv6 address, for the rest of the process's life. */
bool channel_listen(Loop *loop, int port, AcceptFn on_accept, void *data, GError **error);
