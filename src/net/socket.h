#pragma once

#include "base/error.h"

/* A non-blocking TCP socket bound to `port`, or to a free one for 0, on 127.0.0.1 or on every address. -1 on failure.
 */
int socket_bind(int port, bool loopback_only, GError **error);
int socket_port(int fd);

/* HOST:PORT, with brackets around an IPv6 address. */
char *socket_address(const char *host, const char *port);
