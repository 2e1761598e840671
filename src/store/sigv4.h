/* AWS request signing. libcurl 7.88 signs `?uploads` and unsorted queries wrongly, so this is ours. */
#pragma once

#include "base/clock.h"
#include "store/aws.h"

typedef struct {
    const char *method, *host;
    const char *path;           /* percent-encoded */
    const char *query;          /* percent-encoded and sorted, with = after every name */
    const char *const *headers; /* "name:value" in lower case; all are signed */
    const char *payload_hash;
    Millis time;
} SigningInput;

/* The request's headers with the date, the hash and the signature added. */
GStrv sigv4_sign(const AwsSettings *settings, const SigningInput *input);
