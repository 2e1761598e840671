/* Whole trees between a store and a local folder. */
#pragma once

#include "store/lane.h"
#include "store/store.h"

/* One of `count` equal shares of a tree's files. */
typedef struct {
    int index, count;
} Share;

typedef struct {
    guint copied, skipped;
    int64_t bytes;
} Tally;

/* Makes `folder` hold exactly this share of the place's files, and fetches only those that changed. */
bool tree_mirror(const char *place, const StoreAccess *access, Share share, const char *folder, GError **error);

/* The files and empty folders of a place, sorted; an error if there is none, or if a key could leave a folder. */
StoreFiles *tree_list(Store *store, const char *place, GError **error);
/* The name of the file that a place is. */
char *tree_file_name(const char *place);
/* Whether the file at `path` is still at that version and, by its MD5, has the object's contents. */
bool tree_file_matches(Lane *lane, const char *path, const char *version, const StoreFile *object);
/* Takes the files that are present off the list, and counts what is left to copy. */
Tally tree_drop_present(StoreFiles *files, const bool *present);
/* Downloads those of `files` that `folder` does not have yet, after checking for room. Leaves only them in the list. */
bool tree_fetch(Store *store, StoreFiles *files, const char *folder, Tally *tally, GError **error);

/* A local folder's files, as they are now, to be stored below `prefix`. They may still grow while they are sent. */
StoreFiles *tree_list_local(const char *folder, const char *prefix, GError **error);
