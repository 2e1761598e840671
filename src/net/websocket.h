/* A blocking WebSocket client (RFC 6455) whose messages are read as a stream. Debian 12's libcurl has none. */
#pragma once

#include "net/http.h"

typedef struct WebSocket WebSocket;

/* The request's URL is http:// or https://, and only its headers and route count. */
WebSocket *websocket_open(const HttpRequest *request, const char *protocol, GError **error);
void websocket_free(WebSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebSocket, websocket_free)

int websocket_fd(const WebSocket *socket);
/* One binary message. */
bool websocket_send(WebSocket *socket, const char *bytes, size_t length);

typedef bool (*WebSocketFn)(void *data, const char *message, size_t length);
/* Delivers the messages that have arrived. False once the socket has closed, or `on_message` has said so. */
bool websocket_receive(WebSocket *socket, WebSocketFn on_message, void *data);
