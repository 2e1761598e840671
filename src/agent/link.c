/* The agent's stream to its gang. Losing it stops nothing in a pod; under `mlt run` it means that the run is over. */
#include "agent/pod_layout.h"
#include "agent/state.h"
#include "base/files.h"
#include "base/text.h"
#include "net/socket.h"

#define DETAIL_DELAY 200
#define DETAIL_DELAY_IN_POD SECONDS(1)
#define QUICK_RETRY 2
#define FIRST_WAIT_FOR_WELCOME SECONDS(3)
#define OUTAGE_AFTER SECONDS(2)

/* The operator's Service leads to each of its replicas by chance, and only the leader listens. */
enum { TRIES_IN_A_ROW = 4 };

static json_t *current_report(const Agent *agent) {
    g_autofree char *activity = prepare_activity(agent);
    g_autoptr(json_t) failure = failure_to_json(agent->failure), latest = progress_to_json(agent);
    const Progress *progress = &agent->progress;
    Report report = {
        .agent = agent->id,
        .stage = agent->stage,
        .attempt = agent->attempt,
        .host = agent->host,
        .peer_port = agent->peer_port,
        .master_port = agent->master_socket >= 0 ? socket_port(agent->master_socket) : 0,
        .activity = activity,
        .leaving = agent->leaving,
        .clean_exit = agent->crew.clean_exit,
        .hung = agent->vigil.hung,
        .failure = failure,
        .progress = latest,
        .outputs = agent->stage == STAGE_FINISHED ? agent->outputs : NULL,
        .first_step = progress->first_step,
        .base = json_text_at(tracker_base(agent->saves.tracker), "id"),
        .saves = agent->saves.facts,
        .drafts = agent->saves.drafts,
        .has_part = json_object_size(json_at(tracker_base(agent->saves.tracker), "files")) > 0,
        .stepped_once = progress->stepped_once,
        .stepped_twice = progress->stepped_twice,
    };
    for (int kind = 0; kind < TASK_COUNT; kind++)
        report.results[kind] = tasks_result(agent, kind);
    return report_to_json(&report);
}

static void send_report(void *data) {
    Agent *agent = data;
    Link *link = &agent->link;
    if (!link->welcomed)
        return;
    g_autoptr(json_t) report = current_report(agent);
    if (json_equal(report, link->last_report))
        return;
    g_autoptr(json_t) before = json_copy(link->last_report), after = json_copy(report),
                      message = json_pack("{s:o}", "report", json_copy(report));
    for (const char *const *detail = WORDS("progress", "activity"); *detail; detail++) {
        json_object_del(before, *detail);
        json_object_del(after, *detail);
    }
    json_put(message, "report.routine", json_boolean(json_equal(before, after)));
    json_put(message, "report.sequence", json_integer(++link->sequence));
    json_take(&link->last_report, g_steal_pointer(&report));
    channel_send(link->channel, message);
}

void link_report(Agent *agent) {
    timer_within(agent->link.report_timer, 0);
}

void link_report_soon(Agent *agent) {
    timer_within(agent->link.report_timer, agent->site.local ? DETAIL_DELAY : DETAIL_DELAY_IN_POD);
}

static void on_message(void *data, json_t *message) {
    Agent *agent = data;
    Link *link = &agent->link;
    if (json_at(message, "welcome")) {
        if (link->complained && !link->welcomed)
            agent_say(agent, "in touch with the operator again");
        link->welcomed = true;
        link->complained = false;
        link->failures = link->silences = 0;
        timer_cancel(link->welcome_timer);
    }
    agent_on_message(agent, message);
}

static void on_close(void *data, const char *why) {
    Agent *agent = data;
    Link *link = &agent->link;
    g_clear_pointer(&link->channel, channel_free);
    json_take(&link->last_report, NULL);
    timer_cancel(link->welcome_timer);
    link->welcomed = false;
    agent->exiting |= agent->site.local;
    if (agent->exiting) {
        agent_proceed(agent);
        return;
    }
    if (!link->failures++)
        link->lost_at = clock_now();
    if (!link->complained && (link->failures > 2 * TRIES_IN_A_ROW || link->silences > 1) &&
        clock_now() - link->lost_at >= OUTAGE_AFTER) {
        agent_say(agent, "cannot reach the operator at %s (%s); the workers go on meanwhile",
                  g_getenv(OPERATOR_VARIABLE), why);
        link->complained = true;
    }
    timer_reset(link->retry, link->failures % TRIES_IN_A_ROW
                                 ? QUICK_RETRY
                                 : backoff_delay(link->failures / TRIES_IN_A_ROW - 1, 50, SECONDS(1)));
}

static void on_no_welcome(void *data) {
    Agent *agent = data;
    agent->link.silences++;
    on_close(agent, "it does not answer");
}

static void connect_to_operator(void *data) {
    Agent *agent = data;
    Link *link = &agent->link;
    link->channel = channel_connect(agent->loop, g_getenv(OPERATOR_VARIABLE), link->tls,
                                    &(ChannelHandler){on_message, on_close, agent, LARGEST_MESSAGE, SILENCE_LIMIT});
    if (!link->channel) {
        on_close(agent, "there is no route");
        return;
    }
    timer_reset(link->welcome_timer, MIN(FIRST_WAIT_FOR_WELCOME << MIN(link->silences, 2), SILENCE_LIMIT));
    /* Read anew each time: the kubelet rotates it. */
    g_autofree char *token = file_read_value(POD_TOKEN_FOLDER "/token");
    g_autoptr(json_t) hello = json_pack("{s:{s:i, s:s*}}", "hello", "protocol", PROTOCOL_VERSION, "token", token);
    channel_send(link->channel, hello);
}

bool link_open(Agent *agent, int stream_fd, GError **error) {
    Link *link = &agent->link;
    link->retry = timer_new(agent->loop, connect_to_operator, agent);
    link->welcome_timer = timer_new(agent->loop, on_no_welcome, agent);
    link->report_timer = timer_new(agent->loop, send_report, agent);
    if (stream_fd >= 0) {
        link->channel = channel_adopt(agent->loop, stream_fd, NULL,
                                      &(ChannelHandler){on_message, on_close, agent, LARGEST_MESSAGE, 0});
        return true;
    }
    if (!g_getenv(OPERATOR_VARIABLE) || !g_getenv(OPERATOR_CA_VARIABLE) || !agent->host)
        return FAIL(error, ERROR_INPUT, "the agent runs in a job's pod or under `mlt run`, not by hand");
    if (!(link->tls = tls_client_new(g_getenv(OPERATOR_CA_VARIABLE), error)))
        return false;
    connect_to_operator(agent);
    return true;
}

void link_close(Agent *agent) {
    Link *link = &agent->link;
    channel_free(link->channel);
    SSL_CTX_free(link->tls);
    trigger_free(link->retry);
    trigger_free(link->welcome_timer);
    trigger_free(link->report_timer);
    json_decref(link->last_report);
}
