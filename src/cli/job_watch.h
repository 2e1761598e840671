/* Follows jobs on a cluster, or runs on this machine, alike. */
#pragma once

#include "cli/cluster.h"
#include "kube/watch.h"

typedef struct JobWatch JobWatch;

/* The jobs at a collection's `path`, or all local runs if `cluster` stands for this machine. */
JobWatch *job_watch_all(const Cluster *cluster, const char *path, const WatchHandler *handler);
JobWatch *job_watch_one(const Cluster *cluster, const json_t *job, const WatchHandler *handler);
void job_watch_free(JobWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobWatch, job_watch_free)
