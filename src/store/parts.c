#include "store/parts.h"

#include <isa-l/crc.h>
#include <openssl/evp.h>

#include "base/digest.h"
#include "base/files.h"

enum { SMALLEST_PART = 16 * 1024 * 1024, MOST_PARTS = 10000, MD5_BYTES = 16 };

#define CASTAGNOLI 0x82F63B78U /* bit-reversed, as the CRC is: the top bit is x^0 */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

Parts parts_of(int64_t file_size) {
    int64_t size = MAX(SMALLEST_PART, file_size / MOST_PARTS + 1);
    return file_size <= size ? (Parts){file_size, file_size, 1}
                             : (Parts){file_size, size, (int)((file_size + size - 1) / size)};
}

FileRange parts_range(const Parts *parts, int index, int fd) {
    int64_t offset = index * parts->size;
    return (FileRange){fd, offset, MIN(parts->size, parts->file_size - offset)};
}

void parts_enqueue(GArray *queue, guint file, const Parts *parts) {
    for (int part = 0; part < parts->count; part++)
        g_array_append_vals(queue, &(QueuedPart){file, part}, 1);
}

uint32_t crc32c_add(uint32_t crc, const void *bytes, size_t length) {
    return ~crc32_iscsi((unsigned char *)bytes, (int)length, ~crc);
}

static bool add_to_crc(void *crc, const char *bytes, size_t length) {
    *(uint32_t *)crc = crc32c_add(*(uint32_t *)crc, bytes, length);
    return true;
}

bool crc32c_of_range(const FileRange *range, uint32_t *crc, GError **error) {
    *crc = 0;
    return fd_read_range(range->fd, range->offset, range->length, add_to_crc, crc) ||
           (errno == ENODATA ? FAIL(error, ERROR_CONFLICT, "the file shrank while it was being read")
                             : FAIL_ERRNO(error, "cannot read the file"));
}

static uint32_t multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a; a <<= 1, b = (b >> 1) ^ (b & 1 ? CASTAGNOLI : 0))
        product ^= a & 0x80000000U ? b : 0;
    return product;
}

uint32_t crc32c_of_whole(const Parts *parts, const uint32_t *crcs) {
    uint32_t whole = 0;
    for (int index = 0; index < parts->count; index++) {
        /* Appending n bytes multiplies what came before by x^(8n). */
        uint32_t power = 0x00800000U;
        for (int64_t n = parts_range(parts, index, -1).length; n; n >>= 1, power = multiply(power, power))
            whole = n & 1 ? multiply(whole, power) : whole;
        whole ^= crcs[index];
    }
    return whole;
}

uint32_t crc32c_of_checksums(const Parts *parts, const uint32_t *crcs) {
    uint32_t composite = 0;
    for (int index = 0; index < parts->count; index++)
        composite = crc32c_add(composite, &(uint32_t){GUINT32_TO_BE(crcs[index])}, sizeof(uint32_t));
    return composite;
}

CrcText crc32c_text(uint32_t crc) {
    CrcText result;
    EVP_EncodeBlock((unsigned char *)result.text, (const unsigned char *)&(uint32_t){GUINT32_TO_BE(crc)}, sizeof crc);
    return result;
}

bool etag_is_md5(const char *etag, int parts) {
    if (!etag)
        return false;
    etag += *etag == '"';
    size_t digits = strspn(etag, "0123456789abcdef");
    return digits == (size_t)2 * MD5_BYTES && (etag[digits] == '-' ? strtol(etag + digits + 1, NULL, 10) : 1) == parts;
}

static bool add_to_digest(void *context, const char *bytes, size_t length) {
    return EVP_DigestUpdate(context, bytes, length);
}

static bool md5_of_range(const FileRange *range, unsigned char *digest) {
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return EVP_DigestInit(context, EVP_md5()) &&
           fd_read_range(range->fd, range->offset, range->length, add_to_digest, context) &&
           EVP_DigestFinal(context, digest, NULL);
}

char *md5_base64_of_range(const FileRange *range) {
    unsigned char digest[MD5_BYTES];
    return md5_of_range(range, digest) ? g_base64_encode(digest, sizeof digest) : NULL;
}

typedef struct {
    Parts parts;
    int fd;
    unsigned char *digests;
} PartDigests;

static bool digest_part(void *data, G_GNUC_UNUSED Lane *lane, size_t index, GError **error) {
    const PartDigests *work = data;
    FileRange range = parts_range(&work->parts, (int)index, work->fd);
    return md5_of_range(&range, work->digests + index * MD5_BYTES) || FAIL_ERRNO(error, "cannot read the file");
}

bool etag_matches_file(Lane *lane, const char *etag, int fd, int64_t size) {
    Parts parts = etag_is_md5(etag, 1) ? (Parts){size, size, 1} : parts_of(size);
    g_autofree unsigned char *digests = g_malloc((size_t)parts.count * MD5_BYTES);
    if (!etag_is_md5(etag, parts.count) ||
        !lanes_run(lane, FEW_LANES, (size_t)parts.count, digest_part, &(PartDigests){parts, fd, digests}, NULL))
        return false;
    if (strchr(etag, '-'))
        EVP_Digest(digests, (size_t)parts.count * MD5_BYTES, digests, NULL, EVP_md5(), NULL);
    g_autofree char *hex = hex_of(digests, MD5_BYTES);
    return strstr(etag, hex) != NULL;
}
