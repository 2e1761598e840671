/* A manifest as `mlt run` reads it: with absolute paths, and with its places in a state folder. */
#pragma once

#include "spec/manifest.h"

typedef struct {
    Manifest *manifest;
    char *state; /* the state folder */
    char *home, *output;
    bool owns_home; /* it is in the state folder */
} LocalJob;

/* `state_folder` may be NULL. Creates nothing. */
bool local_job_read(LocalJob *job, const char *file, const char *state_folder, GError **error);
void local_job_clear(LocalJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LocalJob, local_job_clear)

/* Checks that its local code and data exist. */
bool local_job_check(const LocalJob *job, GError **error);
char *local_job_code_digest(const LocalJob *job);
