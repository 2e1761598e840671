#include "gang/failure.h"

#include "base/text.h"

enum { TAIL_LINES = 30, LONGEST_LINE = 300, LONGEST_MESSAGE = 1000 };

static const char *const FAULT_NAMES[] = {"job", "cluster", "fatal", NULL};

Failure *failure_new(const char *reason, Fault fault, int node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Failure failure = {.reason = text_printable(reason, 60),
                       .message = text_printable(message, LONGEST_MESSAGE),
                       .fault = fault,
                       .rank = NO_RANK,
                       .node = node,
                       .exit_code = NO_EXIT_CODE};
    return g_rc_box_dup(sizeof failure, &failure);
}

static void failure_clear(void *data) {
    Failure *failure = data;
    g_free(failure->reason);
    g_free(failure->message);
    g_free(failure->output);
}

Failure *failure_ref(const Failure *failure) {
    return failure ? g_rc_box_acquire((Failure *)failure) : NULL;
}

void failure_unref(Failure *failure) {
    if (failure)
        g_rc_box_release_full(failure, failure_clear);
}

void failure_take(Failure **slot, Failure *failure) {
    failure_unref(*slot);
    *slot = failure;
}

static json_t *if_known(int number) {
    return number >= 0 ? json_integer(number) : NULL;
}

json_t *failure_to_json(const Failure *failure) {
    if (!failure)
        return NULL;
    return json_pack("{s:s, s:s, s:s, s:o*, s:o*, s:o*, s:o*, s:s*}", "reason", failure->reason, "message",
                     failure->message, "fault", FAULT_NAMES[failure->fault], "secondary",
                     failure->secondary ? json_true() : NULL, "rank", if_known(failure->rank), "node",
                     if_known(failure->node), "exitCode", if_known(failure->exit_code), "output", failure->output);
}

Failure *failure_from_json(const json_t *json) {
    if (!json_is_object(json))
        return NULL;
    int fault = text_index(json_text_at(json, "fault"), FAULT_NAMES);
    const char *reason = json_text_or(json, "reason", "");
    Failure *failure =
        failure_new(text_matches(reason, "^[A-Za-z]+$") ? reason : "Unknown", fault < 0 ? FAULT_JOB : (Fault)fault,
                    (int)json_int_or(json, "node", NO_NODE), "%s", json_text_or(json, "message", ""));
    failure->secondary = json_true_at(json, "secondary");
    failure->rank = (int)json_int_or(json, "rank", NO_RANK);
    failure->exit_code = (int)json_int_or(json, "exitCode", NO_EXIT_CODE);
    failure->output = failure_tail(json_text_at(json, "output"));
    return failure;
}

char *failure_tail(const char *output) {
    if (!output || !*output)
        return NULL;
    g_autofree char *trimmed = g_strchomp(g_strdup(output));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", 0);
    guint count = g_strv_length(lines), first = count > TAIL_LINES ? count - TAIL_LINES : 0;
    for (guint i = first; i < count; i++)
        text_take(&lines[i], text_printable(lines[i], LONGEST_LINE));
    return g_strjoinv("\n", lines + first);
}
