/* Gets mlt's own image into a cluster's registry. */
#pragma once

#include "base/json.h"

/* mlt-image.tar, beside this program or in its share/mlt. */
char *image_find_archive(GError **error);
/* `registry` is the module's output. Returns the image's name by digest, so that a job's agent never changes. */
char *image_push(const char *archive, const json_t *registry, const char *scratch_folder, GError **error);
