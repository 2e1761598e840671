#include "base/digest.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include "base/files.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

void hex_write(char *text, const void *bytes, size_t length) {
    for (const unsigned char *byte = bytes; length--; byte++) {
        *text++ = "0123456789abcdef"[*byte >> 4];
        *text++ = "0123456789abcdef"[*byte & 15];
    }
    *text = '\0';
}

char *hex_of(const void *bytes, size_t length) {
    char *text = g_malloc(length * 2 + 1);
    hex_write(text, bytes, length);
    return text;
}

char *random_hex(size_t bytes) {
    g_autofree unsigned char *random = g_malloc(bytes);
    if (getrandom(random, bytes, 0) != (ssize_t)bytes)
        g_error("the kernel gave no random bytes");
    return hex_of(random, bytes);
}

/* OpenSSL's one-call functions look the algorithm up each time, which costs more than hashing a request. */
char *sha256_hex(const void *bytes, size_t length) {
    static EVP_MD *algorithm;
    if (g_once_init_enter(&algorithm))
        g_once_init_leave(&algorithm, EVP_MD_fetch(NULL, "SHA256", NULL));
    unsigned char hash[SHA256_BYTES];
    EVP_Digest(bytes, length, hash, NULL, algorithm, NULL);
    return hex_of(hash, sizeof hash);
}

void hmac_sha256(const void *key, size_t key_length, const char *text, unsigned char result[SHA256_BYTES]) {
    static GPrivate of_thread = G_PRIVATE_INIT((GDestroyNotify)EVP_MAC_CTX_free);
    EVP_MAC_CTX *context = g_private_get(&of_thread);
    if (!context) {
        EVP_MAC *algorithm = EVP_MAC_fetch(NULL, "HMAC", NULL);
        g_private_set(&of_thread, context = EVP_MAC_CTX_new(algorithm));
        EVP_MAC_CTX_set_params(
            context, (OSSL_PARAM[]){OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 6), OSSL_PARAM_END});
        EVP_MAC_free(algorithm);
    }
    EVP_MAC_init(context, key, key_length, NULL);
    EVP_MAC_update(context, (const unsigned char *)text, strlen(text));
    EVP_MAC_final(context, result, NULL, SHA256_BYTES);
}

typedef struct {
    XXH3_state_t *state;
    bool (*take)(void *data, const char *bytes, size_t length);
    void *data;
} Hashing;

static bool hash_piece(void *data, const char *bytes, size_t length) {
    const Hashing *hashing = data;
    XXH3_128bits_update(hashing->state, bytes, length);
    return !hashing->take || hashing->take(hashing->data, bytes, length);
}

bool content_hash(int fd, bool (*take)(void *data, const char *bytes, size_t length), void *data, XXH128_hash_t *hash) {
    g_autoptr(XXH3_state_t) state = XXH3_createState();
    XXH3_128bits_reset(state);
    bool ok = fd_read_range(fd, 0, -1, hash_piece, &(Hashing){state, take, data});
    *hash = XXH3_128bits_digest(state);
    return ok;
}

char *content_hash_text(XXH128_hash_t hash) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, hash);
    return hex_of(canonical.digest, sizeof canonical.digest);
}
