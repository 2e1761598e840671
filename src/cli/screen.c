#include "cli/screen.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24 };

Screen screen_open(void) {
    bool live = isatty(STDERR_FILENO) && !text_equal(g_getenv("TERM"), "dumb");
    return (Screen){live, .colour = live && !(g_getenv("NO_COLOR") && *g_getenv("NO_COLOR"))};
}

char *screen_fit(const char *text, int columns, int rows) {
    GString *fitting = g_string_new(NULL);
    int column = 0;
    for (const char *at = text, *next; *at && (*at != '\n' || --rows > 0); at = next) {
        next = *at == '\033' ? strchr(at, 'm') + 1 : g_utf8_next_char(at);
        if (*at != '\033')
            column = *at == '\n' ? 0 : column + character_width(g_utf8_get_char(at));
        if (*at == '\033' || column <= columns)
            g_string_append_len(fitting, at, next - at);
    }
    return g_string_free(fitting, false);
}

/* In one write, so that nothing flickers. */
static void replace(Screen *screen, char *text) {
    g_autoptr(GString) codes = g_string_new(screen->drawn ? "\r\033[K" : "");
    for (const char *at = screen->drawn; at && (at = strchr(at, '\n')); at++)
        g_string_append(codes, "\033[A\033[K");
    g_string_append(codes, text ? text : "");
    fputs(codes->str, stderr);
    text_take(&screen->drawn, text);
}

void screen_erase(Screen *screen) {
    if (screen->drawn)
        replace(screen, NULL);
}

void screen_show(Screen *screen, const char *text) {
    fflush(stdout);
    if (!screen->live)
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    g_autofree char *fitting =
        screen_fit(text, (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1, (size.ws_row ? size.ws_row : USUAL_ROWS) - 1);
    if (!text_equal(fitting, screen->drawn))
        replace(screen, g_steal_pointer(&fitting));
}
