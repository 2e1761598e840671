#include "net/http.h"

#include <curl/curl.h>
#include <unistd.h>

#include "base/text.h"

enum { LARGEST_BODY = 512 * 1024 * 1024, CONNECT_SECONDS = 10, KEEPALIVE_SECONDS = 10 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static const char *default_ca_file;

struct Http {
    Loop *loop;
    CURLM *multi;
    Trigger *timer;
    GQueue calls;
    GHashTable *sockets; /* descriptor -> struct event */
};

struct HttpCall {
    Http *http;
    GList link;
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    FileRange unsent;
    GString *body;
    char problem[CURL_ERROR_SIZE];
    bool (*on_body)(void *data, const char *bytes, size_t length);
    HttpDone done;
    void *data;
};

void http_init(const char *ca_file) {
    default_ca_file = ca_file;
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void http_cancel(HttpCall *call) {
    if (!call)
        return;
    g_queue_unlink(&call->http->calls, &call->link);
    curl_multi_remove_handle(call->http->multi, call->easy);
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    curl_slist_free_all(call->connect_to);
    g_string_free(call->body, true);
    g_free(call);
}

static bool is_lasting(CURLcode code) {
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
           code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
           code == CURLE_WRITE_ERROR || code == CURLE_TOO_MANY_REDIRECTS || code == CURLE_BAD_FUNCTION_ARGUMENT;
}

static void finish_calls(Http *http) {
    int queued = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &queued));) {
        HttpCall *call = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        CURLcode code = message->data.result;
        g_autoptr(GError) error = NULL;
        if (code != CURLE_OK)
            FAIL(&error, is_lasting(code) ? ERROR_FAILED : ERROR_TRANSIENT, "%s",
                 *call->problem ? call->problem : curl_easy_strerror(code));
        HttpResponse response = {.error = error, .body = call->body, .call = call};
        curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &response.status);
        call->done(call->data, &response);
        http_cancel(call);
    }
}

static void on_socket_ready(evutil_socket_t fd, short what, void *data) {
    Http *http = data;
    int running = 0;
    curl_multi_socket_action(
        http->multi, fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0), &running);
    finish_calls(http);
}

static void on_timeout(void *http) {
    on_socket_ready(CURL_SOCKET_TIMEOUT, 0, http);
}

static int watch_socket(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int wanted, void *data,
                        G_GNUC_UNUSED void *unused) {
    Http *http = data;
    g_hash_table_remove(http->sockets, GINT_TO_POINTER(fd));
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    int what = EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    struct event *event = event_new(http->loop, fd, (short)what, on_socket_ready, http);
    g_hash_table_insert(http->sockets, GINT_TO_POINTER(fd), event);
    return event_add(event, NULL);
}

static int set_timer(G_GNUC_UNUSED CURLM *multi, long delay, void *data) {
    Http *http = data;
    if (delay < 0)
        timer_cancel(http->timer);
    else
        timer_reset(http->timer, delay);
    return 0;
}

Http *http_new(Loop *loop) {
    Http *http = g_new0(Http, 1);
    http->loop = loop;
    http->timer = timer_new(loop, on_timeout, http);
    http->sockets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)event_free);
    http->multi = curl_multi_init();
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, 64L);
    return http;
}

void http_free(Http *http) {
    if (!http)
        return;
    while (http->calls.head)
        http_cancel(http->calls.head->data);
    curl_multi_cleanup(http->multi);
    g_hash_table_unref(http->sockets);
    trigger_free(http->timer);
    g_free(http);
}

static size_t receive(char *bytes, G_GNUC_UNUSED size_t one, size_t length, void *data) {
    HttpCall *call = data;
    long status = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    if (call->on_body && status / 100 == 2)
        return call->on_body(call->data, bytes, length) ? length : 0;
    g_string_append_len(call->body, bytes, (gssize)length);
    return call->body->len <= LARGEST_BODY ? length : 0;
}

static size_t send_from_file(char *bytes, G_GNUC_UNUSED size_t one, size_t room, void *data) {
    FileRange *unsent = data;
    ssize_t length = pread(unsent->fd, bytes, MIN(room, (size_t)unsent->length), unsent->offset);
    if (length < 0 || (length == 0 && unsent->length > 0))
        return CURL_READFUNC_ABORT;
    unsent->offset += length;
    unsent->length -= length;
    return (size_t)length;
}

static void set_pem(CURL *easy, CURLoption option, const char *pem) {
    if (pem)
        curl_easy_setopt(easy, option, &((struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

/* libcurl verifies the URL's host, so the URL gets the name and the connection is sent to the real host. */
static void set_server_name(HttpCall *call, const char *url, const char *name) {
    g_autoptr(CURLU) parts = curl_url();
    g_autofree char *host = NULL, *renamed = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) || curl_url_get(parts, CURLUPART_HOST, &host, 0) ||
        curl_url_set(parts, CURLUPART_HOST, name, 0) || curl_url_get(parts, CURLUPART_URL, &renamed, 0))
        return;
    g_autofree char *rule = g_strdup_printf("::%s:", host);
    call->connect_to = curl_slist_append(NULL, rule);
    curl_easy_setopt(call->easy, CURLOPT_URL, renamed);
    curl_easy_setopt(call->easy, CURLOPT_CONNECT_TO, call->connect_to);
}

static void set_route(HttpCall *call, const char *url, const HttpRoute *route) {
    CURL *easy = call->easy;
    const char *ca_file = route->ca_file ? route->ca_file : default_ca_file;
    if (route->ca_pem || ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, route->ca_pem ? NULL : ca_file);
    /* Only without a CA folder do connections share one parsed CA store. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    set_pem(easy, CURLOPT_CAINFO_BLOB, route->ca_pem);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, route->certificate_pem);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, route->key_pem);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, route->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, route->insecure ? 0L : 2L);
    curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    if (route->server_name)
        set_server_name(call, url, route->server_name);
}

static void set_message(HttpCall *call, const HttpRequest *request) {
    CURL *easy = call->easy;
    call->headers = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++)
        call->headers = curl_slist_append(call->headers, *header);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    if (text_equal(request->method, "HEAD"))
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    if (request->body_file) {
        call->unsent = *request->body_file;
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)call->unsent.length);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, send_from_file);
        curl_easy_setopt(easy, CURLOPT_READDATA, &call->unsent);
    }
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
    }
}

HttpCall *http_send(Http *http, const HttpRequest *request, HttpDone done, void *data) {
    HttpCall *call = g_new(HttpCall, 1);
    CURL *easy = curl_easy_init();
    *call = (HttpCall){.http = http,
                       .link.data = call,
                       .easy = easy,
                       .body = g_string_new(NULL),
                       .on_body = request->on_body,
                       .done = done,
                       .data = data};
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->problem);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "mlt/" MLT_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, (long)request->follow_redirects);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, 10L);
    /* One request to a connection: a stalled one then holds up no other. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS / 2);
    if (request->stall_timeout) {
        curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)(request->stall_timeout / 1000));
    }
    set_route(call, request->url, &request->route);
    set_message(call, request);
    g_queue_push_tail_link(&http->calls, &call->link);
    curl_multi_add_handle(http->multi, easy);
    return call;
}

const char *http_header(const HttpResponse *response, const char *name) {
    struct curl_header *header = NULL;
    return curl_easy_header(response->call->easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                                   : NULL;
}

bool http_status_is_transient(long status) {
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}
