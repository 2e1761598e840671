/* A small tree of files as one compressed value, to carry code in a ConfigMap. */
#pragma once

#include "base/error.h"

/* The ConfigMap's key, which names the format: a little-endian GVariant a(sbay) of path, executable and bytes, in zstd.
 */
#define PACK_KEY "code.v1.zst"

enum { PACK_MAX_BYTES = 1000 * 1000, PACK_MAX_UNPACKED_BYTES = 32 * 1000 * 1000 };

GBytes *pack_create(const char *folder, const char *const *paths, GError **error);
bool pack_extract(const char *file, const char *folder, GError **error);
