/* Which S3 store to talk to, and as whom. */
#pragma once

#include "store/store.h"

typedef struct {
    char *access_key, *secret_key, *session_token; /* no access key: requests go unsigned */
    char *region, *endpoint;
    char *ca_file, *ca_pem;
} AwsSettings;

/* From the Secret if it has any AWS_* key, else from the environment; never from a mix of the two. */
void aws_settings_load(AwsSettings *settings, const StoreAccess *access);
void aws_settings_clear(AwsSettings *settings);
