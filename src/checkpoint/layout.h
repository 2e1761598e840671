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
/* Whether it is a temporary file that may become part of a save, unlike a lock. */
bool layout_is_draft(const char *path, const json_t *ignore);

/* The numbered save's folder that holds `path`, or NULL. */
char *layout_save_folder(const char *path);
char *layout_unit(const char *path);

/* The markers that a known layout must have if it has this file, added to the set `needs`. */
void layout_add_needs(const char *path, int world_size, json_t *needs);
bool layout_is_marker(const char *path);

typedef enum {
    FORM_UNKNOWN,
    FORM_CUT_SHORT,
    FORM_WHOLE,
    FORM_STANDALONE, /* whole, and all that its framework saves at a time */
} FileForm;

/* The end is enough for a ZIP archive's last record with its longest comment. */
enum { LAYOUT_START_BYTES = 512, LAYOUT_END_BYTES = 22 + 65535 };

typedef struct {
    char start[LAYOUT_START_BYTES]; /* padded with zeros */
    char end[LAYOUT_END_BYTES];
    size_t end_length;
} FileEnds;

/* Whether this kind of file may show if it is whole: the Trainer's state, XGBoost's models, and the ZIP archives of
 * PyTorch, NumPy and Keras. */
bool layout_shows_its_end(const char *path);
FileForm layout_form(const char *path, const FileEnds *ends);
