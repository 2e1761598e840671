/* Which seats' agents train, and with which ranks. That changes only between attempts. */
#include "gang/state.h"

/* How long an elastic job that could start waits for agents that are on their way. */
#define GATHER_FOR SECONDS(10)

Node *node_at_seat(const Gang *gang, int seat) {
    return &gang->nodes[gang->positions[seat]];
}

bool node_is_spare(const Gang *gang, const Node *node) {
    return node_index(gang, node) >= gang->record.size;
}

static int recorded_seat(const Record *record, int position) {
    return record->seats ? (int)json_integer_value(json_array_get(record->seats, (size_t)position)) : position;
}

/* `seats` is how many the nodes have now. */
static void rearrange(Gang *gang, int seats) {
    const Record *record = &gang->record;
    Node *nodes = g_new(Node, record->capacity);
    int *positions = g_new(int, record->capacity), trainers = 0, spares = record->size;
    for (int seat = 0; seat < record->capacity; seat++) {
        bool trains =
            spares == record->capacity || (trainers < record->size && recorded_seat(record, trainers) == seat);
        positions[seat] = trains ? trainers++ : spares++;
        nodes[positions[seat]] = seat < seats ? *node_at_seat(gang, seat) : (Node){seat, .silent_since = gang->now};
    }
    g_free(gang->nodes);
    g_free(gang->positions);
    gang->nodes = nodes;
    gang->positions = positions;
}

void roster_arrange(Gang *gang) {
    Record *record = &gang->record;
    int seats = gang->nodes ? record->capacity : 0;
    record->size = record->size > 0 ? record->size : gang->policy.nodes;
    record->capacity = MAX(record->capacity, MAX(record->size, gang->policy.nodes));
    if (record->capacity > seats)
        rearrange(gang, seats);
}

void roster_trim(Gang *gang) {
    /* They are the last spares. */
    while (gang->record.capacity > gang->policy.nodes)
        gang_on_removed(gang, --gang->record.capacity);
}

/* A member that stages another share of the data keeps its place meanwhile. */
static bool is_ready(const Gang *gang, const Node *node) {
    return node->seat < gang->policy.nodes && node->connected && !node->report.leaving &&
           (node_is_spare(gang, node) ? node->report.stage == STAGE_IDLE : node->prepared);
}

static int least_nodes(const Gang *gang) {
    return gang->policy.least_nodes ? gang->policy.least_nodes : gang->policy.nodes;
}

int roster_count_ready_spares(const Gang *gang) {
    int count = 0;
    for (int index = gang->record.size; index < gang->record.capacity; index++)
        count += is_ready(gang, &gang->nodes[index]);
    return count;
}

bool roster_is_outdated(const Gang *gang) {
    EACH_NODE (node, gang)
        if (node->report.stage == STAGE_FINISHED)
            return false;
    int spares = roster_count_ready_spares(gang);
    return gang->nodes[gang->record.size - 1].seat >= gang->policy.nodes ||
           (spares && gang->record.size + spares >= least_nodes(gang) && gang->committed_at == gang->now);
}

static bool has_enough(Gang *gang) {
    int ready = 0;
    bool more_may_join = false;
    EACH_SEAT (node, gang) {
        ready += is_ready(gang, node);
        more_may_join |= !is_ready(gang, node) && node->seat < gang->policy.nodes && !node->absent;
    }
    if (ready < least_nodes(gang) || !gang->enough_since)
        gang->enough_since = ready < least_nodes(gang) ? 0 : gang->now;
    return gang->enough_since && (!more_may_join || is_due(gang, gang->enough_since + GATHER_FOR));
}

/* Not while the last attempt's nodes still have something to save, or one that is let go has something to send. */
static bool may_regroup(const Gang *gang, const bool *chosen) {
    EACH_NODE (node, gang)
        if (node->connected && (node->report.stage == STAGE_RUNNING || (!chosen[node->seat] && !gang->settled)))
            return false;
    return !gang->saving;
}

static void regroup(Gang *gang, const bool *chosen) {
    Record *record = &gang->record;
    json_t *seats = json_array();
    for (int seat = 0; seat < record->capacity; seat++)
        if (chosen[seat])
            json_array_append_new(seats, json_integer(seat));
    json_take(&record->seats, seats);
    record->size = (int)json_array_size(seats);
    if (recorded_seat(record, record->size - 1) == record->size - 1)
        json_take(&record->seats, NULL);
    json_take(&record->members, NULL);
    g_clear_pointer(&gang->uploading, g_free);
    rearrange(gang, record->capacity);
    record_changed(gang);
}

bool roster_choose(Gang *gang) {
    bool elastic = least_nodes(gang) < gang->policy.nodes, same = true;
    if (elastic && !has_enough(gang))
        return false;
    g_autofree bool *chosen = g_new(bool, gang->record.capacity);
    EACH_SEAT (node, gang) {
        chosen[node->seat] = elastic ? is_ready(gang, node) : node->seat < gang->policy.nodes;
        same &= chosen[node->seat] != node_is_spare(gang, node);
    }
    if (!same && may_regroup(gang, chosen))
        regroup(gang, chosen);
    return same;
}
