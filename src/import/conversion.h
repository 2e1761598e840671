/* One conversion under way. Each field is taken out of the source as it is carried over, and whatever is left at the
 * end is listed, so nothing can be dropped silently. */
#pragma once

#include "base/json.h"

typedef struct {
    json_t *source, *spec, *notes;
    json_t *objects; /* all of the file's; one that a job draws on is marked with USED_MARK */
    const char *name;
} Conversion;

#define USED_MARK "mlt.dev/used"

/* conversion.c */
/* Removes the value at a dotted path and returns it. NULL if there is none. */
json_t *take_field(json_t *from, const char *path);
void drop_field(json_t *from, const char *path);
/* From `from` into the spec. */
void carry(Conversion *conversion, json_t *from, const char *path, const char *field);
/* A number of seconds, as a duration. */
void carry_seconds(Conversion *conversion, json_t *from, const char *path, const char *field);
/* A whole number, also one that is written as text. `auto` and `gpu` are mlt's default. */
void carry_process_count(Conversion *conversion, json_t *from, const char *path);
/* The fields that a Job's spec and Kubeflow's run policy share. */
void carry_run_policy(Conversion *conversion, json_t *policy);
/* A member of an object by its key or, for a NULL key, of an array by its index; and the path to it. */
json_t *member_of(const json_t *value, const char *key, size_t index);
char *member_path(const char *path, const char *key, size_t index);
void note(Conversion *conversion, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Notes each value of `rest`, which is what has not been taken from `whole`. */
void note_leftovers(Conversion *conversion, const json_t *whole, const json_t *rest, const char *path);

/* pod.c */
/* Takes over `template`. The main container is the one of that name, else the first. */
void carry_pod(Conversion *conversion, json_t *template, const char *container_name);

/* command.c */
/* After the variables and the resources, on which it depends. */
void carry_command(Conversion *conversion, json_t *container);

/* training_operator.c, trainjob.c and workloads.c */
void convert_pytorch_job(Conversion *conversion);
void convert_tf_job(Conversion *conversion);
void convert_xgboost_job(Conversion *conversion);
void convert_jax_job(Conversion *conversion);
void convert_train_job(Conversion *conversion);
void convert_job(Conversion *conversion);
void convert_stateful_set(Conversion *conversion);
