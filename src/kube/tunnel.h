/* A way from this machine to a Service or a pod inside the cluster, by port forwarding through the API server. */
#pragma once

#include "kube/client.h"

typedef struct Tunnel Tunnel;

/* Succeeds with `tunnel` NULL if the URL's host is no Service of the cluster: NAME, NAME.NAMESPACE, or one with .svc.
 */
bool tunnel_open(Kube *kube, const char *url, Tunnel **tunnel, GError **error);
/* Waits for its connections, which their clients must have closed. */
void tunnel_close(Tunnel *tunnel);

/* A Unix socket that only this user can reach. Threads of the tunnel's own serve it. */
const char *tunnel_socket(const Tunnel *tunnel);

/* The request for a port of the pod at the path `pod`. */
char *tunnel_path(const char *pod, int port);
/* Tries it once, so that a refusal comes with its reason rather than as connections that close. */
bool tunnel_check(Kube *kube, const char *path, GError **error);
/* Carries one connection to its end, and closes `fd`. Blocks, and is safe from any thread. */
bool tunnel_carry(Kube *kube, const char *path, int fd, GError **error);
