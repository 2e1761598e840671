/* `mlt cp`: a file, or a tree's contents, from any place to a bucket or a folder. */
#pragma once

#include "store/tree.h"

/* Skips what is there already, judged by contents or by a record of having put it there, never by time alone.
 * A single file goes into `to` if that ends in a slash, or is a folder or a whole bucket; otherwise it becomes `to`. */
bool copy_tree(const char *from, const char *to, const StoreAccess *access, Tally *tally, GError **error);
