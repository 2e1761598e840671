/* Requests to the API server. */
#pragma once

#include "base/lines.h"
#include "kube/config.h"
#include "net/websocket.h"

#define MERGE_PATCH "application/merge-patch+json"

typedef struct Kube Kube;
typedef struct KubeCall KubeCall;

typedef struct {
    const char *method; /* GET if NULL */
    const char *path;   /* with its query */
    const json_t *body;
    const char *content_type; /* JSON if NULL */
    bool urgent;              /* does not wait behind other requests */
    /* Makes it a stream: gets each line of a good reply. It must not start or cancel calls. */
    LineFn on_line;
    Millis stall_timeout; /* of a stream; 0 for none */
    const char *accept;
} KubeRequest;

typedef struct {
    long status; /* 0 if none came */
    json_t *body;
    const GError *error; /* set unless the status is 2xx */
} KubeReply;

typedef void (*KubeDone)(void *data, const KubeReply *reply);

Kube *kube_new(Loop *loop, const KubeFlags *flags, GError **error);
void kube_free(Kube *kube);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kube, kube_free)

Loop *kube_loop(const Kube *kube);
const char *kube_namespace(const Kube *kube);

/* Calls `done`, if any, once from the loop, unless the call is cancelled first.
 * Waits and tries again on 429, and once with fresh credentials on 401. */
KubeCall *kube_send(Kube *kube, const KubeRequest *request, KubeDone done, void *data);
void kube_cancel(KubeCall *call);

/* Blocks, needs no loop, and is safe from any thread. */
WebSocket *kube_open_websocket(Kube *kube, const char *path, const char *protocol, GError **error);

/* These run the loop until the reply is in. */
json_t *kube_request(Kube *kube, const KubeRequest *request, GError **error);
/* An object of the client's namespace. */
json_t *kube_get(Kube *kube, const char *api_version, const char *kind, const char *name, GError **error);
/* Server-side apply of a whole object, taking over fields that others manage. */
json_t *kube_apply(Kube *kube, const json_t *object, GError **error);
/* The items of every page. */
json_t *kube_list(Kube *kube, const char *path, GError **error);

/* `namespace` and `name` may be NULL. */
char *kube_path(const char *api_version, const char *kind, const char *namespace, const char *name);
char *kube_path_of(const json_t *object);
/* Adds a query parameter to a path that it takes over. A NULL value adds nothing. */
char *kube_with(char *path, const char *parameter, const char *value);
/* One page of a list; `token` is the last page's metadata.continue. */
char *kube_page_path(const char *path, const char *token);

/* Decoded; empty if the Secret has no such key. */
char *kube_secret_value(const json_t *secret, const char *key);
