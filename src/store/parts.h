/* How a large file is cut, and the checksums of files and parts. */
#pragma once

#include "base/error.h"
#include "store/lane.h"

typedef struct {
    int64_t file_size, size;
    int count;
} Parts;

/* So that any file fits S3's limit of 10,000 parts. */
Parts parts_of(int64_t file_size);
FileRange parts_range(const Parts *parts, int index, int fd);

/* Lanes take the parts of several files from one array of these. */
typedef struct {
    guint file; /* its position in the caller's list */
    int part;
} QueuedPart;

void parts_enqueue(GArray *queue, guint file, const Parts *parts);

uint32_t crc32c_add(uint32_t crc, const void *bytes, size_t length);
bool crc32c_of_range(const FileRange *range, uint32_t *crc, GError **error);
/* Of the whole file, from its parts'. */
uint32_t crc32c_of_whole(const Parts *parts, const uint32_t *crcs);
/* S3's "composite" checksum: that of the parts' checksums. */
uint32_t crc32c_of_checksums(const Parts *parts, const uint32_t *crcs);

/* In base64, as headers hold it. */
typedef struct {
    char text[12];
} CrcText;
CrcText crc32c_text(uint32_t crc);

/* For Content-MD5. NULL if the range cannot be read. */
char *md5_base64_of_range(const FileRange *range);

/* Whether an ETag has the form of one that S3 derives from MD5: of the object, or of its parts. */
bool etag_is_md5(const char *etag, int parts);
/* Whether the file, uploaded by mlt, would get this ETag. Reads all of it, unless the ETag's form rules that out. */
bool etag_matches_file(Lane *lane, const char *etag, int fd, int64_t size);
