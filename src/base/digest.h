#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <xxhash.h>

enum { SHA256_BYTES = 32 };

/* `text` needs room for two digits a byte and a NUL. */
void hex_write(char *text, const void *bytes, size_t length);
char *hex_of(const void *bytes, size_t length);
/* Unguessable, with two hex digits for each byte. */
char *random_hex(size_t bytes);

char *sha256_hex(const void *bytes, size_t length);
/* `result` may be the key. */
void hmac_sha256(const void *key, size_t key_length, const char *text, unsigned char result[SHA256_BYTES]);

/* XXH3-128 of a whole open file. Each piece also goes to `take`, if set, as for fd_read_range. */
bool content_hash(int fd, bool (*take)(void *data, const char *bytes, size_t length), void *data, XXH128_hash_t *hash);
char *content_hash_text(XXH128_hash_t hash);
