/* One request to a bucket of an S3 store, or of Google's through its XML API: addressed, signed and retried. */
#pragma once

#include "store/backend.h"

Bucket *bucket_open(const Place *place, const StoreAccess *access, Meter *meter, GError **error);
void bucket_close(Bucket *bucket);
bool bucket_is_google(const Bucket *bucket);
bool bucket_uses_tls(const Bucket *bucket);

typedef struct BucketCall {
    const char *method;
    const char *key; /* whole and not encoded; NULL addresses the bucket */
    const char *query;
    const char *const *headers;
    const char *body;
    const FileRange *body_file; /* sent with a checksum, which the store verifies */
    Sink *sink;
    /* Judges a good reply further; ERROR_TRANSIENT asks for another try. */
    bool (*check)(const Bucket *bucket, Lane *lane, const struct BucketCall *call, GError **error);

    const HttpResponse *response; /* until the lane's next request */
    json_t *reply;                /* its XML, if it has any */
    CrcText body_crc;
} BucketCall;

void bucket_call_clear(BucketCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BucketCall, bucket_call_clear)

bool bucket_send(Bucket *bucket, Lane *lane, BucketCall *call, GError **error);

/* The root URL of a bucket at Amazon, for a NULL endpoint, or at another store. Pure. */
char *bucket_url(const char *endpoint, const char *region, const char *name, const char *addressing_style);
