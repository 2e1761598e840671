/* The terminal during a run or a transfer: whole lines above, and on a terminal a few live lines below them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    bool live, colour;
    char *drawn; /* what is on the terminal now */
} Screen;

Screen screen_open(void);

/* Takes the live lines away until the next screen_show, so that something else can be printed. */
void screen_erase(Screen *screen);
/* The text's only control characters are line ends and colours. */
void screen_show(Screen *screen, const char *text);

/* As much of such a text as fits, since lines that wrapped or scrolled away could not be erased. Pure. */
char *screen_fit(const char *text, int columns, int rows);
