/* Runs a gang on a loop: the thin layer between it and its agents' streams. The operator and `mlt run` both use it. */
#pragma once

#include "gang/gang.h"
#include "net/channel.h"

typedef struct Host Host;

typedef struct {
    /* The gang has advanced. The owner saves its status if need be, then calls gang_on_saved and host_wake. */
    Callback on_advance;
    void *data;
    Millis silence_limit;
} HostHandler;

/* What an agent is told about its job. */
typedef struct {
    const char *uid;
    const JobSpec *spec;
    const char *home;            /* where the job's checkpoints and logs are stored; NULL if nowhere */
    const char *output;          /* NULL if nowhere */
    bool keeps_output;           /* its folders are on a volume, so output needs no other place */
    const char *namespace_store; /* the prefix of those places that are in the namespace's store */
    bool has_run;
    const char *peer_key;
    const char *code_digest; /* NULL lets the agent work it out */
} Welcome;

json_t *welcome_to_json(const Welcome *welcome);
/* The root of the checkpoints below a job's home; NULL for NULL. */
char *checkpoint_store_in(const char *home);

/* Takes over the gang. */
Host *host_new(Loop *loop, Gang *gang, const HostHandler *handler);
/* Tells the connected agents to exit. */
void host_free(Host *host);
Gang *host_gang(const Host *host);

void host_set_policy(Host *host, const GangPolicy *policy);
/* Sent to each agent when it connects, and again when it changes. Takes over `welcome`. */
void host_set_welcome(Host *host, json_t *welcome);
/* Takes over the channel, in place of the seat's earlier one. */
void host_attach(Host *host, int seat, Channel *channel);
bool host_is_attached(const Host *host, int seat);
/* Tells the seat's agent, if it has one, to exit, and forgets it. */
void host_remove(Host *host, int seat);

/* Advances the gang and sends its orders, on the loop's next turn. */
void host_wake(Host *host);

/* Sends an agent the order to exit, and frees the channel once that is out. */
void host_dismiss(Channel *channel);
