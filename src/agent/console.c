#include "agent/console.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

enum { FULL_AT = 256 * 1024, LARGEST_COPY = 64 * 1024 * 1024, MOST_WAITING_COPIES = 256 };

struct Console {
    struct bufferevent *stream;
    Callback on_drained;
    void *data;
    bool broken;
    GString *line; /* kept for its room */
    char *copy_path, *partial_path;
    FILE *copy;
    size_t copied;
};

static void on_written(G_GNUC_UNUSED struct bufferevent *stream, void *data) {
    Console *console = data;
    console->on_drained(console->data);
}

static void on_broken(struct bufferevent *stream, G_GNUC_UNUSED short what, void *data) {
    Console *console = data;
    console->broken = true;
    on_written(stream, console);
}

Console *console_new(Loop *loop, Callback on_drained, void *data) {
    Console *console =
        g_memdup2(&(Console){.on_drained = on_drained, .data = data, .line = g_string_new(NULL)}, sizeof(Console));
    evutil_make_socket_nonblocking(STDOUT_FILENO);
    console->stream = bufferevent_socket_new(loop, STDOUT_FILENO, 0);
    bufferevent_setcb(console->stream, NULL, on_written, on_broken, console);
    bufferevent_set_max_single_write(console->stream, FULL_AT);
    return console;
}

void console_free(Console *console) {
    console_copy_to(console, NULL);
    bufferevent_free(console->stream);
    g_string_free(console->line, true);
    g_free(console);
}

static void open_copy(Console *console) {
    g_autofree char *folder = g_path_get_dirname(console->copy_path);
    g_auto(GStrv) waiting = folder_list(folder, NULL);
    int fd = waiting && g_strv_length(waiting) >= MOST_WAITING_COPIES
                 ? -1
                 : file_open_partial(console->copy_path, &console->partial_path, NULL);
    console->copy = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!console->copy)
        g_clear_pointer(&console->copy_path, g_free);
}

void console_print(Console *console, const char *label, const char *line, size_t length) {
    struct evbuffer *output = bufferevent_get_output(console->stream);
    GString *text = g_string_append(g_string_append(g_string_assign(console->line, "["), label), "] ");
    g_string_append_c(g_string_append_len(text, line, (gssize)length), '\n');
    if (!console->broken)
        evbuffer_add(output, text->str, text->len);
    if (console->copy_path && !console->copy)
        open_copy(console);
    if (console->copy && console->copied < LARGEST_COPY) {
        console->copied += fwrite(text->str, 1, text->len, console->copy);
        if (console->copied >= LARGEST_COPY)
            fputs("[mlt] too much output; some is left out of the stored log\n", console->copy);
    }
}

bool console_is_full(const Console *console) {
    return !console->broken && evbuffer_get_length(bufferevent_get_output(console->stream)) > FULL_AT;
}

bool console_is_drained(const Console *console) {
    return console->broken || !evbuffer_get_length(bufferevent_get_output(console->stream));
}

void console_copy_to(Console *console, const char *path) {
    if (console->copy) {
        fclose(g_steal_pointer(&console->copy));
        rename(console->partial_path, console->copy_path);
    }
    console->copied = 0;
    g_clear_pointer(&console->partial_path, g_free);
    text_take(&console->copy_path, g_strdup(path));
}
