/* The commands that are one request: suspend, resume and delete. */
#include <stdio.h>

#include "cli/cluster.h"
#include "cli/local_runs.h"

static bool set_suspend(Invocation *call, bool suspend, GError **error) {
    g_auto(Cluster) cluster = {0};
    if (!command_parse(call, NULL, error))
        return false;
    const char *name = call->words[1];
    g_autoptr(json_t) job = cluster_open_job(&cluster, call, error);
    if (job && phase_is_final(job_phase(job)))
        return FAIL(error, ERROR_FAILED, "%s has ended; `mlt submit --replace` starts it again", name);
    g_autoptr(json_t) patch = json_pack("{s:{s:b}}", "spec", "suspend", suspend);
    g_autoptr(json_t) patched =
        job ? cluster_job_request(&cluster, name, "", (KubeRequest){"PATCH", .body = patch, MERGE_PATCH}, error) : NULL;
    if (patched)
        printf("%s is %s\n", name, suspend ? "saving and stopping" : "resuming");
    return patched != NULL;
}

bool suspend_command(Invocation *call, GError **error) {
    return set_suspend(call, true, error);
}

bool resume_command(Invocation *call, GError **error) {
    return set_suspend(call, false, error);
}

bool delete_command(Invocation *call, GError **error) {
    gboolean and_wait = false;
    g_auto(Cluster) cluster = {0};
    if (!command_parse(call, OPTIONS(FLAG_OPTION("wait", 0, &and_wait, "Return only when the pods are gone")), error) ||
        !cluster_open_for(&cluster, call, error))
        return false;
    for (GStrv name = call->words + 1; *name; name++) {
        g_autoptr(json_t) run = call->local ? local_runs_find(*name, error) : NULL;
        if (call->local ? !run || !local_run_forget(run, error) : !cluster_delete_job(&cluster, *name, and_wait, error))
            return false;
        if (run)
            printf("%s is off the list; its files stay in %s\n", *name, json_text_at(run, "status.stateFolder"));
        else
            printf("%s deleted\n", *name);
    }
    return true;
}
