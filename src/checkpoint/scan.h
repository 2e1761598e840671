/* A look at the checkpoint folder. */
#pragma once

#include <sys/stat.h>

#include "base/json.h"

/* Changes when a file is written or replaced; unlike file_version, not when it is deleted while we hold it open. */
json_t *scan_stamp(const struct stat *status);

/* Path to {stamp, modified, unit, form} for each of the checkpoint's files. `previous`, an earlier scan, saves work. */
json_t *scan_checkpoint(const char *folder, const json_t *ignore, const json_t *previous);
