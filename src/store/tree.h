/* Whole trees between a store and a local folder. */
#pragma once

#include "store/store.h"

/* One of `count` equal shares of a tree's files. */
typedef struct {
    int index, count;
} Share;

/* Makes `folder` hold exactly this share of the place's files, and fetches only those that changed. */
bool tree_mirror(const char *place, const StoreAccess *access, Share share, const char *folder, GError **error);

/* The folder's files, to be uploaded under their relative paths. */
StoreFiles *tree_list_local(const char *folder, GError **error);
