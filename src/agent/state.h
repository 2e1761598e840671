/* The inside of an agent, shared by the files that each do one of its jobs. */
#pragma once

#include "agent/agent.h"
#include "agent/background.h"
#include "agent/console.h"
#include "agent/course.h"
#include "agent/environment.h"
#include "agent/worker.h"
#include "checkpoint/cache.h"
#include "checkpoint/tracker.h"
#include "gang/protocol.h"
#include "net/channel.h"

/* What background work may read: none of it changes while any runs. */
typedef struct {
    bool local;
    const char *keep;
    char *work, *output_folder, *log_spool;
    Cache cache;
} Site;

typedef struct {
    Channel *channel;
    SSL_CTX *tls;
    Trigger *retry, *welcome_timer, *report_timer;
    int failures, silences; /* since the last welcome: connections that failed, and those of them that said nothing */
    Millis lost_at;
    bool welcomed, complained;
    int64_t sequence;
    json_t *last_report;
} Link;

typedef struct {
    Background *staging;
    Millis staging_since;
    json_t *staged; /* {folders, workingFolder, codeDigest} */
    Worker *setup;
    Trigger *setup_retry;
    int setup_failures;
    bool setup_begun, set_up;
    bool script_launches; /* the command is a shell script that starts a launcher */
} Preparation;

typedef enum { CREW_WORKING, CREW_TERMINATING, CREW_DUMPING, CREW_KILLING } CrewState;

typedef struct {
    GPtrArray *workers;
    GHashTable *spared; /* pids of children that belong to no attempt */
    Trigger *timer;
    char *master_host;
    json_t *addresses;
    int master_port;
    CrewState state;
    Millis deadline; /* of the grace period, or of the stack dump */
    bool asked_to_stop, clean_exit;
    int64_t oom_kills; /* before this attempt */
    const Worker *frozen;
    guint launched_ranks; /* that a launcher has started, as last counted */
    Millis rank_lost_at;
} Crew;

typedef struct {
    Worker **parked; /* by local rank */
    Trigger *timer;
    bool hook_answered;
    int deaths;
} Successors;

typedef struct {
    Course course;
    int rank, guessing_rank;  /* the lowest that has stated its progress, and the lowest with any other kind */
    int64_t step, first_step; /* stated ones only */
    int64_t mark, stepped_once, stepped_twice;
} Progress;

typedef struct {
    Tracker *tracker;
    int inotify;
    Trigger *events, *timer;
    Millis scan_cost;
    json_t *facts, *drafts;   /* as in a Report */
    bool stirred;             /* something but a log has been written since the last look at the writers */
    json_t *pending, *passed; /* the last snapshot, until the gang commits it */
} Saves;

typedef struct {
    json_t *running; /* the task that the rest is about */
    Background *work;
    Outcome outcome;
    char *message;
    json_t *value;
} TaskSlot;

typedef struct {
    Millis last_activity, sampled_at;
    unsigned long long cpu_ticks;
    bool hung;
} Vigil;

typedef struct {
    Worker *reader; /* nvidia-smi, while it runs */
    Trigger *timer;
    Millis read_at;
    json_t *listed;
    json_t *names, *variables;  /* this node's, and what confines its workers to them */
    json_t *usage, *idle_usage; /* of those: now, and with no workers */
    Millis waiting_since;       /* while no attempt may start, else 0 */
    bool said_waiting;
} Gpus;

typedef struct {
    Background *sync;
    Trigger *timer;
    json_t *synced;
    bool finishing;
} Logbook;

typedef struct {
    Loop *loop;
    char *id;
    const char *host;
    Site site;
    Console *console;
    Link link;

    json_t *welcome, *order;
    JobSpec *spec;
    int node, peer_port, master_socket;

    Stage stage;
    int attempt;
    Failure *failure;
    json_t *outputs;
    bool leaving, exiting, delivered, done;
    Trigger *tick;

    Preparation preparation;
    Crew crew;
    Successors successors;
    Progress progress;
    Saves saves;
    TaskSlot tasks[TASK_COUNT];
    Vigil vigil;
    Gpus gpus;
    Logbook logbook;
} Agent;

/* agent.c */
void agent_on_message(Agent *agent, json_t *message);
/* Carries out the last order as far as it now can, and reports. Call it after anything has changed. */
void agent_proceed(void *agent);
void agent_say(Agent *agent, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* regroup.c */
void regroup(Agent *agent, int node);

/* link.c */
bool link_open(Agent *agent, int stream_fd, GError **error);
void link_close(Agent *agent);
/* These send a report if anything has changed: on the loop's next turn, or, for mere progress, a little later. */
void link_report(Agent *agent);
void link_report_soon(Agent *agent);

/* access.c */
StoreAccess access_to(const Site *site, const json_t *welcome, const char *place, Meter *meter);
/* The job's welcome, and more, as the arguments of background work. Takes over `more`. */
json_t *with_welcome(const Agent *agent, json_t *more);

/* staging.c */
json_t *stage_job(const json_t *arguments, void *site, Meter *meter, GError **error);

/* prepare.c */
void prepare_start(Agent *agent);
/* Stages the data, also anew for another share of it. */
void prepare_stage(Agent *agent);
void prepare_on_exit(Agent *agent, int wait_status);
char *prepare_activity(const Agent *agent);
void prepare_clear(Agent *agent);

/* launch.c */
/* Looks for a launcher in the command's shell script, once the code is there. */
void launch_read_script(Agent *agent);
bool launch_is_per_node(const Agent *agent);
int workers_per_node(const Agent *agent);
/* Starts a worker, a parked successor or, for NO_RANK, the setup command. Sets the agent's failure if it cannot. */
Worker *launch_process(Agent *agent, int local_rank, bool parked);
/* Lets a parked successor run. False if it no longer fits the attempt. */
bool launch_release(Agent *agent, Worker *worker, int local_rank);
bool launch_can_park(const Agent *agent);

/* crew.c */
void crew_init(Agent *agent);
void crew_start(Agent *agent, const Order *order);
void crew_stop(Agent *agent, Action action);
void crew_reap(void *agent);
void crew_drain(Agent *agent);
void crew_pause_output(Agent *agent, bool paused);
void crew_on_line(void *agent, Worker *worker, const WorkerLine *line);
void crew_clear(Agent *agent);

/* progress.c */
void progress_reset(Agent *agent);
/* Returns whether the line has the attempt's first step. */
bool progress_on_line(Agent *agent, const Worker *worker, const WorkerLine *line);
/* As course_to_json, and `gpus`: [{utilization, memoryMiB, totalMiB}] if the node has any. */
json_t *progress_to_json(const Agent *agent);

/* successors.c */
void successors_init(Agent *agent);
/* Parks new ones once the attempt is under way. */
void successors_schedule(Agent *agent, Millis delay);
Worker *successors_take(Agent *agent, int local_rank);
void successors_on_exit(Agent *agent, pid_t pid);
void successors_give_up(Agent *agent);
void successors_watch_memory(Agent *agent);
void successors_clear(Agent *agent);

/* saves.c */
void saves_init(Agent *agent);
void saves_scan(Agent *agent);
/* A worker has died, or is about to be killed. */
void saves_on_crash(Agent *agent);
void saves_on_restored(Agent *agent, json_t *base);
void saves_on_order(Agent *agent, const Order *order);
void saves_on_stop_request(Agent *agent);
void saves_clear(Agent *agent);

/* writers.c */
/* The paths in the checkpoint folder that are open for writing, as a set. NULL while a rank may be dying. */
json_t *writers_open_files(Agent *agent);
/* Under a launcher, notes which ranks there are, and whether one has gone. */
void writers_count_ranks(Agent *agent);

/* tasks.c */
void tasks_follow(Agent *agent, const Order *order);
Result tasks_result(const Agent *agent, TaskKind kind);
void tasks_clear(Agent *agent);

/* chores.c: what each task does, on its thread */
extern const BackgroundFn CHORES[TASK_COUNT];

/* vigil.c */
void vigil_check(Agent *agent);
/* The account of a hang, after the stacks have been dumped. */
Failure *vigil_describe(const Agent *agent, const Worker *worker, bool frozen);

/* gpus.c */
/* True if the job's shape depends on what it finds; it then calls prepare_start itself. */
bool gpus_find(Agent *agent);
/* Under `mlt run`, starts no more workers by default than the node has GPUs. */
void gpus_fit_spec(Agent *agent);
/* Holds the next attempt back until the memory that the last one took is free. */
void gpus_await_memory(Agent *agent);
void gpus_on_exit(Agent *agent, pid_t pid);
void gpus_clear(Agent *agent);

/* logbook.c */
void logbook_init(Agent *agent);
/* Closes the log so far and sends it, with the log files of the checkpoint folder. */
void logbook_flush(void *agent);
/* The last flush, which also saves the output of a job that did not finish. */
bool logbook_finish(Agent *agent);
void logbook_clear(Agent *agent);

/* peers.c */
/* Serves the cache to the job's other agents, from a thread that lives as long as the process. Returns the port. */
int peers_serve(const char *cache_folder, const char *key, bool loopback_only, GError **error);
bool peers_reach(const char *url, const char *key, Millis patience, GError **error);
