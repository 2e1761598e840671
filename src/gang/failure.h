/* Why an attempt ended. Immutable and reference-counted. */
#pragma once

#include "base/json.h"

typedef enum {
    FAULT_JOB,     /* counts against maxRestarts */
    FAULT_CLUSTER, /* restarts for free */
    FAULT_FATAL,   /* cannot heal */
} Fault;

#define NO_RANK (-1)
#define NO_NODE (-1)
#define NO_EXIT_CODE (-1)

#define REASON_EXIT_CODE "ExitCode"
#define REASON_HANG "Hang"
#define REASON_INTERRUPTED "Interrupted"
#define REASON_BAD_RESUME "CannotResume"

typedef struct {
    char *reason; /* one word, for programs */
    char *message;
    Fault fault;
    /* It may be only the effect of another failure, which takes its place if it shows up. */
    bool secondary;
    int rank, node, exit_code;
    char *output; /* the last lines */
} Failure;

/* Its rank, exit code, output and `secondary` may be set until it is shared. */
Failure *failure_new(const char *reason, Fault fault, int node, const char *format, ...) G_GNUC_PRINTF(4, 5);
Failure *failure_ref(const Failure *failure);
void failure_unref(Failure *failure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Failure, failure_unref)
void failure_take(Failure **slot, Failure *failure);

/* NULL maps to NULL. What is read is cut to size and cleared of control characters. */
json_t *failure_to_json(const Failure *failure);
Failure *failure_from_json(const json_t *json);

/* The last lines of `output`, printable, within what a status can hold. */
char *failure_tail(const char *output);
