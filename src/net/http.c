#include "net/exchange.h"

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
    Exchange exchange;
    HttpDone done;
};

void http_cancel(HttpCall *call) {
    if (!call)
        return;
    g_queue_unlink(&call->http->calls, &call->link);
    curl_multi_remove_handle(call->http->multi, call->exchange.easy);
    exchange_clear(&call->exchange);
    g_free(call);
}

static void finish_calls(Http *http) {
    int queued = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &queued));) {
        HttpCall *call = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        call->done(call->exchange.data, exchange_finish(&call->exchange, message->data.result));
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

HttpCall *http_send(Http *http, const HttpRequest *request, HttpDone done, void *data) {
    HttpCall *call = g_new(HttpCall, 1);
    *call = (HttpCall){.http = http, .link.data = call, .done = done};
    exchange_init(&call->exchange);
    exchange_prepare(&call->exchange, request, data);
    curl_easy_setopt(call->exchange.easy, CURLOPT_PRIVATE, call);
    g_queue_push_tail_link(&http->calls, &call->link);
    curl_multi_add_handle(http->multi, call->exchange.easy);
    return call;
}
