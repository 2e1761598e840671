/* Files in an object store, on a web server or in a folder, behind one blocking interface.
 * A key is a path below the store's root, and "" is the root itself. A key that ends in a slash is an empty folder. */
#pragma once

#include "base/json.h"
#include "store/meter.h"

/* One allocation with its strings, since a tree may have millions. */
typedef struct {
    const char *key;
    const char *etag; /* for a local file, what changes when it does; may be NULL */
    const char *path; /* the local file to copy from or to; NULL means the transfer's folder and the key */
    int64_t size;     /* negative if a web server does not say */
    int64_t modified; /* nanoseconds since 1970; a download gets this time */
    bool executable;
} StoreFile;

typedef GPtrArray StoreFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoreFiles, g_ptr_array_unref)
StoreFiles *store_files_new(void);
/* Adds a copy. */
StoreFile *store_files_add(StoreFiles *files, const StoreFile *file);
void store_files_sort(StoreFiles *files);
/* In a sorted list: the key's position, or -1. */
int64_t store_files_find(const StoreFiles *files, const char *key);
/* Removes those whose flag is set, and returns how many that were. */
guint store_files_drop(StoreFiles *files, const bool *flags);

typedef struct {
    const char *secret_folder; /* a mounted Secret; what it does not say comes from the environment */
    const json_t *secret;      /* or such a Secret's keys and values */
    const char *claims_folder; /* where pvc://NAME is mounted, as NAME */
    const char *tunnel;        /* a Unix socket that leads to the endpoint */
    const char *authorization; /* the header's value, for a web server */
    Meter *meter;
} StoreAccess;

typedef struct Store Store;

Store *store_open(const char *place, const StoreAccess *access, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Errors that may pass by themselves are retried for a few seconds, and then are ERROR_TRANSIENT.
 * A missing file is ERROR_NOT_FOUND, and one that changes while it is read ERROR_CONFLICT. */

typedef void (*StoreVisitor)(void *data, const StoreFile *file);
/* The visitor that adds each file to a StoreFiles. */
void store_files_collect(void *files, const StoreFile *file);
/* Everything below the folder `key`, in any order. If the root is a single file, that one, with the key "". */
bool store_walk(Store *store, const char *key, StoreVisitor visit, void *data, GError **error);
/* The same without empty folders, sorted. */
StoreFiles *store_list(Store *store, const char *key, GError **error);

typedef struct {
    const StoreFiles *files;
    const char *folder;
    /* Optional, and called from any thread, for each file that has been stored. */
    void (*on_stored)(void *data, const StoreFile *file, const char *etag);
    void *data;
} Batch;

/* In parallel and verified. Each file appears whole or not at all; a large download that broke off is continued. */
bool store_download(Store *store, const Batch *batch, GError **error);
bool store_upload(Store *store, const Batch *batch, GError **error);
/* Without sending the bytes. Here a file's `path`, if set, is its key in `source`. Both must be of one kind. */
bool store_copy_from(Store *store, Store *source, const Batch *batch, GError **error);
bool store_remove(Store *store, const StoreFiles *files, GError **error);
bool store_check_writable(Store *store, GError **error);
/* Aborts the unfinished multipart uploads below the root whose keys `is_abandoned` picks. */
bool store_abort_uploads(Store *store, bool (*is_abandoned)(void *data, const char *key), void *data, GError **error);

/* For small documents. */
json_t *store_read_json(Store *store, const char *key, GError **error);
bool store_write_json(Store *store, const char *key, const json_t *value, GError **error);
bool store_write(Store *store, const char *key, const GString *contents, GError **error);
GString *store_read(Store *store, const char *key, GError **error);

/* The folder that a local or pvc:// place stands for, or NULL for any other place. */
char *store_local_path(const char *place, const StoreAccess *access);
