#include "base/digest.h"

#include <errno.h>
#include <glib.h>
#include <openssl/hmac.h>
#include <sys/random.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

char *hex_of(const unsigned char *bytes, size_t length) {
    char *hex = g_malloc0(length * 2 + 1);
    for (size_t i = 0; i < length * 2; i++)
        hex[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    return hex;
}

char *sha256_hex(const void *bytes, size_t length) {
    unsigned char hash[SHA256_BYTES];
    EVP_Digest(bytes, length, hash, NULL, EVP_sha256(), NULL);
    return hex_of(hash, sizeof hash);
}

char *sha256_hex_of_file(int fd, int64_t offset, int64_t length) {
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    EVP_DigestInit(context, EVP_sha256());
    unsigned char chunk[65536];
    for (int64_t done = 0; done < length;) {
        errno = ENODATA;
        ssize_t got = pread(fd, chunk, MIN(sizeof chunk, (size_t)(length - done)), offset + done);
        if (got <= 0)
            return NULL;
        EVP_DigestUpdate(context, chunk, (size_t)got);
        done += got;
    }
    EVP_DigestFinal(context, chunk, NULL);
    return hex_of(chunk, SHA256_BYTES);
}

void hmac_sha256(const void *key, size_t key_length, const char *text, unsigned char result[SHA256_BYTES]) {
    HMAC(EVP_sha256(), key, (int)key_length, (const unsigned char *)text, strlen(text), result, NULL);
}

char *random_hex(size_t bytes) {
    g_autofree unsigned char *random = g_malloc(bytes);
    if (getrandom(random, bytes, 0) != (ssize_t)bytes)
        g_error("the kernel gave no random bytes");
    return hex_of(random, bytes);
}
