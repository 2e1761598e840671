/* What an earlier command worked out about files, so that it need not read them again. Losing it costs only time. */
#pragma once

#include <xxhash.h>

#include "store/store.h"

typedef struct Memo Memo;

/* Kept in the user's cache folder, one for each subject. */
Memo *memo_open(const char *subject);
/* Replaces the stored memo with what was noted since. */
void memo_close(Memo *memo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Memo, memo_close)

/* A fact belongs to a file's key and ETag. Both are safe from any thread. */
bool memo_recall(Memo *memo, const StoreFile *file, XXH128_hash_t *fact);
void memo_note(Memo *memo, const StoreFile *file, XXH128_hash_t fact);

/* The fact that this version of a file has the contents of an object with that ETag, which may be NULL. */
bool memo_recall_etag(Memo *memo, const StoreFile *file, const char *etag);
void memo_note_etag(Memo *memo, const StoreFile *file, const char *etag);
