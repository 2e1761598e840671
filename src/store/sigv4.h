/* AWS request signing. libcurl 7.88 signs `?uploads` and unsorted queries wrongly, so this is ours. */
#pragma once

#include "store/credentials.h"

typedef struct {
    const char *service, *region, *method;
    const char *address;        /* the URL without its query, percent-encoded, and with a path */
    const char *query;          /* percent-encoded and sorted, with = after every name */
    const char *const *headers; /* "name:value" in lower case; all are signed */
    const char *payload_hash;
    Millis time;
} SigningInput;

/* The request's headers with the date, the hash and, unless the credentials are anonymous, the signature added. */
GStrv sigv4_sign(const Credentials *credentials, const SigningInput *input);

const char *aws_domain(const char *region);
