/* Runs a command in one of a job's pods. */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "agent/pod_layout.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "operator/names.h"

/* Each message starts with its channel's number. This version can close a channel, which ends the command's input. */
#define PROTOCOL "v5.channel.k8s.io"
enum { INPUT_CHANNEL, OUTPUT_CHANNEL, ERRORS_CHANNEL, RESULT_CHANNEL, RESIZE_CHANNEL, CLOSE_CHANNEL = 255 };
enum { KILLED_BY_SIGNAL = 128, LARGEST_RESULT = 65536 };

#define SHELL_SCRIPT "cd " POD_WORK "/code 2>/dev/null; command -v bash >/dev/null && exec bash; exec sh"

typedef struct {
    WebSocket *socket;
    GString *result;
    int signal; /* that ended the session */
} Session;

static bool on_message(void *data, const char *message, size_t length) {
    Session *session = data;
    if (length < 2)
        return true;
    if (message[0] == RESULT_CHANNEL)
        return g_string_append_len(session->result, message + 1, (gssize)length - 1)->len < LARGEST_RESULT;
    if (fd_write_all(message[0] == ERRORS_CHANNEL ? STDERR_FILENO : STDOUT_FILENO, message + 1, length - 1))
        return true;
    session->signal = SIGPIPE;
    return false;
}

static void send_size(const Session *session) {
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    g_autofree char *message =
        g_strdup_printf("%c{\"Width\":%d,\"Height\":%d}", RESIZE_CHANNEL, size.ws_col, size.ws_row);
    websocket_send(session->socket, message, strlen(message));
}

/* False at the end of the input. */
static bool send_input(const Session *session) {
    char chunk[WEBSOCKET_CHUNK] = {INPUT_CHANNEL};
    ssize_t length = read(STDIN_FILENO, chunk + 1, sizeof chunk - 1);
    if (length > 0)
        return websocket_send(session->socket, chunk, (size_t)length + 1);
    websocket_send(session->socket, (char[]){(char)CLOSE_CHANNEL, INPUT_CHANNEL}, 2);
    return false;
}

/* As events, so that the terminal is set back however the session ends. */
static int catch_signals(void) {
    sigset_t caught;
    sigemptyset(&caught);
    for (const int *number = (int[]){SIGWINCH, SIGINT, SIGTERM, SIGHUP, 0}; *number; number++)
        sigaddset(&caught, *number);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC);
}

static void converse(Session *session, bool with_input, bool with_terminal) {
    g_auto(Fd) signals = with_terminal ? catch_signals() : -1;
    struct termios usual = {0};
    if (with_terminal) {
        tcgetattr(STDIN_FILENO, &usual);
        struct termios raw = usual;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
        send_size(session);
    }
    struct pollfd ours[WEBSOCKET_OTHERS] = {{with_input ? STDIN_FILENO : -1, POLLIN}, {signals, POLLIN}};
    while (!session->signal && websocket_pump(session->socket, ours, -1, on_message, session)) {
        struct signalfd_siginfo caught = {0};
        if (ours[0].revents && !send_input(session))
            ours[0].fd = -1;
        if (ours[1].revents && read(signals, &caught, sizeof caught) > 0 && caught.ssi_signo != SIGWINCH)
            session->signal = (int)caught.ssi_signo;
        else if (ours[1].revents)
            send_size(session);
    }
    if (with_terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &usual);
}

static bool conclude(Invocation *call, const Session *session, GError **error) {
    g_autoptr(json_t) result = json_parse(session->result->str, session->result->len, NULL);
    const char *code = json_text_at(json_find(json_at(result, "details.causes"), "reason", "ExitCode"), "message");
    if (session->signal || code) {
        call->exit_status = session->signal ? KILLED_BY_SIGNAL + session->signal : (int)g_ascii_strtoll(code, NULL, 10);
        return false;
    }
    return text_equal(json_text_at(result, "status"), "Success") ||
           FAIL(error, ERROR_FAILED, "%s", json_text_or(result, "message", "the connection to the pod was lost"));
}

static char *exec_path(const char *pod, const char *const *command, bool with_input, bool with_terminal) {
    char *path = g_strconcat(pod, "/exec?container=" TRAINER "&stdout=true", with_input ? "&stdin=true" : "",
                             with_terminal ? "&tty=true" : "&stderr=true", NULL);
    for (; *command; command++)
        path = kube_with(path, "command", *command);
    return path;
}

bool exec_command(Invocation *call, GError **error) {
    gboolean with_input = false, with_terminal = false;
    int node = ANY_NODE;
    const GOptionEntry *options =
        OPTIONS(NODE_OPTION(&node), FLAG_OPTION("stdin", 'i', &with_input, "Pass standard input on"),
                FLAG_OPTION("tty", 't', &with_terminal, "The same, and give the command a terminal"));
    if (!command_parse(call, options, error))
        return false;
    const char *const *command =
        call->words[2] ? (const char *const *)call->words + 2 : WORDS("sh", "-c", SHELL_SCRIPT);
    if (with_terminal && !isatty(STDIN_FILENO))
        log_line("standard input is no terminal, so the command gets none");
    with_input |= with_terminal || !call->words[2];
    with_terminal = (with_terminal || !call->words[2]) && isatty(STDIN_FILENO);

    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) job = cluster_open_job(&cluster, call, error);
    g_autofree char *pod = job ? cluster_running_pod(&cluster, job, node, error) : NULL;
    g_autofree char *path = pod ? exec_path(pod, command, with_input, with_terminal) : NULL;
    g_autoptr(WebSocket) socket = path ? kube_open_websocket(cluster.kube, path, PROTOCOL, error) : NULL;
    if (!socket)
        return false;
    g_autoptr(GString) result = g_string_new(NULL);
    Session session = {socket, result};
    converse(&session, with_input, with_terminal);
    return conclude(call, &session, error);
}
