/* The terminal during a run or a transfer: whole lines above, and on a terminal a live status line below them. */
#pragma once

#include "base/json.h"

typedef struct {
    bool live, drawn;
    char *line;
} Screen;

Screen screen_open(void);
void screen_close(Screen *screen);

/* Takes the status line away until the next screen_draw, so that something else can be printed. */
void screen_erase(Screen *screen);
void screen_draw(Screen *screen);
void screen_show(Screen *screen, const json_t *status);
/* With a bar before the text if `total` is known. */
void screen_show_bar(Screen *screen, double done, double total, const char *text);
