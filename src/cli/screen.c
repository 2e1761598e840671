#include "cli/screen.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/show.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

Screen screen_open(void) {
    return (Screen){.live = isatty(STDERR_FILENO) && !text_equal(g_getenv("TERM"), "dumb")};
}

void screen_close(Screen *screen) {
    screen_erase(screen);
    g_clear_pointer(&screen->line, g_free);
}

void screen_erase(Screen *screen) {
    if (screen->drawn)
        fputs("\r\033[K", stderr);
    screen->drawn = false;
}

void screen_draw(Screen *screen) {
    fflush(stdout);
    if (!screen->live || !screen->line)
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    /* A line that wrapped could not be erased. */
    long room = (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1;
    g_autofree char *fitting = g_utf8_substring(screen->line, 0, MIN(room, g_utf8_strlen(screen->line, -1)));
    fprintf(stderr, "\r%s\033[K", fitting);
    screen->drawn = true;
}

void screen_show_bar(Screen *screen, double done, double total, const char *text) {
    GString *line = g_string_new(NULL);
    if (total > 0) {
        double share = MIN(done / total, 1);
        for (int cell = 0; cell < BAR_WIDTH; cell++)
            g_string_append(line, cell < share * BAR_WIDTH ? "█" : "░");
        g_string_append_printf(line, " %3.0f%%  ", share * 100);
    }
    text_take(&screen->line, g_string_free(g_string_append(line, text), false));
    screen_draw(screen);
}

void screen_show(Screen *screen, const json_t *status) {
    g_autofree char *progress = text_equal(json_text_at(status, "phase"), "Running") ? show_progress(status) : NULL;
    double step = (double)json_int_or(status, "progress.step", 0),
           total = (double)json_int_or(status, "progress.total", 0);
    screen_show_bar(screen, step, progress ? total : 0, progress ? progress : json_text_or(status, "message", ""));
}
