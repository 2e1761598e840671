/* Forwards ports on loopback to one of a job's nodes, whichever pod that is at the time. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "net/socket.h"

typedef struct {
    int local, remote;
} Ports;

typedef struct {
    char *path;
    int fd;
} Connection;

/* PORT, LOCAL:REMOTE, or :REMOTE for any free port. */
static bool parse_ports(const char *text, Ports *ports, GError **error) {
    const char *colon = strchr(text, ':');
    *ports = (Ports){(int)strtol(text, NULL, 10), (int)strtol(colon ? colon + 1 : text, NULL, 10)};
    return (text_matches(text, "^([0-9]{0,5}:)?[0-9]{1,5}$") && ports->remote > 0 &&
            MAX(ports->local, ports->remote) <= G_MAXUINT16) ||
           FAIL(error, ERROR_INPUT, "\"%s\" is not a port such as 6006, 8000:6006 or :6006", text);
}

static void carry(void *data, void *kube) {
    g_autofree Connection *connection = data;
    g_autofree char *path = connection->path;
    g_autoptr(GError) error = NULL;
    if (!tunnel_carry(kube, path, connection->fd, &error))
        log_line("%s", error->message);
}

typedef struct {
    const Cluster *cluster;
    const json_t *job;
    int node;
    GThreadPool *carriers;
} Forwarder;

static void forward(const Forwarder *forwarder, int listener, int port) {
    g_auto(Fd) fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *pod = cluster_running_pod(forwarder->cluster, forwarder->job, forwarder->node, &error);
    if (!pod) {
        log_line("%s", error->message);
        return;
    }
    Connection connection = {tunnel_path(pod, port), g_steal_fd(&fd)};
    g_thread_pool_push(forwarder->carriers, g_memdup2(&connection, sizeof connection), NULL);
}

/* Once before any connection, so that a missing pod or right is the command's error. */
static bool check_way(const Forwarder *forwarder, int port, GError **error) {
    g_autofree char *pod = cluster_running_pod(forwarder->cluster, forwarder->job, forwarder->node, error);
    g_autofree char *path = pod ? tunnel_path(pod, port) : NULL;
    return path && tunnel_check(forwarder->cluster->kube, path, error);
}

bool port_forward_command(Invocation *call, GError **error) {
    int node = ANY_NODE;
    if (!command_parse(call, OPTIONS(NODE_OPTION(&node)), error))
        return false;
    guint count = g_strv_length(call->words + 2);
    g_autofree Ports *ports = g_new0(Ports, count);
    for (guint i = 0; i < count; i++)
        if (!parse_ports(call->words[2 + i], &ports[i], error))
            return false;
    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) job = cluster_open_job(&cluster, call, error);
    Forwarder forwarder = {&cluster, job, node};
    if (!job || !check_way(&forwarder, ports[0].remote, error))
        return false;
    g_autofree struct pollfd *listeners = g_new0(struct pollfd, count);
    for (guint i = 0; i < count; i++) {
        listeners[i] = (struct pollfd){socket_bind(ports[i].local, true, error), POLLIN};
        if (listeners[i].fd < 0 || (listen(listeners[i].fd, SOMAXCONN) < 0 && !FAIL_ERRNO(error, "cannot listen")))
            return false;
        printf("Forwarding from 127.0.0.1:%d -> %d\n", socket_port(listeners[i].fd), ports[i].remote);
    }
    fflush(stdout);
    forwarder.carriers = g_thread_pool_new(carry, cluster.kube, -1, false, NULL);
    for (;;) {
        int ready = poll(listeners, count, -1);
        for (guint i = 0; ready > 0 && i < count; i++)
            if (listeners[i].revents)
                forward(&forwarder, listeners[i].fd, ports[i].remote);
    }
}
