/* Takes another place in a gang that has grown or shrunk. The gang does that only between attempts. */
#include "agent/state.h"
#include "base/digest.h"
#include "base/text.h"

void regroup(Agent *agent, int node) {
    crew_stop(agent, ACTION_KILL);
    /* Their threads read the old place. */
    tasks_clear(agent);
    g_clear_pointer(&agent->logbook.sync, background_free);
    bool stage_again =
        agent->preparation.staging || json_find(json_at(agent->spec->json, "inputs"), "mode", "shard") != NULL;
    g_clear_pointer(&agent->preparation.staging, background_free);

    agent->node = agent->site.cache.node = node;
    agent->site.cache.nodes = agent->spec->nodes;
    /* What it knew of the last attempt's saves is gone, so it must not pass for one of that attempt's members. */
    text_take(&agent->id, random_hex(6));
    json_take(&agent->order, NULL);
    saves_clear(agent);
    saves_init(agent);
    if (stage_again)
        prepare_stage(agent);
}
