/* A way from this machine to a Service inside the cluster, by port forwarding through the API server. */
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
