#include <poll.h>

#include "net/exchange.h"

enum { BUFFER_BYTES = 256 * 1024 };

struct HttpSession {
    Exchange exchange;
    curl_socket_t socket;
};

static int check_cancelled(void *cancelled, G_GNUC_UNUSED curl_off_t a, G_GNUC_UNUSED curl_off_t b,
                           G_GNUC_UNUSED curl_off_t c, G_GNUC_UNUSED curl_off_t d) {
    return *(const atomic_bool *)cancelled;
}

HttpSession *http_session_new(const atomic_bool *cancelled) {
    HttpSession *session = g_new0(HttpSession, 1);
    exchange_init(&session->exchange);
    curl_easy_setopt(session->exchange.easy, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(session->exchange.easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(session->exchange.easy, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(session->exchange.easy, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(session->exchange.easy, CURLOPT_NOPROGRESS, cancelled ? 0L : 1L);
    return session;
}

void http_session_free(HttpSession *session) {
    if (session)
        exchange_clear(&session->exchange);
    g_free(session);
}

const HttpResponse *http_session_send(HttpSession *session, const HttpRequest *request, void *data) {
    exchange_prepare(&session->exchange, request, data);
    return exchange_finish(&session->exchange, curl_easy_perform(session->exchange.easy));
}

int http_session_connect(HttpSession *session, const char *url, const HttpRoute *route, GError **error) {
    CURL *easy = session->exchange.easy;
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    const HttpResponse *response = http_session_send(session, &(HttpRequest){.url = url, .route = *route}, NULL);
    if (response->error) {
        g_propagate_error(error, g_error_copy(response->error));
        return -1;
    }
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &session->socket);
    return session->socket;
}

bool http_session_write(HttpSession *session, const void *bytes, size_t length) {
    for (size_t done = 0, sent = 0; done < length; done += sent) {
        CURLcode code = curl_easy_send(session->exchange.easy, (const char *)bytes + done, length - done, &sent);
        if (code != CURLE_OK &&
            (code != CURLE_AGAIN || poll(&(struct pollfd){session->socket, POLLOUT}, 1, (int)MINUTES(1)) == 0))
            return false;
        sent = code == CURLE_OK ? sent : 0;
    }
    return true;
}

ssize_t http_session_read(HttpSession *session, void *bytes, size_t room) {
    size_t length = 0;
    CURLcode code = curl_easy_recv(session->exchange.easy, bytes, room, &length);
    return code == CURLE_AGAIN ? -1 : code == CURLE_OK ? (ssize_t)length : 0;
}
