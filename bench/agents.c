/* bench-agents ADDRESS CERTIFICATES ROUNDS <TOKENS: one job's agents, with real TLS connections and no workers.
 * In each round one reports a failure, and the time until all have the order to run again is printed. */
#include <signal.h>
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "gang/protocol.h"
#include "net/channel.h"

enum { MOST_CONNECTING = 32, PAUSE = 1500 };

typedef struct {
    char id[16];
    const char *token;
    Channel *channel;
    int attempt;
    bool running, failed;
    int64_t sequence;
    json_t *order;
} Simulated;

static struct {
    Loop *loop;
    SSL_CTX *tls;
    const char *address;
    Simulated *agents;
    int count, connected, running, rounds;
    Trigger *strike;
    Millis struck_at;
    bool done;
} world;

static void report(Simulated *agent) {
    Order order;
    order_from_json(&order, agent->order);
    g_autoptr(json_t) failure = agent->failed ? json_pack("{s:s, s:s, s:s}", "reason", "Simulated", "message",
                                                          "it was told to", "fault", "cluster")
                                              : NULL;
    Report state = {agent->id,      ++agent->sequence,  .stage = agent->running ? STAGE_RUNNING : STAGE_IDLE,
                    agent->attempt, "10.0.0.1",         40000,
                    40001,          .failure = failure, .first_step = -1};
    for (int kind = 0; kind < TASK_COUNT; kind++)
        state.results[kind] = (Result){json_text_at(order.tasks[kind], "key"), OUTCOME_DONE};
    g_autoptr(json_t) message = json_pack("{s:o}", "report", report_to_json(&state));
    channel_send(agent->channel, message);
}

static void on_all_running(void) {
    if (world.struck_at)
        printf("%.3f\n", (double)(clock_now() - world.struck_at) / 1000);
    world.done = !world.rounds--;
    timer_reset(world.strike, PAUSE);
}

static void connect_next(void);

static void on_message(void *data, json_t *message) {
    Simulated *agent = data;
    if (json_at(message, "welcome") && !agent->sequence)
        connect_next();
    if (json_at(message, "order"))
        json_take(&agent->order, json_incref(json_at(message, "order")));
    Order order;
    order_from_json(&order, agent->order);
    bool starts = order.action == ACTION_RUN && order.attempt > agent->attempt;
    agent->running = starts || (agent->running && order.action == ACTION_RUN);
    agent->failed &= !starts;
    agent->attempt = MAX(agent->attempt, order.attempt);
    report(agent);
    if (starts && ++world.running % world.count == 0)
        on_all_running();
}

static void on_close(G_GNUC_UNUSED void *agent, const char *why) {
    g_error("an agent lost its stream: %s", why);
}

static void connect_next(void) {
    if (world.connected == world.count)
        return;
    Simulated *agent = &world.agents[world.connected++];
    agent->channel = channel_connect(world.loop, world.address, world.tls,
                                     &(ChannelHandler){on_message, on_close, agent, LARGEST_MESSAGE, SILENCE_LIMIT});
    g_autoptr(json_t) hello = json_pack("{s:{s:i, s:s}}", "hello", "protocol", PROTOCOL_VERSION, "token", agent->token);
    channel_send(agent->channel, hello);
}

static void strike(G_GNUC_UNUSED void *data) {
    Simulated *victim = &world.agents[g_random_int_range(0, world.count)];
    victim->failed = true;
    world.struck_at = clock_now();
    report(victim);
}

int main(int argc, char **argv) {
    g_autoptr(GString) input = file_read("-", SIZE_MAX / 2, NULL);
    if (argc != 4 || !input)
        return 2;
    signal(SIGPIPE, SIG_IGN);
    g_auto(GStrv) tokens = g_strsplit(g_strstrip(input->str), "\n", 0);
    world.loop = loop_new();
    world.address = argv[1];
    world.tls = tls_client_new(argv[2], NULL);
    world.rounds = (int)g_ascii_strtoll(argv[3], NULL, 10);
    world.count = (int)g_strv_length(tokens);
    world.agents = g_new(Simulated, world.count);
    world.strike = timer_new(world.loop, strike, NULL);
    for (int i = 0; i < world.count; i++) {
        world.agents[i] = (Simulated){.token = tokens[i], .attempt = -1};
        g_snprintf(world.agents[i].id, sizeof world.agents[i].id, "%012x", i);
    }
    for (int i = 0; i < MOST_CONNECTING; i++)
        connect_next();
    loop_run_until(world.loop, &world.done);
    return 0;
}
