/* What makes two jobs the same experiment, so that one may resume from the other's checkpoints. */
#pragma once

#include "spec/job.h"

/* `code_digest` stands for the code's contents; it may be NULL. */
json_t *experiment_of(const JobSpec *spec, const char *code_digest);
/* Such as "hyperparameters.learningRate was 0.01 and is now 0.1"; NULL if there is none. */
char *experiment_difference(const json_t *earlier, const json_t *now);

/* A digest of the scripts among these files. Logs and data that a run leaves beside them do not count. */
char *experiment_code_digest(const char *folder, const char *const *paths);
