#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SHA256_BYTES = 32 };

char *hex_of(const unsigned char *bytes, size_t length);
char *sha256_hex(const void *bytes, size_t length);
/* Of a range of an open file; NULL, with errno set, if it cannot be read whole. */
char *sha256_hex_of_file(int fd, int64_t offset, int64_t length);
/* `result` may be the key. */
void hmac_sha256(const void *key, size_t key_length, const char *text, unsigned char result[SHA256_BYTES]);
/* Unguessable, with two hex digits for each byte. */
char *random_hex(size_t bytes);
