#include "cluster/tofu.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/lines.h"
#include "base/log.h"
#include "base/processes.h"
#include "base/text.h"

/* An interrupt drops the requests that are under way, and with them the record of what they make. */
#define QUIET_BEFORE_STOPPING SECONDS(3)
#define LONGEST_WAIT_FOR_QUIET SECONDS(30)

enum { LONGEST_LINE = 1024 * 1024, LONGEST_MESSAGE = 2000, POLL_NANOSECONDS = 100000000 };

static GStrv command_of(const char *const *arguments) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, "tofu");
    g_strv_builder_addv(command, (const char **)arguments);
    return g_strv_builder_end(command);
}

/* What a user has set for their own configurations would move the state, or change the commands. */
static GStrv tofu_environment(void) {
    GStrv environment = g_environ_setenv(g_get_environ(), "TF_IN_AUTOMATION", "1", true);
    g_auto(GStrv) names = g_listenv();
    for (GStrv name = names; *name; name++)
        if (text_matches(*name, "^TF_(WORKSPACE$|DATA_DIR$|CLI_ARGS|VAR_)"))
            environment = g_environ_unsetenv(environment, *name);
    return environment;
}

GString *tofu_output(const char *folder, const char *const *arguments, GError **error) {
    g_auto(GStrv) command = command_of(arguments), environment = tofu_environment();
    GString *output =
        process_output(&(ProcessPlan){(const char *const *)command, folder, (const char *const *)environment}, NULL);
    if (!output)
        FAIL(error, ERROR_FAILED, "`tofu %s` failed in %s", arguments[0], folder);
    return output;
}

typedef struct {
    LineReader lines;
    int64_t offset;
    json_t *errors;
    Millis last_step;
} Progress;

static void on_line(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    Progress *progress = data;
    g_autoptr(json_t) message = json_parse(line, length, NULL);
    const char *type = json_text_at(message, "type");
    g_autofree char *text = text_printable(json_text_or(message, "@message", line), LONGEST_MESSAGE);
    bool each_minute = text_equal(type, "apply_progress") && json_int_or(message, "hook.elapsed_seconds", 0) % 60 < 10;
    bool is_shown = !text_matches(json_text_or(message, "hook.resource.addr", ""), "^(data|terraform_data)\\."),
         is_step = text_equal(type, "apply_start") || text_equal(type, "apply_complete");
    if (is_step && is_shown)
        progress->last_step = clock_now();
    if (text_equal(json_text_at(message, "diagnostic.severity"), "error"))
        json_array_append(progress->errors, json_at(message, "diagnostic"));
    else if (((is_step || each_minute) && is_shown) || (!type && *text))
        printf("  %s\n", text);
    fflush(stdout);
}

static bool take_output(void *data, const char *bytes, size_t length) {
    Progress *progress = data;
    progress->offset += (int64_t)length;
    lines_feed(&progress->lines, bytes, length);
    return true;
}

/* In a session of its own it gets one interrupt, from us or at our end. A second would make it quit without saving. */
static void set_up_child(void *unblocked) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGINT);
    sigprocmask(SIG_SETMASK, unblocked, NULL);
}

/* Returns whether it was interrupted. */
static bool follow(GPid pid, int output, const sigset_t *signals, Progress *progress, int *status) {
    Millis asked = 0;
    for (bool ended = false, told = false; !ended;) {
        int signal = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = POLL_NANOSECONDS});
        if (signal > 0 && signal != SIGCHLD) {
            asked = asked ? asked : clock_now();
            log_line("stopping once the requests under way are answered and the state is saved");
        }
        ended = waitpid(pid, status, WNOHANG) != 0;
        fd_read_range(output, progress->offset, -1, take_output, progress);
        Millis stop_at = MIN(progress->last_step + QUIET_BEFORE_STOPPING, asked + LONGEST_WAIT_FOR_QUIET);
        if (asked && !told && !ended && clock_now() >= stop_at)
            told = kill(pid, SIGINT) == 0;
    }
    lines_finish(&progress->lines);
    return asked != 0;
}

static bool fail_with(const json_t *errors, const char *command, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    JSON_EACH (diagnostic, (json_t *)errors) {
        const char *address = json_text_at(diagnostic, "address"), *detail = json_text_or(diagnostic, "detail", "");
        g_string_append_printf(text, "%s%s%s%s%s\n", address ? address : "", address ? ": " : "",
                               json_text_or(diagnostic, "summary", ""), *detail ? ": " : "", detail);
    }
    while (g_string_replace(text, "\n\n", "\n", 0))
        continue;
    return FAIL(error, ERROR_FAILED, "%s`tofu %s` failed", text->str, command);
}

bool tofu_run(const char *folder, const char *const *arguments, json_t *errors, GError **error) {
    g_auto(GStrv) command = command_of(arguments), environment = tofu_environment();
    /* Not a pipe: writing to one whose reader has died would kill OpenTofu before it has saved its state. */
    g_auto(Fd) output = memfd_create("tofu", MFD_CLOEXEC);
    if (output < 0)
        return FAIL_ERRNO(error, "cannot make a file for OpenTofu's output");
    sigset_t signals, before;
    sigemptyset(&signals);
    for (const int *signal = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGCHLD, 0}; *signal; signal++)
        sigaddset(&signals, *signal);
    sigprocmask(SIG_BLOCK, &signals, &before);

    Progress progress = {.lines = {on_line, &progress, LONGEST_LINE}, .errors = errors};
    GPid pid = 0;
    int status = 0;
    bool started = g_spawn_async_with_fds(folder, command, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                          set_up_child, &before, &pid, -1, output, output, error);
    bool interrupted = started && follow(pid, output, &signals, &progress, &status);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (interrupted)
        return FAIL(error, ERROR_TRANSIENT, "interrupted");
    return started && (g_spawn_check_wait_status(status, NULL) || fail_with(errors, arguments[0], error));
}
