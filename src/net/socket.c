#include "net/socket.h"

#include <netinet/in.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

int socket_bind(int port, bool loopback_only, GError **error) {
    int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    Address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    int fd = loopback_only ? -1 : socket(AF_INET6, type, 0);
    if (fd >= 0) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    } else {
        address.v4.sin_family = AF_INET;
        address.v4.sin_addr.s_addr = htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY);
        fd = socket(AF_INET, type, 0);
    }
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (fd >= 0 && bind(fd, &address.any, sizeof address) == 0)
        return fd;
    FAIL_ERRNO(error, "cannot bind port %d", port);
    if (fd >= 0)
        close(fd);
    return -1;
}

int socket_port(int fd) {
    Address address = {0};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.v6.sin6_port);
}

char *socket_address(const char *host, const char *port) {
    return strchr(host, ':') ? g_strdup_printf("[%s]:%s", host, port) : g_strdup_printf("%s:%s", host, port);
}
