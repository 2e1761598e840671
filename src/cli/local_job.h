/* A manifest as `mlt run` reads it: with absolute paths, and with its places in a state folder. */
#pragma once

#include "cli/manifest_file.h"

typedef struct {
    Manifest *manifest;
    char *state; /* the state folder */
    char *home, *output;
    bool owns_home; /* it is in the state folder */
} LocalJob;

/* `state_folder` may be NULL. Creates nothing. */
bool local_job_read(LocalJob *job, const char *file, const ManifestOptions *options, const char *state_folder,
                    GError **error);
void local_job_clear(LocalJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LocalJob, local_job_clear)

char *local_job_code_digest(const LocalJob *job);

/* Makes the spec's local paths absolute, from the folder of the manifest's `file`. */
void local_paths_resolve(const JobSpec *spec, const char *file);
/* Checks that the local code and data exist. */
bool local_paths_check(const Manifest *manifest, GError **error);
