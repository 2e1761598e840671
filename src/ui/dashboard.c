#include "ui/dashboard.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#include "base/digest.h"
#include "base/embedded.h"
#include "base/text.h"
#include "net/socket.h"
#include "ui/guard.h"

/* Following a job holds connections to its pods, so one that nobody looks at is let go. */
#define FORGET_AFTER MINUTES(10)
#define SWEEP_EVERY SECONDS(10)

#define CONTENT_POLICY                                                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "   \
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

enum { MOST_FOLLOWED = 32, TOKEN_BYTES = 16, LARGEST_HEADERS = 64 * 1024, IDLE_SECONDS = 60 };
enum { HTTP_NO_TOKEN = 401, HTTP_WRONG_SOURCE = 403 };

typedef struct {
    char *uid;
    Transcript *transcript;
    Millis asked_at;
} Followed;

struct Dashboard {
    DashboardSource source;
    struct evhttp *http;
    int port;
    char *token;
    Followed followed[MOST_FOLLOWED];
    Trigger *sweep;
};

static void forget(Followed *followed) {
    if (followed->transcript)
        transcript_abandon(followed->transcript);
    transcript_unref(followed->transcript);
    g_free(followed->uid);
    *followed = (Followed){0};
}

/* Also drops those whose writer gave up, so that the next request tries again. */
static void sweep(void *data) {
    Dashboard *dashboard = data;
    for (Followed *next = dashboard->followed; next < dashboard->followed + MOST_FOLLOWED; next++)
        if (next->uid && (clock_now() - next->asked_at > FORGET_AFTER || transcript_is_abandoned(next->transcript)))
            forget(next);
    timer_reset(dashboard->sweep, SWEEP_EVERY);
}

static Transcript *transcript_of(Dashboard *dashboard, const json_t *job) {
    const char *uid = json_text_at(job, "metadata.uid");
    Followed *chosen = dashboard->followed;
    for (Followed *next = chosen; next < dashboard->followed + MOST_FOLLOWED && !text_equal(chosen->uid, uid); next++)
        if (text_equal(next->uid, uid) || next->asked_at < chosen->asked_at)
            chosen = next;
    if (!text_equal(chosen->uid, uid)) {
        forget(chosen);
        *chosen = (Followed){g_strdup(uid), transcript_new()};
        dashboard->source.transcribe(dashboard->source.data, job, chosen->transcript);
    }
    chosen->asked_at = clock_now();
    return chosen->transcript;
}

/* NULL if there is no such thing. */
static json_t *look_up(Dashboard *dashboard, const char *what, const struct evkeyvalq *query) {
    const char *uid = evhttp_find_header(query, "id"), *version = evhttp_find_header(query, "since");
    int64_t since = version ? g_ascii_strtoll(version, NULL, 10) : -1;
    if (text_equal(what, "jobs")) {
        dashboard->source.refresh(dashboard->source.data);
        return board_changes(dashboard->source.board, since);
    }
    json_t *job = uid && *uid ? board_find(dashboard->source.board, uid) : NULL;
    if (job && text_equal(what, "curves"))
        return transcript_curves(transcript_of(dashboard, job), since);
    if (job && text_equal(what, "lines"))
        return transcript_lines(transcript_of(dashboard, job), since);
    return text_equal(what, "job") ? json_incref(job) : NULL;
}

static void reply(struct evhttp_request *request, int status, const char *type, const char *body) {
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", CONTENT_POLICY},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"Cache-Control", "no-store"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        evhttp_add_header(evhttp_request_get_output_headers(request), headers[i][0], headers[i][1]);
    evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
    evhttp_send_reply(request, status, NULL, NULL);
}

static void refuse(struct evhttp_request *request, int status, const char *why) {
    reply(request, status, "text/plain; charset=utf-8", why);
}

static void send_data(Dashboard *dashboard, struct evhttp_request *request, const char *what) {
    const char *parameters = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    struct evkeyvalq query;
    evhttp_parse_query_str(parameters, &query);
    g_autoptr(json_t) value = look_up(dashboard, what, &query);
    evhttp_clear_headers(&query);
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(12));
    if (text)
        reply(request, HTTP_OK, "application/json", text);
    else
        refuse(request, HTTP_NOTFOUND, "There is no such job.\n");
}

static void send_file(struct evhttp_request *request, const char *path) {
    static const char *const TYPES[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    g_autofree char *name = g_strconcat("web", text_equal(path, "/") ? "/index.html" : path, NULL);
    const char *text = NULL, *type = NULL;
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (text_equal(file->path, name))
            text = file->text;
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        if (g_str_has_suffix(name, TYPES[i][0]))
            type = TYPES[i][1];
    if (text && type)
        reply(request, HTTP_OK, type, text);
    else
        refuse(request, HTTP_NOTFOUND, "There is no such page.\n");
}

static void on_request(struct evhttp_request *request, void *data) {
    Dashboard *dashboard = data;
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!guard_trusts_source(evhttp_find_header(headers, "Host"), evhttp_find_header(headers, "Origin")))
        refuse(request, HTTP_WRONG_SOURCE, "The dashboard answers only its own page, at 127.0.0.1 or localhost.\n");
    else if (!path || !g_str_has_prefix(path, "/api/"))
        send_file(request, path);
    else if (!guard_accepts_token(evhttp_find_header(headers, "Authorization"), dashboard->token))
        refuse(request, HTTP_NO_TOKEN, "Open the address that `mlt ui` printed, with its token.\n");
    else
        send_data(dashboard, request, path + strlen("/api/"));
}

Dashboard *dashboard_open(Loop *loop, int port, const DashboardSource *source, GError **error) {
    int fd = socket_bind(port, true, error);
    if (fd < 0)
        return NULL;
    g_autoptr(Dashboard) dashboard = g_new(Dashboard, 1);
    *dashboard = (Dashboard){*source, evhttp_new(loop), socket_port(fd), random_hex(TOKEN_BYTES),
                             .sweep = timer_new(loop, sweep, dashboard)};
    evhttp_set_gencb(dashboard->http, on_request, dashboard);
    evhttp_set_allowed_methods(dashboard->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(dashboard->http, LARGEST_HEADERS);
    evhttp_set_max_body_size(dashboard->http, 0);
    evhttp_set_timeout(dashboard->http, IDLE_SECONDS);
    if (listen(fd, SOMAXCONN) < 0 || evhttp_accept_socket(dashboard->http, fd) < 0) {
        FAIL_ERRNO(error, "cannot listen on port %d", port);
        return NULL;
    }
    sweep(dashboard);
    return g_steal_pointer(&dashboard);
}

void dashboard_close(Dashboard *dashboard) {
    if (!dashboard)
        return;
    evhttp_free(dashboard->http);
    for (int i = 0; i < MOST_FOLLOWED; i++)
        forget(&dashboard->followed[i]);
    trigger_free(dashboard->sweep);
    g_free(dashboard->token);
    g_free(dashboard);
}

char *dashboard_address(const Dashboard *dashboard) {
    return g_strdup_printf("http://127.0.0.1:%d/#token=%s", dashboard->port, dashboard->token);
}
