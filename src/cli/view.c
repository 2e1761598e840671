#include "cli/view.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/show.h"
#include "gang/record.h"

enum { BAR_WIDTH = 20, LONGEST_ROW = 1000, MOST_CAUSES = 3 };

/* The parameters of "select graphic rendition". */
#define FAINT "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"
#define CYAN "36"

typedef struct {
    GString *text;
    bool colour;
} View;

/* All text goes in through here, so that the view's only control sequences are its own. */
static void put(const View *view, const char *style, const char *text) {
    g_autofree char *printable = text_printable(text, LONGEST_ROW);
    if (view->colour && style)
        g_string_append_printf(view->text, "\033[%sm%s\033[m", style, printable);
    else
        g_string_append(view->text, printable);
}

/* Takes over the value, and adds nothing for NULL. */
static void add_row(const View *view, const char *label, const char *style, char *value) {
    g_autofree char *owned = value, *padded = g_strdup_printf("%-10s  ", label);
    if (!value)
        return;
    g_string_append_c(view->text, '\n');
    put(view, FAINT, padded);
    put(view, style, value);
}

char *view_bar(double done, double total, const char *text) {
    GString *line = g_string_new(NULL);
    if (total > 0) {
        double share = CLAMP(done / total, 0, 1);
        for (int cell = 1; cell <= BAR_WIDTH; cell++)
            g_string_append(line, cell <= share * BAR_WIDTH ? "█" : "░");
        g_string_append_printf(line, " %3d%%  ", (int)(share * 100 + 1e-9));
    }
    return g_string_free(g_string_append(line, text), false);
}

static void add_heading(const View *view, const json_t *status) {
    const char *name = json_text_or(status, "phase", PHASE_NAMES[PHASE_QUEUED]);
    const char *message = json_text_or(status, "message", NOT_SEEN_YET);
    int phase = text_index(name, PHASE_NAMES);
    g_autofree char *title = g_strconcat("● ", name, NULL), *left = show_time_left(status);
    put(view, phase == PHASE_FAILED ? RED : phase == PHASE_RUNNING || phase == PHASE_SUCCEEDED ? GREEN : YELLOW, title);
    if (left)
        g_string_append_printf(view->text, ", %s left", left);
    /* Most messages start with the phase. */
    bool repeats = g_str_has_prefix(message, name);
    put(view, NULL, repeats ? "" : "  ");
    put(view, NULL, message + (repeats ? strlen(name) : 0));
}

static void add_progress(const View *view, const json_t *status, const Trend *trend) {
    g_autofree char *progress = show_progress(status), *sparkline = trend_sparkline(trend);
    if (!progress)
        return;
    g_autofree char *bar = view_bar((double)json_int_or(status, "progress.step", 0),
                                    (double)json_int_or(status, "progress.total", 0), progress);
    g_string_append_c(view->text, '\n');
    put(view, NULL, bar);
    add_row(view, trend->name, CYAN,
            sparkline ? g_strdup_printf("%s  %.3g → %.3g", sparkline, trend->first, trend->last) : NULL);
}

static void add_restarts(const View *view, const json_t *status, Millis now) {
    int64_t restarts = json_int_or(status, "restarts", 0);
    add_row(view, "restarts", YELLOW, restarts ? g_strdup_printf("%" PRId64, restarts) : NULL);
    const json_t *history = json_at(status, "history");
    for (size_t i = json_array_size(history), shown = 0; i > 0 && shown < MOST_CAUSES; i--) {
        const json_t *attempt = json_array_get(history, i - 1);
        const char *cause = json_text_at(attempt, "cause");
        g_autofree char *age = duration_format(now - json_int_or(attempt, "endedAt", now));
        add_row(view, "", NULL, cause ? g_strdup_printf("%s ago, %s", age, cause) : NULL);
        shown += cause != NULL;
    }
}

char *view_of(const json_t *status, const Trend *trend, Millis now, bool colour) {
    View view = {g_string_new("\n"), colour};
    add_heading(&view, status);
    add_progress(&view, status, trend);
    add_row(&view, "speed", NULL, show_speed(status));
    add_row(&view, "GPUs", NULL, show_gpus(status));
    add_row(&view, "checkpoint", NULL, show_checkpoint(status, now));
    add_restarts(&view, status, now);
    return g_string_free(view.text, false);
}
