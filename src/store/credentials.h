/* What a request to a store is signed with, kept fresh for as long as a job runs. */
#pragma once

#include "store/lane.h"

/* Immutable and reference-counted. With neither a key nor a token, requests are anonymous. */
typedef struct {
    char *access_key, *secret_key;
    char *token; /* AWS's session token, or Google's bearer token */
    Millis refresh_at, expires;
} Credentials;

/* `expires` may be NEVER. */
Credentials *credentials_new(const char *access_key, const char *secret_key, const char *token, Millis expires);
void credentials_unref(Credentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_unref)

typedef struct {
    const json_t *secret;
    const char *region;
    bool may_ask_machine; /* the instance's own role is meant for its own cloud's store only */
    Lane *lane;
} CredentialQuery;

typedef Credentials *(*CredentialSource)(const CredentialQuery *query, GError **error);

Credentials *aws_credentials(const CredentialQuery *query, GError **error);
Credentials *google_credentials(const CredentialQuery *query, GError **error);

/* Shared by all stores of the process that have the same source and Secret, and safe from any thread. */
typedef struct CredentialCache CredentialCache;

CredentialCache *credential_cache_for(CredentialSource source, const CredentialQuery *query);
Credentials *credential_cache_get(CredentialCache *cache, const CredentialQuery *query, GError **error);
/* The store has refused these as expired. */
void credential_cache_forget(CredentialCache *cache, const Credentials *refused);

/* For the sources: the body of a 200 reply. Any other reply is an error that names `who`. */
GString *credentials_fetch(Lane *lane, const char *who, const HttpRequest *request, GError **error);
/* A form's body from names and values in turn. A NULL value leaves its name out. */
char *credentials_form(const char *const pairs[][2], size_t count);
