/* Files in an object store, on a web server or in a folder, behind one blocking interface.
 * A key is a path below the store's root, and "" is the root itself. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "base/json.h"

/* Shared between a transfer's threads and whoever watches it. */
typedef struct {
    atomic_llong done_bytes, total_bytes;
    atomic_bool cancelled;
} Meter;

typedef struct {
    char *key;
    int64_t size;
    Millis modified;
    char *etag;
    char *path; /* the local file to copy from or to */
} StoreFile;

typedef GPtrArray StoreFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoreFiles, g_ptr_array_unref)
StoreFiles *store_files_new(void);
StoreFile *store_files_add(StoreFiles *files, const char *key, const char *path, int64_t size);

typedef struct {
    const char *secret_folder; /* a mounted Secret with AWS_* keys; if it has none, the environment's apply */
    const json_t *secret;      /* or such a Secret's keys and values */
    const char *claims_folder; /* where pvc://NAME is mounted, as NAME */
    const char *authorization; /* the header's value, for a web server */
    Meter *meter;
} StoreAccess;

typedef struct Store Store;

Store *store_open(const char *place, const StoreAccess *access, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Errors that may pass by themselves are retried for a few seconds, and then are ERROR_TRANSIENT.
 * A missing file is ERROR_NOT_FOUND. */

/* The files below the folder `key`, sorted. If the root is a single file, that one, with the key "". */
StoreFiles *store_list(Store *store, const char *key, GError **error);
/* In parallel. Each file appears whole or not at all. */
bool store_download(Store *store, const StoreFiles *files, GError **error);
bool store_upload(Store *store, const StoreFiles *files, GError **error);
bool store_remove(Store *store, const StoreFiles *files, GError **error);
/* Copies inside the store, without sending the bytes again. */
bool store_duplicate(Store *store, const char *from, const char *to, int64_t size, GError **error);
bool store_check_writable(Store *store, GError **error);

/* For small documents. */
json_t *store_read_json(Store *store, const char *key, GError **error);
bool store_write_json(Store *store, const char *key, const json_t *value, GError **error);
GString *store_read(Store *store, const char *key, GError **error);

/* The folder that a local or pvc:// place stands for, or NULL for any other place. */
char *store_local_path(const char *place, const StoreAccess *access);
