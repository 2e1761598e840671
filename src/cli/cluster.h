/* The CLI's connection to a cluster, and its jobs there. */
#pragma once

#include "cli/command.h"
#include "gang/record.h"
#include "kube/tunnel.h"
#include "store/store.h"

typedef struct {
    Loop *loop;
    Kube *kube; /* NULL stands for this machine */
    json_t *store_secret;
    Tunnel *tunnel;
} Cluster;

/* Does nothing if it is open. */
bool cluster_open(Cluster *cluster, const KubeFlags *flags, GError **error);
/* With --local it opens only the loop. */
bool cluster_open_for(Cluster *cluster, const Invocation *call, GError **error);
/* The same, and returns the job or the local run that the first operand names. */
json_t *cluster_open_job(Cluster *cluster, const Invocation *call, GError **error);
void cluster_close(Cluster *cluster);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cluster, cluster_close)

/* A request about the job NAME, or about all jobs for NULL, with `query` after the path.
 * Explains a missing job and a missing installation. */
json_t *cluster_job_request(const Cluster *cluster, const char *name, const char *query, KubeRequest request,
                            GError **error);
json_t *cluster_job(const Cluster *cluster, const char *name, GError **error);
/* With `and_wait`, returns once its pods are gone. */
bool cluster_delete_job(const Cluster *cluster, const char *name, bool and_wait, GError **error);
void cluster_explain_missing(GError **error);
/* A whole collection, to show it. One that is longer than a page comes from the API server's cache, which may be a
 * moment behind but spares the server from decoding every object. `accept` may be NULL. */
json_t *cluster_list(const Cluster *cluster, const char *path, const char *accept, GError **error);
/* The same as the API server's Table. Only `with_metadata` do its rows have an object. */
json_t *cluster_table(const Cluster *cluster, const char *path, bool with_metadata, GError **error);

/* Sets `access` up, for as long as the cluster is open, with that Secret's settings and, if its endpoint is inside the
 * cluster, a tunnel. If the Secret is missing or may not be read, the user's own settings apply. */
bool cluster_reach_store(Cluster *cluster, const char *secret, StoreAccess *access, GError **error);
/* The same for the namespace's store, but only if the command line names a namespace, a context or a kubeconfig. */
bool cluster_reach_store_if_named(Cluster *cluster, const KubeFlags *flags, StoreAccess *access, GError **error);
/* The Secret that opens a job's checkpoints and logs. `job` may be NULL. */
const char *job_store_secret(const json_t *job);

/* The job's pods that have started, as PodViews in the order of their nodes. */
GPtrArray *cluster_started_pods(const Cluster *cluster, const json_t *job, GError **error);
enum { ANY_NODE = -1 };
#define NODE_OPTION(variable)                                                                                          \
    NUMBER_OPTION("node", variable, "The job's node, counted from 0 (default the first that runs)")
/* The path of the pod that runs as that node now. */
char *cluster_running_pod(const Cluster *cluster, const json_t *job, int node, GError **error);
char *job_pods_path(const json_t *job);
/* The log of one of its pods: the `last` lines, or all for 0. */
char *job_log_path(const json_t *job, const char *pod, int last);

/* Queued until the operator has seen the job's present spec. */
Phase job_phase(const json_t *job);
/* Nothing more will happen to it. A local run that was stopped has ended too. */
bool job_has_ended(const json_t *job);
