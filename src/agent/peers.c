/* Agent to agent: the cache over HTTP, for holders of the job's key. */
#include <event2/buffer.h>
#include <event2/http.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/text.h"
#include "net/http.h"
#include "net/socket.h"

enum { IDLE_SECONDS = 60, LARGEST_REQUEST = 4096, HTTP_FORBIDDEN = 403 };

typedef struct {
    char *folder, *key;
} Server;

static bool send_file(struct evhttp_request *request, const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    struct evbuffer *body = evbuffer_new();
    /* With this flag the bytes go by sendfile, and never through our memory. */
    evbuffer_set_flags(body, EVBUFFER_FLAG_DRAINS_TO_FD);
    if (status.st_size == 0 || evbuffer_add_file(body, fd, 0, status.st_size) < 0)
        close(fd);
    g_autofree char *length = g_strdup_printf("%jd", (intmax_t)status.st_size);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Length", length);
    evhttp_send_reply_start(request, HTTP_OK, "OK");
    evhttp_send_reply_chunk(request, body);
    evhttp_send_reply_end(request);
    evbuffer_free(body);
    return true;
}

static void on_request(struct evhttp_request *request, void *data) {
    const Server *server = data;
    const char *given = evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization"),
               *name = evhttp_request_get_uri(request);
    if (!given || strlen(given) != strlen(server->key) || CRYPTO_memcmp(given, server->key, strlen(given))) {
        evhttp_send_error(request, HTTP_FORBIDDEN, NULL);
        return;
    }
    g_autofree char *path = g_strconcat(server->folder, name, NULL);
    if (text_equal(name, "/"))
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    else if (!text_matches(name, "^/[-_0-9a-z]+(\\.json|/[0-9a-f]{32})$") || !send_file(request, path))
        evhttp_send_reply(request, HTTP_NOTFOUND, "Not Found", NULL);
}

static void *serve(void *loop) {
    event_base_dispatch(loop);
    return NULL;
}

int peers_serve(const char *cache_folder, const char *key, bool loopback_only, GError **error) {
    static Server server;
    server = (Server){g_strdup(cache_folder), g_strdup(key)};
    Loop *loop = loop_new();
    struct evhttp *http = evhttp_new(loop);
    evhttp_set_gencb(http, on_request, &server);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, LARGEST_REQUEST);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_SECONDS);
    int fd = socket_bind(0, loopback_only, error);
    if (fd < 0)
        return -1;
    if (listen(fd, SOMAXCONN) < 0 || evhttp_accept_socket(http, fd) < 0) {
        FAIL_ERRNO(error, "cannot listen for the other agents");
        return -1;
    }
    g_thread_unref(g_thread_new("peers", serve, loop));
    return socket_port(fd);
}

bool peers_reach(const char *url, const char *key, Millis patience, GError **error) {
    g_autoptr(HttpSession) session = http_session_new(NULL);
    g_autofree char *header = g_strconcat("Authorization: ", key, NULL);
    HttpRequest request = {.url = url, .headers = WORDS(header), .route.proxy = "", .time_limit = patience};
    return http_session_send(session, &request, NULL)->status == HTTP_OK ||
           FAIL(error, ERROR_FAILED, "%s does not answer", url);
}
