/* An asynchronous HTTP client: libcurl's multi interface on a Loop. */
#pragma once

#include "base/error.h"
#include "net/loop.h"

typedef struct Http Http;
typedef struct HttpCall HttpCall;

/* How to reach a server. Everything is optional. */
typedef struct {
    const char *ca_file;
    const char *ca_pem, *certificate_pem, *key_pem;
    bool insecure;
    const char *server_name; /* verify this name instead of the URL's host */
    const char *proxy;       /* else the usual variables apply */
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
    /* Gets a 2xx body as it arrives, in place of HttpResponse.body. Returning false aborts the call.
     * It must not start or cancel calls. */
    bool (*on_body)(void *data, const char *bytes, size_t length);
} HttpRequest;

typedef struct {
    const GError *error; /* set if no whole reply came; ERROR_TRANSIENT unless the fault is lasting */
    long status;
    const GString *body;
    HttpCall *call;
} HttpResponse;

typedef void (*HttpDone)(void *data, const HttpResponse *response);

/* Before any thread starts. `ca_file` replaces the system's, if it is set, and must stay valid. */
void http_init(const char *ca_file);

Http *http_new(Loop *loop);
/* Cancels the calls that are still open. */
void http_free(Http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Http, http_free)

/* Calls `done` once, from the loop, unless the call is cancelled first. */
HttpCall *http_send(Http *http, const HttpRequest *request, HttpDone done, void *data);
void http_cancel(HttpCall *call);

const char *http_header(const HttpResponse *response, const char *name);
/* Whether the same request may succeed later. */
bool http_status_is_transient(long status);
