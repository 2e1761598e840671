/* The way from a welcome to being ready: staging, then the setup command. */
#include <malloc.h>

#include "agent/diagnose.h"
#include "agent/memory.h"
#include "agent/state.h"
#include "base/processes.h"

static void become_ready(Agent *agent) {
    /* What setup left running, such as a server, is meant to outlive the attempts. */
    g_autoptr(GArray) left = process_descendants(NULL);
    for (guint i = 0; i < left->len; i++)
        g_hash_table_add(agent->crew.spared, GINT_TO_POINTER(g_array_index(left, ProcessInfo, i).pid));
    launch_read_script(agent);
    malloc_trim(0);
    agent->preparation.set_up = true;
    if (agent->preparation.staged && !agent->preparation.staging)
        agent->stage = STAGE_IDLE;
}

static void run_setup(void *data) {
    Agent *agent = data;
    agent->preparation.setup_begun = true;
    if (agent->site.local || !json_array_size(json_at(agent->spec->json, "setup")))
        become_ready(agent);
    else if (!agent->exiting && (agent->preparation.setup = launch_process(agent, NO_RANK, false)))
        worker_pause_output(agent->preparation.setup, false);
    else if (agent->failure)
        agent->failure->fault = FAULT_FATAL;
    agent_proceed(agent);
}

static void on_staging_update(void *data) {
    Agent *agent = data;
    Preparation *preparation = &agent->preparation;
    if (!background_is_done(preparation->staging)) {
        link_report(agent);
        return;
    }
    const GError *error = background_error(preparation->staging);
    json_take(&preparation->staged, json_incref(background_value(preparation->staging)));
    if (error)
        agent->failure = failure_new("StagingFailed", FAULT_FATAL, agent->node, "%s", error->message);
    g_clear_pointer(&preparation->staging, background_free);
    if (preparation->staged && preparation->set_up)
        agent->stage = STAGE_IDLE;
    if (preparation->staged && !preparation->setup_begun)
        run_setup(agent);
    else
        agent_proceed(agent);
}

void prepare_start(Agent *agent) {
    agent->preparation.setup_retry = timer_new(agent->loop, run_setup, agent);
    prepare_stage(agent);
}

void prepare_stage(Agent *agent) {
    Preparation *preparation = &agent->preparation;
    agent->stage = STAGE_PREPARING;
    /* On a laptop someone is waiting, and an unreachable store is more often a typo than an outage. */
    BackgroundPlan plan = {stage_job, &agent->site, .patient = !agent->site.local, on_staging_update, agent};
    preparation->staging_since = clock_now();
    preparation->staging =
        background_start(agent->loop, &plan, with_welcome(agent, json_pack("{s:O*}", "staged", preparation->staged)));
}

void prepare_on_exit(Agent *agent, int wait_status) {
    Preparation *preparation = &agent->preparation;
    worker_drain(preparation->setup, true);
    if (wait_status == 0) {
        /* Its pipes stay open, for whatever it left running. */
        preparation->setup->exited = true;
        become_ready(agent);
        return;
    }
    Memory memory = memory_read();
    g_autoptr(Failure) failure =
        diagnose_exit(&(Ending){agent->node, NO_RANK, wait_status, memory.oom_kills > agent->crew.oom_kills,
                                memory.limit, preparation->setup->tail->str});
    g_clear_pointer(&preparation->setup, worker_free);
    if (failure->fault == FAULT_JOB && preparation->setup_failures < agent->spec->recovery.max_restarts) {
        agent_say(agent, "%s; trying again", failure->message);
        timer_reset(preparation->setup_retry, backoff_delay(preparation->setup_failures++, SECONDS(1), MINUTES(1)));
        return;
    }
    failure->fault = FAULT_FATAL;
    agent->failure = g_steal_pointer(&failure);
}

char *prepare_activity(const Agent *agent) {
    const Preparation *preparation = &agent->preparation;
    if (agent->stage != STAGE_PREPARING)
        return NULL;
    if (!preparation->staging)
        return g_strdup("running setup");
    const GError *trouble = background_error(preparation->staging);
    g_autofree char *progress =
        meter_describe(background_meter(preparation->staging), clock_now() - preparation->staging_since);
    if (progress)
        return g_strconcat("staging its data: ", progress, NULL);
    return trouble ? g_strconcat("staging its data, and still trying: ", trouble->message, NULL)
                   : g_strdup("staging its data");
}

void prepare_clear(Agent *agent) {
    background_free(agent->preparation.staging);
    worker_free(agent->preparation.setup);
    trigger_free(agent->preparation.setup_retry);
    json_decref(agent->preparation.staged);
}
