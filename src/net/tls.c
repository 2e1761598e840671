#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

static bool fail_tls(GError **error, const char *what) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return FAIL(error, ERROR_FAILED, "%s: %s", what, reason ? reason : "unknown TLS error");
}

static char *bio_text(BIO *bio) {
    char *bytes = NULL;
    long length = BIO_get_mem_data(bio, &bytes);
    return g_strndup(bytes, (size_t)length);
}

bool tls_identity_new(const char *name, Millis lifetime, char **certificate, char **key, GError **error) {
    g_autoptr(EVP_PKEY) pair = EVP_EC_gen("P-256");
    g_autoptr(X509) x509 = X509_new();
    g_autoptr(BIO) certificate_pem = BIO_new(BIO_s_mem());
    g_autoptr(BIO) key_pem = BIO_new(BIO_s_mem());
    X509_NAME *subject = X509_get_subject_name(x509);
    bool ok =
        pair && X509_set_pubkey(x509, pair) && ASN1_INTEGER_set_int64(X509_get_serialNumber(x509), g_get_real_time()) &&
        /* Valid since yesterday, for nodes whose clock is behind. */
        X509_time_adj_ex(X509_getm_notBefore(x509), -1, 0, NULL) &&
        X509_time_adj_ex(X509_getm_notAfter(x509), 0, lifetime / 1000, NULL) &&
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8, (const unsigned char *)name, -1, -1, 0) &&
        X509_set_issuer_name(x509, subject) && X509_sign(x509, pair, EVP_sha256()) &&
        PEM_write_bio_X509(certificate_pem, x509) && PEM_write_bio_PrivateKey(key_pem, pair, NULL, NULL, 0, NULL, NULL);
    if (!ok)
        return fail_tls(error, "cannot make a certificate");
    *certificate = bio_text(certificate_pem);
    *key = bio_text(key_pem);
    return true;
}

static SSL_CTX *context_new(const SSL_METHOD *method) {
    SSL_CTX *context = SSL_CTX_new(method);
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

SSL_CTX *tls_server_new(const char *certificate, const char *key, GError **error) {
    g_autoptr(BIO) certificate_pem = BIO_new_mem_buf(certificate, -1);
    g_autoptr(BIO) key_pem = BIO_new_mem_buf(key, -1);
    g_autoptr(X509) x509 = PEM_read_bio_X509(certificate_pem, NULL, NULL, NULL);
    g_autoptr(EVP_PKEY) pair = PEM_read_bio_PrivateKey(key_pem, NULL, NULL, NULL);
    g_autoptr(SSL_CTX) context = context_new(TLS_server_method());
    if (x509 && pair && SSL_CTX_use_certificate(context, x509) && SSL_CTX_use_PrivateKey(context, pair))
        return g_steal_pointer(&context);
    fail_tls(error, "cannot load the certificate and its key");
    return NULL;
}

static X509_STORE *load_certificates(const char *file, const char *pem) {
    g_autoptr(BIO) source = pem ? BIO_new_mem_buf(pem, -1) : BIO_new_file(file, "r");
    X509_STORE *store = X509_STORE_new();
    int count = 0;
    for (X509 *x509; source && (x509 = PEM_read_bio_X509(source, NULL, NULL, NULL)); X509_free(x509))
        count += X509_STORE_add_cert(store, x509);
    ERR_clear_error();
    /* As in libcurl and Go, an intermediate CA may be all that a user has been given. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_TRUSTED_FIRST);
    if (!count)
        g_clear_pointer(&store, X509_STORE_free);
    return store;
}

bool tls_trust(SSL_CTX *context, const char *file, const char *pem) {
    static GMutex lock;
    static GData *stores;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const char *name = pem ? pem : file ? file : "";
    X509_STORE *store = g_datalist_get_data(&stores, name);
    if (!store && (store = load_certificates(name, pem)))
        g_datalist_set_data(&stores, name, store);
    if (store)
        SSL_CTX_set1_cert_store(context, store);
    return store != NULL;
}

SSL_CTX *tls_client_new(const char *trusted_certificates, GError **error) {
    g_autoptr(SSL_CTX) context = context_new(TLS_client_method());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return tls_trust(context, NULL, trusted_certificates) ||
                   FAIL(error, ERROR_FAILED, "there is no certificate to trust")
               ? g_steal_pointer(&context)
               : NULL;
}
