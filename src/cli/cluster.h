/* The CLI's connection to a cluster, and its jobs there. */
#pragma once

#include "cli/command.h"
#include "gang/record.h"
#include "kube/client.h"

typedef struct {
    Loop *loop;
    Kube *kube;
} Cluster;

bool cluster_open(Cluster *cluster, const KubeFlags *flags, GError **error);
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

/* The keys of the Secret that opens the job's store, for use from here. Empty if the environment names a store or
 * credentials of its own, or if the Secret cannot be read. `job` may be NULL. */
json_t *cluster_store_secret(const Cluster *cluster, const json_t *job);

/* Queued until the operator has seen the job's present spec. */
Phase job_phase(const json_t *job);
