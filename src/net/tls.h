/* Certificates, and TLS between agents and the operator. */
#pragma once

#include <openssl/ssl.h>

#include "base/clock.h"
#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* Makes a key and a self-signed certificate for it, as PEM. */
bool tls_identity_new(const char *name, Millis lifetime, char **certificate, char **key, GError **error);

SSL_CTX *tls_server_new(const char *certificate, const char *key, GError **error);
SSL_CTX *tls_client_new(const char *trusted_certificates, GError **error);

/* Trusts exactly the certificates in `pem` or, for NULL, in `file`. Each set is parsed once and then shared. */
bool tls_trust(SSL_CTX *context, const char *file, const char *pem);
