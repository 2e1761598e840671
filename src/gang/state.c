#include "gang/state.h"

#include "base/text.h"
#include "net/socket.h"

int node_index(const Gang *gang, const Node *node) {
    return (int)(node - gang->nodes);
}

bool node_is_member(const Gang *gang, const Node *node) {
    return node->json &&
           text_equal(node->report.agent,
                      json_string_value(json_array_get(gang->record.members, (size_t)node_index(gang, node))));
}

bool node_is_current(const Gang *gang, const Node *node) {
    return node->connected && node->report.attempt == gang->record.attempt;
}

char *node_address(const Node *node, int port) {
    g_autofree char *host = text_printable(node->report.host, 64), *number = g_strdup_printf("%d", port);
    return socket_address(host, number);
}

char *node_url(const Node *node) {
    g_autofree char *address = node_address(node, node->report.peer_port);
    return g_strconcat("http://", address, NULL);
}

json_t *peer_urls(const Gang *gang) {
    json_t *urls = json_array();
    /* A spare may have been a node when the checkpoint was made. */
    EACH_SEAT (node, gang) {
        bool serves = node_is_spare(gang, node) ? node->connected && !node->report.leaving : node->json != NULL;
        g_autofree char *url = serves ? node_url(node) : NULL;
        json_array_append_new(urls, url ? json_text(url) : json_null());
    }
    return urls;
}

json_t *newest_checkpoint(const Gang *gang) {
    return json_array_get(gang->record.checkpoints, 0);
}

bool attempt_is_live(const Gang *gang) {
    return gang->record.action == ACTION_RUN;
}

void record_changed(Gang *gang) {
    gang->revision++;
}

void gang_notice(Gang *gang, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_take(&gang->record.notice, text_printable(text, 600));
    record_changed(gang);
}

bool is_due(Gang *gang, Millis time) {
    if (time > gang->now)
        gang->wake_at = MIN(gang->wake_at, time);
    return time <= gang->now;
}

const Result *assign(Node *node, TaskKind kind, const char *key, json_t *task) {
    static const Result NOT_STARTED = {.outcome = OUTCOME_PENDING};
    if (!json_object_get(task, "key"))
        json_object_set_new(task, "key", json_string(key));
    json_take(&node->tasks[kind], task);
    const Result *result = &node->report.results[kind];
    return node->json && text_equal(result->key, key) ? result : &NOT_STARTED;
}
