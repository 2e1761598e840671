#include "kube/tunnel.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "net/websocket.h"

/* Each message starts with its channel's number, and each channel with the port's two bytes. */
#define PROTOCOL "v4.channel.k8s.io"
enum { DATA_CHANNEL = 0, PORT_BYTES = 2 };

/* The protocol cannot pass on that a client has finished sending, so its reply is awaited for this long a silence. */
#define REPLY_WITHIN_MILLISECONDS 5000

struct Tunnel {
    Kube *kube;
    char *request_path, *folder;
    struct sockaddr_un address;
    int listener;
    GThread *acceptor;
};

typedef struct {
    int fd;
    size_t greeting_left[2];
    GError **error;
} Connection;

char *tunnel_path(const char *pod, int port) {
    return g_strdup_printf("%s/portforward?ports=%d", pod, port);
}

bool tunnel_check(Kube *kube, const char *path, GError **error) {
    g_autoptr(WebSocket) trial = kube_open_websocket(kube, path, PROTOCOL, error);
    return trial != NULL;
}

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
            return tunnel_path(pod, (int)json_int_or(target, "port", port));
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
    message += 1 + greeting;
    length -= 1 + greeting;
    /* Anything on the other channel is an error, after which nothing more comes. */
    return is_data ? fd_write_all(connection->fd, message, length)
                   : !length || FAIL(connection->error, ERROR_FAILED, "%.*s", (int)length, message);
}

bool tunnel_carry(Kube *kube, const char *path, int fd, GError **error) {
    g_auto(Fd) owned = fd;
    g_autoptr(WebSocket) socket = kube_open_websocket(kube, path, PROTOCOL, error);
    Connection connection = {fd, {PORT_BYTES, PORT_BYTES}, error};
    char chunk[WEBSOCKET_CHUNK] = {DATA_CHANNEL};
    struct pollfd ours[WEBSOCKET_OTHERS] = {{fd, POLLIN}, {-1}};
    while (socket &&
           websocket_pump(socket, ours, ours->events ? -1 : REPLY_WITHIN_MILLISECONDS, pass_on, &connection)) {
        if (!ours->revents)
            continue;
        ssize_t length = ours->events ? read(fd, chunk + 1, sizeof chunk - 1) : -1;
        if (length < 0 || (length && !websocket_send(socket, chunk, (size_t)length + 1)))
            break;
        ours->events = length ? POLLIN : 0;
    }
    return !*error;
}

static void carry(void *data, void *context) {
    g_autofree int *fd = data;
    const Tunnel *tunnel = context;
    g_autoptr(GError) error = NULL;
    tunnel_carry(tunnel->kube, tunnel->request_path, *fd, &error);
}

static void *accept_connections(void *data) {
    Tunnel *tunnel = data;
    GThreadPool *carriers = g_thread_pool_new(carry, tunnel, -1, false, NULL);
    for (int fd; (fd = (int)TEMP_FAILURE_RETRY(accept4(tunnel->listener, NULL, NULL, SOCK_CLOEXEC))) >= 0;)
        g_thread_pool_push(carriers, g_memdup2(&fd, sizeof fd), NULL);
    g_thread_pool_free(carriers, false, true);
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
    if (!path || !tunnel_check(kube, path, &problem))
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
