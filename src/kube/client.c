#include "kube/client.h"

#include "base/text.h"
#include "kube/credentials.h"

enum { MOST_IN_FLIGHT = 16, MOST_RETRIES = 10, LONGEST_LINE = 16 * 1024 * 1024 };

#define REPLY_TIMEOUT SECONDS(30)

struct Kube {
    Loop *loop;
    Http *http;
    KubeConfig *config;
    char *ca;
    GMutex credentials_lock;
    KubeCredentials credentials;
    GQueue waiting, started;
    int in_flight;
};

struct KubeCall {
    Kube *kube;
    GList link;
    GQueue *queue;
    char *method, *url, *body, *content_type, *accept;
    bool counted, reauthorized;
    int retries;
    Millis stall_timeout;
    LineReader lines;
    Trigger *timer;
    HttpCall *http;
    KubeDone done;
    void *data;
};

Kube *kube_new(Loop *loop, const KubeFlags *flags, GError **error) {
    g_autoptr(Kube) kube = g_new0(Kube, 1);
    kube->loop = loop;
    kube->config = kube_config_load(flags, error);
    if (!kube->config || !kube_config_pem(kube->config->cluster, "certificate-authority", &kube->ca, error))
        return NULL;
    kube->http = http_new(loop);
    return g_steal_pointer(&kube);
}

void kube_free(Kube *kube) {
    if (!kube)
        return;
    while (kube->waiting.head || kube->started.head)
        kube_cancel((kube->waiting.head ? kube->waiting.head : kube->started.head)->data);
    http_free(kube->http);
    kube_config_free(kube->config);
    kube_credentials_clear(&kube->credentials);
    g_free(kube->ca);
    g_free(kube);
}

Loop *kube_loop(const Kube *kube) {
    return kube->loop;
}

const char *kube_namespace(const Kube *kube) {
    return kube->config->namespace;
}

static void move_to(KubeCall *call, GQueue *queue) {
    if (call->queue)
        g_queue_unlink(call->queue, &call->link);
    call->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &call->link);
}

static void start_waiting_calls(Kube *kube) {
    while (kube->waiting.head && kube->in_flight < MOST_IN_FLIGHT) {
        KubeCall *call = kube->waiting.head->data;
        move_to(call, &kube->started);
        call->counted = true;
        kube->in_flight++;
        timer_reset(call->timer, 0);
    }
}

void kube_cancel(KubeCall *call) {
    if (!call)
        return;
    Kube *kube = call->kube;
    move_to(call, NULL);
    kube->in_flight -= call->counted;
    http_cancel(call->http);
    trigger_free(call->timer);
    lines_clear(&call->lines);
    g_free(call->method);
    g_free(call->url);
    g_free(call->body);
    g_free(call->content_type);
    g_free(call->accept);
    g_free(call);
    start_waiting_calls(kube);
}

static void finish(KubeCall *call, const KubeReply *reply) {
    if (call->done)
        call->done(call->data, reply);
    kube_cancel(call);
}

static void explain(const Kube *kube, const HttpResponse *response, const json_t *body, GError **error) {
    long status = response->status;
    ErrorCode code = status == 404                      ? ERROR_NOT_FOUND
                     : status == 409                    ? ERROR_CONFLICT
                     : status == 400 || status == 422   ? ERROR_INPUT
                     : http_status_is_transient(status) ? ERROR_TRANSIENT
                                                        : ERROR_FAILED;
    if (response->error)
        FAIL(error, response->error->code, "cannot reach the cluster at %s: %s", kube->config->server,
             response->error->message);
    else if (status == 401)
        FAIL(error, ERROR_FAILED, "the cluster at %s does not accept these credentials", kube->config->server);
    else if (json_text_at(body, "message") && status / 100 != 2)
        FAIL(error, code, "%s", json_text_at(body, "message"));
    else if (status / 100 != 2)
        FAIL(error, code, "the API server answered %ld: %.200s", status, response->body->str);
}

static void on_response(void *data, const HttpResponse *response) {
    KubeCall *call = data;
    call->http = NULL;
    if (response->status == 401 && !call->reauthorized) {
        call->reauthorized = true;
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&call->kube->credentials_lock);
        call->kube->credentials.expires = 0;
        timer_reset(call->timer, 0);
        return;
    }
    if (response->status == 429 && call->retries++ < MOST_RETRIES) {
        const char *after = http_header(response, "Retry-After");
        Millis asked = after ? SECONDS(CLAMP(g_ascii_strtoll(after, NULL, 10), 0, 60)) : 0;
        timer_reset(call->timer, asked + backoff_delay(call->retries, 50, SECONDS(5)));
        return;
    }
    g_autoptr(json_t) body = json_parse(response->body->str, response->body->len, NULL);
    g_autoptr(GError) error = NULL;
    explain(call->kube, response, body, &error);
    if (!error && !body && !call->lines.on_line)
        FAIL(&error, ERROR_FAILED, "%s does not answer as an API server does", call->kube->config->server);
    if (!error)
        lines_finish(&call->lines);
    finish(call, &(KubeReply){response->status, body, error});
}

static bool on_body(void *data, const char *bytes, size_t length) {
    KubeCall *call = data;
    lines_feed(&call->lines, bytes, length);
    return true;
}

static void add_header(GStrvBuilder *headers, const char *start, const char *value) {
    g_autofree char *header = value ? g_strdelimit(g_strconcat(start, value, NULL), "\r\n", ' ') : NULL;
    if (header)
        g_strv_builder_add(headers, header);
}

/* The headers, and the way to the server. The route's strings are interned, so that a refresh cannot free them. */
static GStrv introduce(Kube *kube, const KubeCall *call, HttpRoute *route, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&kube->credentials_lock);
    if (!kube_credentials_refresh(&kube->credentials, kube->config, error))
        return NULL;
    const json_t *cluster = kube->config->cluster, *user = kube->config->user;
    *route = (HttpRoute){
        .ca_pem = kube->ca,
        .certificate_pem = g_intern_string(kube->credentials.certificate),
        .key_pem = g_intern_string(kube->credentials.key),
        .insecure = text_equal(json_text_at(cluster, "insecure-skip-tls-verify"), "true"),
        .server_name = json_text_at(cluster, "tls-server-name"),
        .proxy = json_text_at(cluster, "proxy-url"),
    };
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    add_header(headers, "Content-Type: ", call ? call->content_type : NULL);
    add_header(headers, "Accept: ", call ? call->accept : NULL);
    add_header(headers, "Authorization: Bearer ", kube->credentials.token);
    add_header(headers, "Impersonate-User: ", json_text_at(user, "as"));
    JSON_EACH (group, json_at(user, "as-groups"))
        add_header(headers, "Impersonate-Group: ", json_string_value(group));
    return g_strv_builder_end(headers);
}

static void transmit(void *data) {
    KubeCall *call = data;
    g_autoptr(GError) error = NULL;
    HttpRequest request = {call->method,
                           call->url,
                           NULL,
                           call->body,
                           call->body ? strlen(call->body) : 0,
                           .stall_timeout = call->stall_timeout,
                           .on_body = call->lines.on_line ? on_body : NULL};
    g_auto(GStrv) headers = introduce(call->kube, call, &request.route, &error);
    request.headers = (const char *const *)headers;
    if (headers)
        call->http = http_send(call->kube->http, &request, on_response, call);
    else
        finish(call, &(KubeReply){.error = error});
}

WebSocket *kube_open_websocket(Kube *kube, const char *path, const char *protocol, GError **error) {
    g_autofree char *url = g_strconcat(kube->config->server, path, NULL);
    HttpRequest request = {.url = url};
    g_auto(GStrv) headers = introduce(kube, NULL, &request.route, error);
    request.headers = (const char *const *)headers;
    return headers ? websocket_open(&request, protocol, error) : NULL;
}

KubeCall *kube_send(Kube *kube, const KubeRequest *request, KubeDone done, void *data) {
    KubeCall *call = g_new(KubeCall, 1);
    *call = (KubeCall){
        .kube = kube,
        .link.data = call,
        .method = g_strdup(request->method),
        .url = g_strconcat(kube->config->server, request->path, NULL),
        .body = request->body ? json_to_text(request->body) : NULL,
        .content_type = g_strdup(request->content_type ? request->content_type : "application/json"),
        .accept = g_strdup(request->accept),
        .stall_timeout = request->on_line ? request->stall_timeout : REPLY_TIMEOUT,
        .lines = {.on_line = request->on_line, .data = data, .limit = LONGEST_LINE},
        .timer = timer_new(kube->loop, transmit, call),
        .done = done,
        .data = data,
    };
    if (request->urgent || request->on_line) {
        move_to(call, &kube->started);
        timer_reset(call->timer, 0);
    } else {
        move_to(call, &kube->waiting);
        start_waiting_calls(kube);
    }
    return call;
}

typedef struct {
    bool done;
    json_t *body;
    GError **error;
} Awaited;

static void keep_reply(void *data, const KubeReply *reply) {
    Awaited *awaited = data;
    awaited->done = true;
    if (reply->error)
        g_propagate_error(awaited->error, g_error_copy(reply->error));
    else
        awaited->body = json_incref(reply->body);
}

json_t *kube_request(Kube *kube, const KubeRequest *request, GError **error) {
    Awaited awaited = {.error = error};
    kube_send(kube, request, keep_reply, &awaited);
    loop_run_until(kube->loop, &awaited.done);
    return awaited.body;
}

json_t *kube_apply(Kube *kube, const json_t *object, GError **error) {
    g_autofree char *path = kube_with(kube_with(kube_path_of(object), "fieldManager", "mlt"), "force", "true");
    return kube_request(kube, &(KubeRequest){"PATCH", path, object, .content_type = "application/apply-patch+yaml"},
                        error);
}

json_t *kube_list(Kube *kube, const char *path, GError **error) {
    g_autoptr(json_t) items = json_array();
    g_autofree char *token = NULL;
    do {
        g_autofree char *page_path = kube_page_path(path, token);
        g_autoptr(json_t) page = kube_request(kube, &(KubeRequest){.path = page_path}, error);
        if (!page)
            return NULL;
        json_array_extend(items, json_at(page, "items"));
        text_take(&token, g_strdup(json_text_or(page, "metadata.continue", "")));
    } while (*token);
    return g_steal_pointer(&items);
}

json_t *kube_get(Kube *kube, const char *api_version, const char *kind, const char *name, GError **error) {
    g_autofree char *path = kube_path(api_version, kind, kube_namespace(kube), name);
    return kube_request(kube, &(KubeRequest){.path = path}, error);
}

char *kube_secret_value(const json_t *secret, const char *key) {
    const char *encoded = json_string_value(json_object_get(json_at(secret, "data"), key));
    return text_from_base64(encoded ? encoded : "");
}
