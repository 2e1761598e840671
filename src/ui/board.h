/* The jobs that the dashboard knows, and what has changed since a page last asked. Pure. */
#pragma once

#include "base/json.h"

typedef struct Board Board;

/* `scope` tells the user whose jobs these are. */
Board *board_new(const char *scope);
void board_free(Board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Board, board_free)

/* A cluster's job, which it shares. */
void board_put(Board *board, json_t *job);
void board_remove(Board *board, const char *uid);
/* These take the place of all earlier local runs. */
void board_set_local_runs(Board *board, const json_t *runs);
/* Why the cluster's jobs may be missing or out of date; NULL once they are not. */
void board_set_problem(Board *board, const char *problem);

/* Borrowed; NULL if there is none. */
json_t *board_find(const Board *board, const char *uid);
/* {version, scope, problem, jobs, whole}. `jobs` has a row for each job that changed after the version `since` or,
 * with `whole`, for every job there is. */
json_t *board_changes(const Board *board, int64_t since);
