/* A job in the foreground: its output, and on a terminal the live view below that. */
#pragma once

#include "base/json.h"
#include "net/loop.h"

typedef struct Live Live;

Live *live_new(Loop *loop);
/* Takes the view away. */
void live_free(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)

/* If not, the caller should say in lines what the view would show. */
bool live_has_view(const Live *live);
void live_update(Live *live, const json_t *status);
/* Makes room for lines that are printed before the loop's next turn. */
void live_make_room(Live *live);
