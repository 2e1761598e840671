#include "base/text.h"
#include "cli/follow.h"

bool wait_command(Invocation *call, GError **error) {
    g_autofree char *phase = NULL, *timeout = NULL;
    FollowPlan plan = {0};
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("for", 0, &phase, "PHASE", "Wait for this phase (default Succeeded)"),
                TEXT_OPTION("timeout", 0, &timeout, "DURATION", "Give up after this long, such as 30m"));
    if (!command_parse(call, options, error) || !command_parse_duration("--timeout", timeout, &plan.timeout, error))
        return false;
    int until = phase ? text_index(phase, PHASE_NAMES) : PHASE_SUCCEEDED;
    if (until < 0) {
        g_autofree char *hint = text_suggest(phase, PHASE_NAMES);
        return FAIL(error, ERROR_INPUT, "unknown phase \"%s\"; %s", phase, hint);
    }
    plan.until = (Phase)until;
    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) job = cluster_open_job(&cluster, call, error);
    g_autoptr(json_t) last = job ? follow_job(&cluster, job, &plan, error) : NULL;
    return last && follow_conclude(last, plan.until);
}
