/* What each kind of store provides to store.c. */
#pragma once

#include "spec/place.h"
#include "store/lane.h"
#include "store/sigv4.h"
#include "store/store.h"

/* A file on its way up, in one part or several. */
typedef struct {
    const StoreFile *file;
    int64_t part_size;
    int parts;
    char *upload_id;
    GPtrArray *part_tags;
} Upload;

typedef struct {
    bool (*list)(Store *store, Lane *lane, const char *key, StoreFiles *files, GError **error);
    /* Writes `range` of the file to the same offset of `range->fd`. A negative length means the whole file. */
    bool (*read)(Store *store, Lane *lane, const StoreFile *file, const FileRange *range, GError **error);
    bool (*write)(Store *store, Lane *lane, const char *key, const FileRange *range, GError **error);
    bool (*remove)(Store *store, Lane *lane, const char *key, GError **error);
    bool (*duplicate)(Store *store, Lane *lane, const char *from, const char *to, int64_t size, GError **error);
    /* Optional: without them a file is written in one piece. */
    bool (*begin_parts)(Store *store, Lane *lane, Upload *upload, GError **error);
    bool (*write_part)(Store *store, Lane *lane, Upload *upload, int part, const FileRange *range, GError **error);
    bool (*end_parts)(Store *store, Lane *lane, Upload *upload, bool complete, GError **error);
    bool reads_ranges;
} Backend;

struct Store {
    const Backend *backend;
    char *name; /* as the user wrote it, for messages */
    Place place;
    char *root; /* folder: the path; web: the URL; S3: the bucket's URL */
    char *authorization;
    AwsSettings aws;
    Meter *meter, own_meter;
    Lane *lane; /* the caller's thread's */
};

extern const Backend FOLDER_BACKEND, WEB_BACKEND, S3_BACKEND;

bool s3_open(Store *store, const StoreAccess *access, GError **error);

/* Sizes parts so that any file fits S3's limit of 10,000. */
void upload_init(Upload *upload, const StoreFile *file, bool in_parts);
void upload_clear(Upload *upload);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Upload, upload_clear)

/* Puts "cannot VERB PLACE: " before the error. Returns false. */
bool store_blame(const Store *store, const char *verb, const char *key, GError **error);
