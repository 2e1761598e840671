/* A small tree of files as one compressed value, to carry code in a ConfigMap, or many files in one object. */
#pragma once

#include "store/store.h"

/* The ConfigMap's key, which names the format: a little-endian GVariant a(sbay) of path, executable and bytes, in zstd.
 */
#define PACK_KEY "code.v1.zst"

enum { PACK_MAX_BYTES = 1000 * 1000, PACK_MAX_UNPACKED_BYTES = 32 * 1000 * 1000 };

GBytes *pack_create(const char *folder, const char *const *paths, GError **error);
bool pack_extract(const char *file, const char *folder, GError **error);

/* Replaces the small files of a long list with packs of them, which it writes into `scratch`. A pack ends at a file
 * that is chosen by its name, so an edit changes one pack alone. */
bool pack_small_files(StoreFiles *files, const char *folder, const char *scratch, GError **error);
/* Unpacks those, where such a list has been downloaded. */
bool pack_expand(const char *folder, GError **error);
