#include "net/websocket.h"

#include "base/json.h"

enum { LARGEST_MESSAGE = 16 * 1024 * 1024, LARGEST_REPLY = 65536 };
enum {
    FINAL = 0x80,
    MASKED = 0x80,
    BINARY = 2,
    CLOSE = 8,
    PING = 9,
    PONG = 10,
    TWO_BYTE_LENGTH = 126,
    EIGHT_BYTE_LENGTH = 127
};

#define HANDSHAKE_TIMEOUT SECONDS(15)

struct WebSocket {
    HttpSession *session;
    int fd;
    GString *input, *message;
    bool drained; /* TLS holds no bytes that poll cannot see */
};

/* As http_session_read. */
static ssize_t read_more(WebSocket *socket) {
    char chunk[65536];
    ssize_t length = http_session_read(socket->session, chunk, sizeof chunk);
    g_string_append_len(socket->input, chunk, MAX(length, 0));
    return length;
}

static bool await_upgrade(WebSocket *socket, GError **error) {
    GString *input = socket->input;
    const char *end = NULL;
    /* A refusal is read on, for its reason, until its JSON is complete. */
    while (!(end = strstr(input->str, "\r\n\r\n")) ||
           !(g_str_has_prefix(input->str, "HTTP/1.1 101") || strstr(end, "}\n"))) {
        ssize_t length = read_more(socket);
        if (!length || input->len > LARGEST_REPLY ||
            (length < 0 && poll(&(struct pollfd){socket->fd, POLLIN}, 1, end ? 200 : (int)HANDSHAKE_TIMEOUT) == 0))
            break;
    }
    if (end && g_str_has_prefix(input->str, "HTTP/1.1 101")) {
        g_string_erase(input, 0, end + 4 - input->str);
        return true;
    }
    const char *body = end ? strchr(end, '{') : NULL;
    g_autoptr(json_t) status = body ? json_loads(body, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    g_autofree char *first_line = g_strndup(input->str, strcspn(input->str, "\r"));
    return FAIL(error, ERROR_FAILED, "%s",
                json_text_or(status, "message", *first_line ? first_line : "the server did not answer"));
}

WebSocket *websocket_open(const HttpRequest *request, const char *protocol, GError **error) {
    g_autoptr(WebSocket) socket =
        g_memdup2(&(WebSocket){http_session_new(NULL), -1, g_string_new(NULL), g_string_new(NULL)}, sizeof(WebSocket));
    if ((socket->fd = http_session_connect(socket->session, request->url, &request->route, error)) < 0)
        return NULL;
    const char *host = strstr(request->url, "://") + 3, *path = strchr(host, '/');
    guint32 nonce[4] = {g_random_int(), g_random_int(), g_random_int(), g_random_int()};
    g_autofree char *key = g_base64_encode((const guchar *)nonce, sizeof nonce);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "GET %s HTTP/1.1\r\nHost: %.*s\r\nConnection: Upgrade\r\nUpgrade: "
                    "websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\nSec-WebSocket-Protocol: %s\r\n",
                    path, (int)(path - host), host, key, protocol);
    for (const char *const *header = request->headers; header && *header; header++)
        g_string_append_printf(text, "%s\r\n", *header);
    g_string_append(text, "\r\n");
    http_session_write(socket->session, text->str, text->len);
    return await_upgrade(socket, error) ? g_steal_pointer(&socket) : NULL;
}

void websocket_free(WebSocket *socket) {
    if (!socket)
        return;
    http_session_free(socket->session);
    g_string_free(socket->input, true);
    g_string_free(socket->message, true);
    g_free(socket);
}

static bool send_frame(WebSocket *socket, int opcode, const char *bytes, size_t length) {
    g_autoptr(GString) frame = g_string_sized_new(length + 16);
    int width = length < TWO_BYTE_LENGTH ? 0 : length <= G_MAXUINT16 ? 2 : 8;
    g_string_append_c(frame, (char)(FINAL | opcode));
    g_string_append_c(frame, (char)(MASKED | (width == 0   ? (int)length
                                              : width == 2 ? TWO_BYTE_LENGTH
                                                           : EIGHT_BYTE_LENGTH)));
    while (width--)
        g_string_append_c(frame, (char)(length >> (8 * width)));
    union {
        guint32 word;
        char bytes[4];
    } mask = {g_random_int()};
    g_string_append_len(g_string_append_len(frame, mask.bytes, sizeof mask), bytes, (gssize)length);
    for (char *payload = frame->str + frame->len - length; length--;)
        payload[length] = (char)(payload[length] ^ mask.bytes[length % 4]);
    return http_session_write(socket->session, frame->str, frame->len);
}

bool websocket_send(WebSocket *socket, const char *bytes, size_t length) {
    return send_frame(socket, BINARY, bytes, length);
}

/* The size of the frame's header, with its payload's length; 0 if the header is not all there. */
static size_t read_header(const guchar *bytes, size_t available, size_t *length) {
    if (available < 2)
        return 0;
    *length = bytes[1] & ~MASKED;
    size_t width = *length == TWO_BYTE_LENGTH ? 2 : *length == EIGHT_BYTE_LENGTH ? 8 : 0;
    for (size_t i = 0; i < width && 2 + width <= available; i++)
        *length = (i ? *length << 8 : 0) | bytes[2 + i];
    return 2 + width <= available ? 2 + width : 0;
}

static bool deliver_frames(WebSocket *socket, WebSocketFn on_message, void *data) {
    GString *input = socket->input, *message = socket->message;
    size_t at = 0, length = 0;
    bool open = true;
    for (size_t header; open && (header = read_header((const guchar *)input->str + at, input->len - at, &length));
         at += header + length) {
        if (length > LARGEST_MESSAGE - message->len)
            return false;
        if (input->len - at - header < length)
            break;
        const char *payload = input->str + at + header;
        int opcode = input->str[at] & 0x0F;
        if (opcode >= CLOSE) {
            open = opcode != CLOSE && (opcode != PING || send_frame(socket, PONG, payload, length));
            continue;
        }
        g_string_append_len(message, payload, (gssize)length);
        if (input->str[at] & FINAL) {
            open = on_message(data, message->str, message->len);
            g_string_truncate(message, 0);
        }
    }
    g_string_erase(input, 0, (gssize)at);
    return open;
}

bool websocket_pump(WebSocket *socket, struct pollfd others[WEBSOCKET_OTHERS], int timeout, WebSocketFn on_message,
                    void *data) {
    bool has_room = poll(&(struct pollfd){socket->fd, POLLOUT}, 1, 0) > 0;
    struct pollfd ends[1 + WEBSOCKET_OTHERS] = {{socket->fd, has_room ? POLLIN : POLLIN | POLLOUT}};
    for (int i = 0; i < WEBSOCKET_OTHERS; i++)
        ends[1 + i] = (struct pollfd){has_room ? others[i].fd : -1, others[i].events};
    if (poll(ends, G_N_ELEMENTS(ends), socket->drained ? timeout : 0) == 0 && socket->drained)
        return false;
    for (int i = 0; i < WEBSOCKET_OTHERS; i++)
        others[i].revents = ends[1 + i].revents;
    ssize_t length = read_more(socket);
    socket->drained = length < 0;
    return deliver_frames(socket, on_message, data) && length != 0;
}
