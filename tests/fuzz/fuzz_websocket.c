/* What a server sends on a WebSocket, from its status line on. The messages are the same however the bytes arrive. */
#include "fuzz.h"

#include <fcntl.h>

#include "base/files.h"
#include "net/websocket.h"

static struct {
    const char *bytes;
    size_t left, piece;
    int ready; /* a descriptor that poll never waits for */
} wire;

int connect_nowhere(HttpSession *session, const char *url, const HttpRoute *route, GError **error)
    REPLACES(http_session_connect);
int connect_nowhere(G_GNUC_UNUSED HttpSession *session, G_GNUC_UNUSED const char *url,
                    G_GNUC_UNUSED const HttpRoute *route, G_GNUC_UNUSED GError **error) {
    return wire.ready;
}

bool write_nowhere(HttpSession *session, const char *bytes, size_t length) REPLACES(http_session_write);
bool write_nowhere(G_GNUC_UNUSED HttpSession *session, G_GNUC_UNUSED const char *bytes, G_GNUC_UNUSED size_t length) {
    return true;
}

ssize_t read_wire(HttpSession *session, char *bytes, size_t room) REPLACES(http_session_read);
ssize_t read_wire(G_GNUC_UNUSED HttpSession *session, char *bytes, size_t room) {
    size_t length = MIN(room, wire.piece);
    length = MIN(length, wire.left);
    memcpy(bytes, wire.bytes, length);
    wire.bytes += length;
    wire.left -= length;
    return (ssize_t)length;
}

static bool keep_message(void *messages, const char *message, size_t length) {
    g_string_append_c(g_string_append_len(messages, message, (gssize)length), '|');
    return true;
}

static GString *receive_all(const char *text, size_t length, size_t piece) {
    wire.bytes = text;
    wire.left = length;
    wire.piece = piece;
    GString *messages = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(WebSocket) socket = websocket_open(&(HttpRequest){.url = "http://server/"}, "protocol", &error);
    assert_either(socket != NULL, error);
    struct pollfd none[WEBSOCKET_OTHERS] = {{-1}, {-1}};
    while (socket && websocket_pump(socket, none, 0, keep_message, messages))
        continue;
    return messages;
}

void fuzz(const char *text, size_t length) {
    g_auto(Fd) ready = wire.ready = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GString) at_once = receive_all(text, length, length), in_pieces = receive_all(text, length, 3);
    g_assert(g_string_equal(at_once, in_pieces));
}
