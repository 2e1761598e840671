/* The real gang and the real trackers in a seeded world that delays, repeats and drops messages, and kills workers,
 * pods, machines, the host and the store. The job writes one shard on each node, in place, so that any checkpoint
 * taken at a wrong moment is torn. SEED=N starts at that schedule. */
#include "check.h"

#include "checkpoint/layout.h"
#include "checkpoint/tracker.h"
#include "gang/gang.h"

enum { SCHEDULES = 5000, MOST_NODES = 3, LAST_STEP = 12, SAVE_EVERY = 4, TORN = 999, TICK = 20 };

#define FAULTS_END SECONDS(4)
#define GIVE_UP_AT MINUTES(10)

typedef struct {
    Millis due;
    json_t *message;
} Letter;

typedef struct {
    json_t *task, *value, *base;
    Millis due;
    Outcome outcome;
    int shard; /* as a snapshot found it */
} Chore;

typedef struct {
    bool alive, connected, leaving, changed, clean_exit;
    Millis back_at; /* when it reconnects, or its replacement starts */
    char id[16];
    int64_t sequence, mark, stepped_once, stepped_twice, first_step;
    Stage stage;
    int attempt, step, shard, restored_step;
    Millis open_at, close_at;
    Failure *failure;
    Tracker *tracker;
    json_t *cache; /* id to manifest, or to true while it has only its own file */
    json_t *pending, *last_order;
    Chore chores[TASK_COUNT];
    GQueue up, down;
} Agent;

typedef struct {
    GRand *random;
    guint32 seed;
    Millis now, wake_at, host_back_at, store_back_at, write_due;
    GangPolicy policy;
    Gang *gang;
    json_t *saved, *writing, *store;
    int64_t writing_revision, stamps;
    int agents_made, disruptions;
    int deliveries;            /* of the newest attempt, as a set of nodes */
    int attempt, attempt_step; /* the newest that any agent has begun, and the step that it began from */
    Agent agents[MOST_NODES];
} World;

#define EACH_AGENT(agent, world)                                                                                       \
    for (Agent *agent = (world)->agents; agent < (world)->agents + (world)->policy.nodes; agent++)
#define PROMISE(world, holds)                                                                                          \
    do {                                                                                                               \
        if (!(holds))                                                                                                  \
            fail_msg("SEED=%u at %d ms: %s\n%s", (world)->seed, (int)(world)->now, #holds,                             \
                     json_to_text((world)->saved));                                                                    \
    } while (0)

static int pick(World *world, int choices) {
    return g_rand_int_range(world->random, 0, choices);
}

static Millis soon(World *world) {
    return world->now + (pick(world, 10) ? pick(world, 30) : pick(world, 400));
}

static int index_of(const World *world, const Agent *agent) {
    return (int)(agent - world->agents);
}

static void letter_free(void *letter) {
    json_decref(((Letter *)letter)->message);
    g_free(letter);
}

static void post(World *world, GQueue *queue, json_t *message) {
    for (int copies = pick(world, 10) ? 1 : 2; copies--;)
        g_queue_push_tail(queue, g_memdup2(&(Letter){soon(world), json_incref(message)}, sizeof(Letter)));
}

static json_t *take_due(const World *world, GQueue *queue) {
    g_autofree Letter *letter =
        queue->head && ((Letter *)queue->head->data)->due <= world->now ? g_queue_pop_head(queue) : NULL;
    return letter ? letter->message : NULL;
}

static void disconnect(World *world, Agent *agent, Millis duration) {
    g_queue_clear_full(&agent->up, letter_free);
    g_queue_clear_full(&agent->down, letter_free);
    json_take(&agent->last_order, NULL);
    if (world->gang)
        gang_on_disconnect(world->gang, index_of(world, agent), world->now);
    agent->connected = false;
    agent->back_at = MAX(agent->back_at, world->now + duration);
    world->wake_at = 0;
}

static void chore_clear(Chore *chore) {
    json_decref(chore->task);
    json_decref(chore->value);
    json_decref(chore->base);
    *chore = (Chore){0};
}

static void agent_end(World *world, Agent *agent, Millis replaced_after) {
    disconnect(world, agent, 0);
    failure_unref(agent->failure);
    tracker_free(agent->tracker);
    json_decref(agent->cache);
    json_decref(agent->pending);
    for (int kind = 0; kind < TASK_COUNT; kind++)
        chore_clear(&agent->chores[kind]);
    *agent = (Agent){.back_at = replaced_after == NEVER ? NEVER : world->now + replaced_after};
}

static void agent_begin(World *world, Agent *agent) {
    *agent = (Agent){.alive = true,
                     .stage = STAGE_IDLE,
                     .attempt = -1,
                     .first_step = -1,
                     .restored_step = -1,
                     .tracker = tracker_new(world->policy.nodes),
                     .cache = json_object()};
    g_snprintf(agent->id, sizeof agent->id, "agent%d", ++world->agents_made);
}

static char *shard_path(int node) {
    return g_strdup_printf("shard%d", node);
}

static void write_shard(World *world, Agent *agent, int contents, bool open) {
    g_autofree char *path = shard_path(index_of(world, agent));
    world->stamps++;
    g_autoptr(json_t) scan =
        json_pack("{s:{s:I, s:I, s:s}}", path, "stamp", world->stamps, "modified", world->stamps, "unit", LOOSE_UNIT);
    g_autoptr(json_t) open_paths = json_pack("{s:o*}", path, open ? json_true() : NULL);
    tracker_on_scan(agent->tracker, scan, open_paths, agent->step);
    agent->shard = contents;
    agent->changed = true;
}

static void stop_workers(World *world, Agent *agent, bool killed) {
    if (agent->stage == STAGE_RUNNING) {
        if (killed)
            tracker_on_crash(agent->tracker);
        else
            tracker_on_stop_request(agent->tracker);
        if (agent->close_at && !agent->open_at)
            write_shard(world, agent, TORN, false);
        agent->clean_exit = !killed;
    }
    if (agent->stage == STAGE_FINISHED)
        tracker_on_stop_request(agent->tracker);
    agent->changed |= agent->stage != STAGE_IDLE;
    agent->stage = STAGE_IDLE;
    agent->open_at = agent->close_at = 0;
}

static void crash_worker(World *world, Agent *agent, bool secondary) {
    stop_workers(world, agent, true);
    agent->failure = failure_new("Signal", FAULT_JOB, index_of(world, agent), secondary ? "lost its peer" : "crashed");
    agent->failure->secondary = secondary;
}

/* The step that all of a checkpoint's shards are of. */
static int whole_step(World *world, const json_t *manifest) {
    const json_t *files = json_at(manifest, "files");
    int step = (int)g_ascii_strtoll(json_text_at(json_array_get(files, 0), "hash"), NULL, 10);
    PROMISE(world, json_array_size(files) == (size_t)world->policy.nodes && step != TORN);
    JSON_EACH (file, (json_t *)files)
        PROMISE(world, g_ascii_strtoll(json_text_at(file, "hash"), NULL, 10) == step);
    return step;
}

static Outcome restore(World *world, Agent *agent, Chore *chore) {
    const char *id = json_text_at(chore->task, "id");
    const json_t *manifest = NULL;
    bool on_nodes = true;
    EACH_AGENT (peer, world) {
        on_nodes &= json_is_object(json_object_get(peer->cache, id));
        manifest = json_object_get(peer->cache, id);
    }
    if (id && !on_nodes) {
        if (!json_at(chore->task, "store"))
            return OUTCOME_FAILED;
        if (world->now < world->store_back_at)
            return OUTCOME_PENDING;
        manifest = json_object_get(world->store, id);
        PROMISE(world, manifest != NULL);
    }
    agent->restored_step = id ? whole_step(world, manifest) : 0;
    g_autoptr(json_t) base = json_pack("{s:s}", "id", id ? id : "");
    tracker_reset(agent->tracker, base);
    json_take(&agent->pending, NULL);
    return OUTCOME_DONE;
}

static Outcome snapshot(World *world, Agent *agent, Chore *chore) {
    g_autofree char *path = shard_path(index_of(world, agent));
    const json_t *stamp = json_at(json_object_get(tracker_scan(agent->tracker), path), "stamp");
    if (stamp && !json_equal(stamp, json_object_get(json_at(chore->base, "stamps"), path)))
        return OUTCOME_STALE;
    json_take(&agent->pending, json_incref(chore->base));
    chore->value = json_pack("{s:[{s:s, s:i, s:o}]}", "files", "path", path, "size", 1, "hash",
                             json_format("%032d", chore->shard));
    return OUTCOME_DONE;
}

static Outcome use_store(World *world, Agent *agent, TaskKind kind, const char *id) {
    if (kind == TASK_DELIVER || kind == TASK_DISCOVER) {
        PROMISE(world, kind == TASK_DISCOVER || agent->step == LAST_STEP);
        world->deliveries |= (kind == TASK_DELIVER && agent->attempt == world->attempt) << index_of(world, agent);
        return OUTCOME_DONE;
    }
    json_t *manifest = json_object_get(agent->cache, id);
    if (!manifest)
        return OUTCOME_FAILED;
    for (int node = 0; node < world->policy.nodes; node++) {
        g_autofree char *key = g_strdup_printf("%s/%d", id, node);
        if (kind == TASK_PUBLISH)
            PROMISE(world, json_object_get(world->store, key) && whole_step(world, manifest));
        else if (node == index_of(world, agent))
            json_object_set_new(world->store, key, json_true());
    }
    if (kind == TASK_PUBLISH)
        json_object_set(world->store, id, manifest);
    return OUTCOME_DONE;
}

static Outcome carry_out(World *world, Agent *agent, TaskKind kind) {
    Chore *chore = &agent->chores[kind];
    switch (kind) {
    case TASK_RESTORE:
        return restore(world, agent, chore);
    case TASK_SNAPSHOT:
        return snapshot(world, agent, chore);
    case TASK_COMMIT:
        whole_step(world, json_at(chore->task, "manifest"));
        json_object_set(agent->cache, json_text_at(chore->task, "key"), json_at(chore->task, "manifest"));
        return OUTCOME_DONE;
    case TASK_PROBE:
        return world->agents[g_ascii_digit_value(strrchr(json_text_at(chore->task, "url"), ':')[1])].alive
                   ? OUTCOME_DONE
                   : OUTCOME_FAILED;
    case TASK_TIDY:
        return OUTCOME_DONE;
    default:
        return world->now < world->store_back_at ? OUTCOME_PENDING
                                                 : use_store(world, agent, kind, json_text_at(chore->task, "id"));
    }
}

static void take_task(World *world, Agent *agent, TaskKind kind, json_t *task) {
    Chore *chore = &agent->chores[kind];
    if (json_equal(json_at(task, "key"), json_at(chore->task, "key")) || (!task && chore->outcome != OUTCOME_PENDING))
        return;
    chore_clear(chore);
    *chore = (Chore){.task = json_incref(task), .due = soon(world), .shard = agent->shard};
    if (kind != TASK_SNAPSHOT || !task)
        return;
    g_autofree char *path = shard_path(index_of(world, agent));
    chore->base = json_pack("{s:O, s:{s:O*}}", "id", json_at(task, "key"), "stamps", path,
                            json_at(json_object_get(tracker_scan(agent->tracker), path), "stamp"));
    if (tracker_version(agent->tracker, LOOSE_UNIT) !=
        json_integer_value(json_object_get(json_at(task, "units"), LOOSE_UNIT))) {
        chore->outcome = OUTCOME_STALE;
        agent->changed = true;
    }
}

static void start_workers(World *world, Agent *agent) {
    PROMISE(world, json_int_or(world->saved, "attempt", -1) >= agent->attempt && agent->restored_step >= 0);
    if (agent->attempt > world->attempt) {
        world->attempt = agent->attempt;
        world->attempt_step = agent->restored_step;
        world->deliveries = 0;
        EACH_AGENT (peer, world)
            PROMISE(world, peer->stage != STAGE_RUNNING);
    }
    PROMISE(world, agent->attempt < world->attempt || agent->restored_step == world->attempt_step);
    agent->stage = STAGE_RUNNING;
    agent->step = agent->shard = agent->restored_step;
    agent->restored_step = -1;
    agent->first_step = -1;
    agent->clean_exit = true;
}

static void obey(World *world, Agent *agent, const json_t *json) {
    Order order;
    order_from_json(&order, json);
    if (order.action == ACTION_EXIT) {
        agent_end(world, agent, pick(world, 500));
        return;
    }
    agent->mark = order.mark;
    if (agent->pending && text_equal(order.committed, json_text_at(agent->pending, "id"))) {
        tracker_on_commit(agent->tracker, agent->pending, NULL);
        json_take(&agent->pending, NULL);
        agent->changed = true;
    }
    for (int kind = 0; kind < TASK_COUNT; kind++)
        take_task(world, agent, kind, order.tasks[kind]);
    bool is_new = order.attempt > agent->attempt;
    if (order.action != ACTION_RUN || is_new)
        stop_workers(world, agent, order.action != ACTION_TERMINATE);
    if (!is_new)
        return;
    agent->attempt = order.attempt;
    agent->changed = true;
    failure_take(&agent->failure, NULL);
    if (order.action == ACTION_RUN && !agent->leaving)
        start_workers(world, agent);
}

static void send_report(World *world, Agent *agent) {
    g_autoptr(json_t) failure = failure_to_json(agent->failure), saves = tracker_facts(agent->tracker);
    Report report = {agent->id,
                     ++agent->sequence,
                     false,
                     agent->stage,
                     agent->attempt,
                     "host",
                     index_of(world, agent),
                     .leaving = agent->leaving,
                     .clean_exit = agent->clean_exit,
                     .failure = failure,
                     .first_step = agent->first_step,
                     .base = json_text_at(tracker_base(agent->tracker), "id"),
                     .saves = saves,
                     .stepped_once = agent->stepped_once,
                     .stepped_twice = agent->stepped_twice};
    for (int kind = 0; kind < TASK_COUNT; kind++)
        report.results[kind] = (Result){json_text_at(agent->chores[kind].task, "key"), agent->chores[kind].outcome,
                                        NULL, agent->chores[kind].value};
    g_autoptr(json_t) json = report_to_json(&report);
    post(world, &agent->up, json);
    agent->changed = false;
}

static void live(World *world, Agent *agent) {
    if (!agent->connected && world->gang && world->now >= agent->back_at) {
        if (!agent->alive)
            agent_begin(world, agent);
        agent->connected = agent->changed = true;
    }
    for (json_t *order; (order = take_due(world, &agent->down)); json_decref(order))
        obey(world, agent, order);
    for (int kind = 0; kind < TASK_COUNT; kind++) {
        Chore *chore = &agent->chores[kind];
        if (chore->task && chore->outcome == OUTCOME_PENDING && world->now >= chore->due)
            agent->changed |= (chore->outcome = carry_out(world, agent, kind)) != OUTCOME_PENDING;
    }
    if (agent->open_at && world->now >= agent->open_at) {
        agent->open_at = 0;
        write_shard(world, agent, TORN, true);
    } else if (agent->close_at && !agent->open_at && world->now >= agent->close_at) {
        agent->close_at = 0;
        write_shard(world, agent, agent->step, false);
    }
    if (agent->stage == STAGE_RUNNING && agent->step == LAST_STEP && !agent->close_at) {
        agent->stage = STAGE_FINISHED;
        agent->changed = true;
    }
    if (agent->connected && agent->changed)
        send_report(world, agent);
}

/* A step is a collective: it needs every rank, and fails on those whose peer has gone. */
static void train(World *world) {
    bool ready = true, broken = false;
    EACH_AGENT (agent, world) {
        ready &= agent->stage == STAGE_RUNNING && agent->attempt == world->attempt && !agent->close_at &&
                 agent->step < LAST_STEP;
        broken |= agent->stage != STAGE_RUNNING && agent->stage != STAGE_FINISHED &&
                  (!agent->alive || agent->attempt != world->attempt - 1);
    }
    bool steps = ready && !pick(world, 4);
    EACH_AGENT (agent, world) {
        if (broken && agent->stage == STAGE_RUNNING && !pick(world, 4) && agent->first_step >= 0)
            crash_worker(world, agent, true);
        if (!steps)
            continue;
        agent->step++;
        agent->changed |= agent->first_step < 0 || agent->stepped_twice != agent->mark;
        agent->first_step = agent->first_step < 0 ? agent->step : agent->first_step;
        agent->stepped_twice = agent->stepped_once;
        agent->stepped_once = agent->mark;
        tracker_on_step(agent->tracker);
        if (agent->step % SAVE_EVERY == 0) {
            agent->open_at = soon(world);
            agent->close_at = agent->open_at + pick(world, 100);
        }
    }
}

static void host(World *world) {
    if (!world->gang && world->now >= world->host_back_at)
        world->gang = gang_new("uid", &world->policy, world->saved, world->now);
    Gang *gang = world->gang;
    if (!gang)
        return;
    if (world->writing && world->now >= world->write_due) {
        json_take(&world->saved, g_steal_pointer(&world->writing));
        gang_on_saved(gang, world->writing_revision);
        world->wake_at = 0;
    }
    EACH_AGENT (agent, world) {
        int node = index_of(world, agent);
        for (json_t *report; (report = take_due(world, &agent->up)); json_decref(report), world->wake_at = 0)
            gang_on_report(gang, node, report);
        /* Kubernetes notices a dead machine in the end, and the operator replaces a lost pod. */
        if (agent->back_at == NEVER && gang_silence(gang, node, world->now) > SECONDS(20)) {
            gang_on_machine_down(gang, node);
            world->wake_at = 0;
        }
        if (gang_is_lost(gang, node)) {
            PROMISE(world, !agent->alive || agent->attempt < 0);
            gang_on_removed(gang, node);
            agent_end(world, agent, pick(world, 500));
        }
    }
    if (world->now < world->wake_at)
        return;
    world->wake_at = gang_advance(gang, world->now);
    if (!gang_is_saved(gang) && !world->writing) {
        world->writing = record_to_json(gang_record(gang));
        world->writing_revision = gang_revision(gang);
        world->write_due = soon(world);
    }
    EACH_AGENT (agent, world) {
        Order given;
        g_autoptr(json_t) order =
            agent->connected && gang_order(gang, index_of(world, agent), &given) ? order_to_json(&given) : NULL;
        if (order && !json_equal(order, agent->last_order)) {
            post(world, &agent->down, order);
            json_take(&agent->last_order, g_steal_pointer(&order));
        }
    }
}

static void crash_host(World *world) {
    g_clear_pointer(&world->gang, gang_free);
    /* A write under way may land or not. */
    if (world->writing && pick(world, 2))
        json_take(&world->saved, json_incref(world->writing));
    json_take(&world->writing, NULL);
    world->host_back_at = world->now + (pick(world, 4) ? pick(world, 1000) : SECONDS(30));
    EACH_AGENT (agent, world)
        disconnect(world, agent, 0);
}

static void disturb(World *world) {
    Agent *agent = &world->agents[pick(world, world->policy.nodes)];
    /* One schedule in four has only faults that no worker should feel, and another has no crashes. */
    int kinds = world->seed % 4 == 0 ? 3 : world->seed % 4 == 1 ? 6 : 8, kind = pick(world, kinds);
    world->disruptions += kind >= 3;
    if (kind == 0) {
        disconnect(world, agent, pick(world, 4) ? pick(world, 500) : SECONDS(15));
    } else if (kind == 1) {
        crash_host(world);
    } else if (kind == 2) {
        world->store_back_at = world->now + pick(world, 3000);
    } else if (kind == 3 && agent->alive) {
        agent->leaving = agent->changed = true;
        stop_workers(world, agent, false);
    } else if (kind == 4 && agent->alive) {
        agent_end(world, agent, NEVER);
    } else if (kind == 5 && world->gang) {
        world->policy.suspend = true;
        gang_set_policy(world->gang, &world->policy);
        world->wake_at = 0;
    } else if (kind > 5 && agent->stage == STAGE_RUNNING) {
        crash_worker(world, agent, false);
    }
}

static bool has_ended(World *world) {
    const char *phase = json_text_at(world->saved, "gang.phase");
    if (text_equal(phase, "Suspended") && world->gang) {
        world->policy.suspend = false;
        gang_set_policy(world->gang, &world->policy);
        world->wake_at = 0;
    }
    PROMISE(world, !text_equal(phase, "Failed") && world->now < GIVE_UP_AT);
    return text_equal(phase, "Succeeded");
}

static void check_success(World *world) {
    const json_t *newest = json_array_get(json_at(world->saved, "gang.checkpoints"), 0);
    const json_t *stored = json_object_get(world->store, json_text_at(newest, "id"));
    PROMISE(world, stored && whole_step(world, stored) == LAST_STEP);
    PROMISE(world, world->disruptions || world->attempt == 0);
    PROMISE(world, world->deliveries == (1 << world->policy.nodes) - 1);
}

static void run_schedule(guint32 seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    World world = {random, seed, .now = 1, .store = json_object(), .attempt = -1};
    /* Without crashes of its own the job has no restarts to spend. */
    world.policy = (GangPolicy){
        1 + pick(&world, MOST_NODES), 2, {.max_restarts = seed % 4 < 2 ? 0 : 100}, .checkpoint_store = "store"};
    for (; !has_ended(&world); world.now += TICK) {
        if (world.now < FAULTS_END && !pick(&world, 40))
            disturb(&world);
        train(&world);
        EACH_AGENT (agent, &world)
            live(&world, agent);
        host(&world);
    }
    check_success(&world);
    EACH_AGENT (agent, &world)
        agent_end(&world, agent, 0);
    gang_free(world.gang);
    json_decref(world.saved);
    json_decref(world.writing);
    json_decref(world.store);
}

TEST(every_schedule_keeps_the_promises) {
    const char *named = g_getenv("SEED");
    guint32 first = named ? (guint32)g_ascii_strtoull(named, NULL, 10) : 0;
    for (guint32 seed = first; seed < first + SCHEDULES; seed++)
        run_schedule(seed);
}

RUN(CASE(every_schedule_keeps_the_promises))
