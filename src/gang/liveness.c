/* When a silent agent counts as dead: only with a second witness, so that a host which is itself cut off, or has only
 * just started, takes no one for lost. */
#include <inttypes.h>

#include "base/text.h"
#include "gang/state.h"

#define RECONNECT_GRACE SECONDS(3)
#define PROBE_EVERY SECONDS(5)

static bool is_unreachable(Gang *gang, const Node *silent, Node *witness) {
    Millis round = (gang->now - silent->silent_since - RECONNECT_GRACE) / PROBE_EVERY;
    is_due(gang, silent->silent_since + RECONNECT_GRACE + (round + 1) * PROBE_EVERY);
    g_autofree char *url = node_url(silent), *key = g_strdup_printf("%s %" PRId64 " %" PRId64, silent->report.agent,
                                                                    silent->silent_since, round);
    return assign(witness, TASK_PROBE, key, json_pack("{s:o}", "url", json_text(url)))->outcome == OUTCOME_FAILED;
}

void watch_liveness(Gang *gang) {
    Node *witness = gang->nodes, *end = gang->nodes + gang->record.size;
    EACH_NODE (node, gang) {
        if (node->connected || node->lost || !is_due(gang, node->silent_since + RECONNECT_GRACE))
            continue;
        while (witness < end && !witness->connected)
            witness++;
        /* Each witness probes one agent at a time. An agent that said it was leaving is expected to go. */
        bool can_probe = node->json && !node->report.leaving && witness < end;
        node->lost = node->machine_down || (can_probe && is_unreachable(gang, node, witness++));
        node->removed |= node->lost;
    }
}
