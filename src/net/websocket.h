/* A blocking WebSocket client (RFC 6455) whose messages are read as a stream. Debian 12's libcurl has none. */
#pragma once

#include <poll.h>

#include "net/http.h"

enum { WEBSOCKET_CHUNK = 16000, WEBSOCKET_OTHERS = 2 };

typedef struct WebSocket WebSocket;

/* The request's URL is http:// or https://, and only its headers and route count. */
WebSocket *websocket_open(const HttpRequest *request, const char *protocol, GError **error);
void websocket_free(WebSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebSocket, websocket_free)

/* One binary message. */
bool websocket_send(WebSocket *socket, const char *bytes, size_t length);

typedef bool (*WebSocketFn)(void *data, const char *message, size_t length);
/* Waits up to `timeout` milliseconds, or for ever with -1, for messages or for the caller's descriptors, and delivers
 * one read's worth. Those get their `revents` only while there is room to send WEBSOCKET_CHUNK bytes: so neither
 * direction can starve or block the other. False at the timeout, once the socket has closed, or if `on_message` says
 * so. */
bool websocket_pump(WebSocket *socket, struct pollfd others[WEBSOCKET_OTHERS], int timeout, WebSocketFn on_message,
                    void *data);
