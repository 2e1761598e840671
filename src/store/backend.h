/* What each kind of store provides to store.c, download.c and upload.c. */
#pragma once

#include "spec/place.h"
#include "store/lane.h"
#include "store/parts.h"

/* A multipart upload. */
typedef struct {
    const char *key;
    Parts parts;
    char *id;
    char **tags; /* for each part, what the completion must say of it */
} Upload;

/* Where a function gives an ETag, the caller frees it. */
typedef struct {
    bool (*walk)(Store *store, Lane *lane, const char *key, StoreVisitor visit, void *data, GError **error);
    /* Fills the sink from that range of the file, and verifies it if that is the whole file. */
    bool (*read)(Store *store, Lane *lane, const StoreFile *file, Sink *sink, GError **error);
    bool (*write)(Store *store, Lane *lane, const char *key, const FileRange *range, char **etag, GError **error);
    bool (*remove)(Store *store, Lane *lane, const char *key, GError **error);
    bool (*copy)(Store *store, Lane *lane, Store *source, const StoreFile *file, char **etag, GError **error);

    bool reads_ranges;
    /* Optional: checks a file that was read in parts, from each part's CRC32C. */
    bool (*verify_parts)(Store *store, Lane *lane, const StoreFile *file, const uint32_t *crcs, int fd, GError **error);
    /* Optional: without these a file is written in one piece. */
    bool (*begin_parts)(Store *store, Lane *lane, Upload *upload, GError **error);
    bool (*write_part)(Store *store, Lane *lane, Upload *upload, int part, const FileRange *range, GError **error);
    bool (*complete_parts)(Store *store, Lane *lane, Upload *upload, char **etag, GError **error);
    bool (*abort_parts)(Store *store, Lane *lane, const Upload *upload, GError **error);
    /* Visits the unfinished uploads whose keys start so, as files with the upload's id for an ETag. */
    bool (*walk_uploads)(Store *store, Lane *lane, const char *start, StoreVisitor visit, void *data, GError **error);
} Backend;

typedef struct Bucket Bucket;

struct Store {
    const Backend *backend;
    char *name; /* as the user wrote it, for messages */
    Place place;
    char *root; /* a folder's path, or a web server's URL */
    char *authorization;
    Bucket *bucket;
    Meter *meter, own_meter;
    Lane *lane; /* the caller's thread's */
};

extern const Backend FOLDER_BACKEND, WEB_BACKEND, BUCKET_BACKEND;

void upload_init(Upload *upload, const char *key, int64_t size);
void upload_clear(Upload *upload);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Upload, upload_clear)

char *batch_path(const Batch *batch, const StoreFile *file);
/* Puts "cannot VERB PLACE: " before the error. Returns false. */
bool store_blame(const Store *store, const char *verb, const char *key, GError **error);
