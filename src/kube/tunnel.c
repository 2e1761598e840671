#include "kube/tunnel.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "net/websocket.h"

/* Each message starts with its channel's number, and each channel with the port's two bytes. */
#define PROTOCOL "v4.channel.k8s.io"
enum { DATA_CHANNEL = 0, PORT_BYTES = 2, CHUNK_BYTES = 32 * 1024 };

struct Tunnel {
    Kube *kube;
    char *request_path, *folder;
    struct sockaddr_un address;
    int listener;
    GThread *acceptor;
};

typedef struct {
    Tunnel *tunnel;
    int fd;
    size_t greeting_left[2];
} Connection;

/* The pod behind a Service's port, as the path to forward to it. NULL with no error if there is no such Service. */
static char *find_backend(Kube *kube, const char *namespace, const char *name, int port, GError **error) {
    g_autofree char *service_path = kube_path("v1", "Service", namespace, name),
                    *selector = g_strconcat("kubernetes.io/service-name=", name, NULL);
    g_autofree char *slices_path =
        kube_with(kube_path("discovery.k8s.io/v1", "EndpointSlice", namespace, NULL), "labelSelector", selector);
    g_autoptr(json_t) service = kube_request(kube, &(KubeRequest){.path = service_path}, error),
                      slices = service ? kube_list(kube, slices_path, error) : NULL;
    const char *port_name = NULL;
    JSON_EACH (offered, json_at(service, "spec.ports"))
        port_name = json_int_or(offered, "port", 0) == port ? json_text_or(offered, "name", "") : port_name;
    JSON_EACH (slice, slices) {
        const json_t *target = json_find(json_at(slice, "ports"), "name", port_name);
        JSON_EACH (endpoint, json_at(slice, "endpoints")) {
            if (json_is_false(json_at(endpoint, "conditions.ready")) ||
                !text_equal(json_text_at(endpoint, "targetRef.kind"), "Pod"))
                continue;
            g_autofree char *pod = kube_path("v1", "Pod", namespace, json_text_at(endpoint, "targetRef.name"));
            return g_strdup_printf("%s/portforward?ports=%" PRId64, pod, json_int_or(target, "port", port));
        }
    }
    if (slices)
        FAIL(error, ERROR_FAILED, "it has no ready pod");
    return NULL;
}

static bool pass_on(void *data, const char *message, size_t length) {
    Connection *connection = data;
    if (length < 2)
        return true;
    bool is_data = message[0] == DATA_CHANNEL;
    size_t greeting = MIN(connection->greeting_left[is_data], length - 1);
    connection->greeting_left[is_data] -= greeting;
    /* Anything on the other channel is an error, after which nothing more comes. */
    return is_data ? fd_write_all(connection->fd, message + 1 + greeting, length - 1 - greeting)
                   : greeting == length - 1;
}

static void *carry(void *data) {
    g_autofree Connection *connection = data;
    g_autoptr(WebSocket) socket =
        kube_open_websocket(connection->tunnel->kube, connection->tunnel->request_path, PROTOCOL, NULL);
    char chunk[1 + CHUNK_BYTES] = {DATA_CHANNEL};
    while (socket && websocket_receive(socket, pass_on, connection)) {
        struct pollfd ends[] = {{connection->fd, POLLIN}, {websocket_fd(socket), POLLIN}};
        if (poll(ends, 2, -1) <= 0 || !ends[0].revents)
            continue;
        ssize_t length = read(connection->fd, chunk + 1, CHUNK_BYTES);
        if (length <= 0 || !websocket_send(socket, chunk, (size_t)length + 1))
            break;
    }
    close(connection->fd);
    return NULL;
}

static void *accept_connections(void *data) {
    Tunnel *tunnel = data;
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (int fd; (fd = (int)TEMP_FAILURE_RETRY(accept4(tunnel->listener, NULL, NULL, SOCK_CLOEXEC))) >= 0;)
        g_ptr_array_add(
            threads, g_thread_new("tunnel", carry,
                                  g_memdup2(&(Connection){tunnel, fd, {PORT_BYTES, PORT_BYTES}}, sizeof(Connection))));
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    return NULL;
}

static bool listen_privately(Tunnel *tunnel, GError **error) {
    if (!(tunnel->folder = g_dir_make_tmp("mlt-XXXXXX", error)))
        return false;
    tunnel->address.sun_family = AF_UNIX;
    g_snprintf(tunnel->address.sun_path, sizeof tunnel->address.sun_path, "%s/store", tunnel->folder);
    tunnel->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(tunnel->listener, (struct sockaddr *)&tunnel->address, sizeof tunnel->address) < 0 ||
        listen(tunnel->listener, SOMAXCONN) < 0)
        return FAIL_ERRNO(error, "cannot listen on %s", tunnel->address.sun_path);
    tunnel->acceptor = g_thread_new("tunnel", accept_connections, tunnel);
    return true;
}

bool tunnel_open(Kube *kube, const char *url, Tunnel **tunnel, GError **error) {
    g_autoptr(GUri) uri = url ? g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE, NULL) : NULL;
    const char *host = uri && g_uri_get_host(uri) ? g_uri_get_host(uri) : "";
    if (!text_matches(host, "^[a-z][-a-z0-9]*(\\.[-a-z0-9]+(\\.svc(\\..*)?)?)?$") || text_equal(host, "localhost"))
        return true;
    g_auto(GStrv) labels = g_strsplit(host, ".", 3);
    g_autoptr(GError) problem = NULL;
    g_autofree char *path =
        find_backend(kube, labels[1] ? labels[1] : kube_namespace(kube), labels[0], g_uri_get_port(uri), &problem);
    /* A short name such as example.com is more likely no Service than one that we may not see. */
    if (!path && !strstr(host, ".svc") &&
        (error_is(problem, ERROR_NOT_FOUND) || strstr(problem->message, "\"services\"")))
        return true;
    /* Once here, so that a refusal comes with its reason rather than as connections that close. */
    g_autoptr(WebSocket) trial = path ? kube_open_websocket(kube, path, PROTOCOL, &problem) : NULL;
    if (!trial)
        return FAIL(error, ERROR_FAILED, "cannot reach the store's Service %s: %s", host, problem->message);
    *tunnel = g_memdup2(&(Tunnel){kube, g_steal_pointer(&path), .listener = -1}, sizeof(Tunnel));
    return listen_privately(*tunnel, error);
}

void tunnel_close(Tunnel *tunnel) {
    if (!tunnel)
        return;
    shutdown(tunnel->listener, SHUT_RDWR);
    g_clear_pointer(&tunnel->acceptor, g_thread_join);
    fd_close(&tunnel->listener);
    if (tunnel->folder)
        folder_remove(tunnel->folder, NULL);
    g_free(tunnel->folder);
    g_free(tunnel->request_path);
    g_free(tunnel);
}

const char *tunnel_socket(const Tunnel *tunnel) {
    return tunnel ? tunnel->address.sun_path : NULL;
}
