/* What the paths in a checkpoint folder mean. Pure.
 *
 * A "unit" is judged by itself: the folders of one numbered save, named by their number, or all other files. */
#pragma once

#include "base/json.h"

#define LOOSE_UNIT ""
/* A script that creates this file after each whole save is never second-guessed. */
#define COMMIT_FILE ".mlt-commit"

typedef enum {
    FILE_CHECKPOINT,
    FILE_TEMPORARY,
    FILE_LOG, /* kept and synced, but no part of a checkpoint */
} FileRole;

/* `ignore` is an array of the job's own patterns. */
FileRole layout_role(const char *path, const json_t *ignore);

/* The numbered save's folder that holds `path`, or NULL. */
char *layout_save_folder(const char *path);
char *layout_unit(const char *path);

/* The markers that a known layout must have if it has this file, added to the set `needs`. */
void layout_add_needs(const char *path, int world_size, json_t *needs);
bool layout_is_marker(const char *path);

/* Enough for a ZIP archive's last record with its longest comment. */
enum { LAYOUT_END_BYTES = 22 + 65535 };

/* Whether this kind of file shows by its end if it is whole: the Trainer's state, and the ZIP archives of PyTorch,
 * NumPy and Keras. */
bool layout_shows_its_end(const char *path);
/* For such a file, from its first four bytes and its last ones. */
bool layout_is_cut_short(const char *path, const char start[4], const char *end, size_t end_length);
