/* HTTP on libcurl: asynchronous on a Loop (http.c), or blocking for a thread of its own (http_session.c). */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "net/loop.h"

/* Before any thread starts. `ca_file` replaces the system's, if it is set, and must stay valid. */
void http_init(const char *ca_file);

/* How to reach a server. Everything is optional. */
typedef struct {
    const char *ca_file;
    const char *ca_pem, *certificate_pem, *key_pem;
    bool insecure;
    const char *server_name; /* verify this name instead of the URL's host */
    const char *proxy;       /* else the usual variables apply */
    const char *unix_socket; /* connect to this instead of the URL's host */
} HttpRoute;

typedef struct {
    int fd;
    int64_t offset, length;
} FileRange;

typedef struct {
    const char *method; /* GET if NULL */
    const char *url;
    const char *const *headers;
    const void *body; /* must stay valid until the call ends */
    size_t body_length;
    const FileRange *body_file; /* in place of `body` */
    HttpRoute route;
    bool follow_redirects;
    Millis stall_timeout; /* give up when no byte moves for this long; 0 waits for ever */
    Millis time_limit;    /* for the whole call; 0 for none */
    /* Gets a 2xx body as it arrives, in place of HttpResponse.body. Returning false aborts the call.
     * It must not start or cancel calls. */
    bool (*on_body)(void *data, const char *bytes, size_t length);
} HttpRequest;

typedef struct {
    GError *error; /* set if no whole reply came; ERROR_TRANSIENT unless the fault is lasting */
    long status;
    GString *body;
    GString *headers; /* each as "name:value" and a NUL */
} HttpResponse;

const char *http_header(const HttpResponse *response, const char *name);
/* Of a header that may come several times, joined by commas; NULL if there is none. */
char *http_header_values(const HttpResponse *response, const char *name);
/* Whether the same request may succeed later. */
bool http_status_is_transient(long status);

typedef struct Http Http;
typedef struct HttpCall HttpCall;
typedef void (*HttpDone)(void *data, const HttpResponse *response);

Http *http_new(Loop *loop);
/* Cancels the calls that are still open. */
void http_free(Http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Http, http_free)

/* Calls `done` once, from the loop, unless the call is cancelled first. */
HttpCall *http_send(Http *http, const HttpRequest *request, HttpDone done, void *data);
void http_cancel(HttpCall *call);

/* Keeps its connections between requests. */
typedef struct HttpSession HttpSession;

/* A request ends within a second once `cancelled`, which may be NULL, is set. */
HttpSession *http_session_new(const atomic_bool *cancelled);
void http_session_free(HttpSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpSession, http_session_free)

/* The response is valid until the session's next request. `data` is for on_body. */
const HttpResponse *http_session_send(HttpSession *session, const HttpRequest *request, void *data);

/* Only connects, through any proxy and TLS, for a protocol of the caller's. Returns the socket to wait on, or -1. */
int http_session_connect(HttpSession *session, const char *url, const HttpRoute *route, GError **error);
bool http_session_write(HttpSession *session, const void *bytes, size_t length);
/* 0 at the end of the stream; -1 if nothing is there yet. */
ssize_t http_session_read(HttpSession *session, void *bytes, size_t room);
