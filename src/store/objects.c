/* A bucket as a store: S3's operations on objects. */
#include <curl/curl.h>
#include <inttypes.h>

#include "base/text.h"
#include "store/bucket.h"

#define LARGEST_COPY ((int64_t)5 << 30)
#define CHECKSUM_MODE "x-amz-checksum-mode:ENABLED"
/* Tells a later download that the object's parts are the ones that it reads, so that their checksums can be compared.
 */
#define PART_SIZE_HEADER "x-amz-meta-mlt-part-size"

static char *full_key(const Store *store, const char *key) {
    return *store->place.path ? place_join(store->place.path, key) : g_strdup(key);
}

static const char *relative_key(const Store *store, const char *full) {
    size_t length = strlen(store->place.path);
    return full + length + (length && full[length]);
}

static char *listed_key(const json_t *reply, const json_t *entry) {
    char *given = g_strdup(json_text_or(entry, "Key", ""));
    if (json_at(reply, "EncodingType"))
        text_take(&given, g_uri_unescape_string(g_strdelimit(given, "+", ' '), NULL));
    return given;
}

/* Adds the root to `found` if it is an object. */
static bool find_single_object(Store *store, Lane *lane, StoreFiles *found, GError **error) {
    g_auto(BucketCall) call = {"HEAD", store->place.path};
    g_autoptr(GError) failure = NULL;
    /* The reply to a HEAD has no body to say what is wrong, so a refusal is left for the listing to explain. */
    if (!bucket_send(store->bucket, lane, &call, &failure))
        return !error_is(failure, ERROR_TRANSIENT) || FAIL(error, ERROR_TRANSIENT, "%s", failure->message);
    const char *size = http_header(call.response, "Content-Length"),
               *time = http_header(call.response, "Last-Modified"), *etag = http_header(call.response, "ETag");
    /* SeaweedFS answers for a folder too. */
    if (size && etag && !text_contains_any(http_header(call.response, "Content-Type"), WORDS("directory")))
        store_files_add(found, &(StoreFile){"", etag, NULL, g_ascii_strtoll(size, NULL, 10),
                                            (time ? curl_getdate(time, NULL) : 0) * 1000000000});
    return true;
}

static bool list(Store *store, Lane *lane, const char *folder, StoreVisitor visit, void *data, bool *any,
                 GError **error) {
    /* The closing slash keeps data-old out of a listing of data. */
    g_autofree char *full = full_key(store, folder), *prefix = g_strconcat(full, *full ? "/" : "", NULL);
    g_autofree char *escaped_prefix = g_uri_escape_string(prefix, NULL, false), *token = NULL;
    do {
        g_autofree char *query =
            g_strdup_printf("%s%s%sencoding-type=url&list-type=2&prefix=%s", token ? "continuation-token=" : "",
                            token ? token : "", token ? "&" : "", escaped_prefix);
        g_auto(BucketCall) call = {"GET", .query = query};
        if (!bucket_send(store->bucket, lane, &call, error))
            return false;
        JSON_EACH (entry, json_at(call.reply, "Contents")) {
            g_autofree char *key = listed_key(call.reply, entry);
            if (!key || !g_str_has_prefix(key, prefix) || text_equal(key, prefix))
                continue;
            *any = true;
            visit(data, &(StoreFile){relative_key(store, key), json_text_at(entry, "ETag"), NULL,
                                     g_ascii_strtoll(json_text_or(entry, "Size", "0"), NULL, 10),
                                     timestamp_parse(json_text_at(entry, "LastModified")) * 1000000});
        }
        const char *next = text_equal(json_text_at(call.reply, "IsTruncated"), "true")
                               ? json_text_or(call.reply, "NextContinuationToken", "")
                               : NULL;
        if (next && !*next)
            return FAIL(error, ERROR_FAILED, "the store cut the listing short and does not say how to go on");
        text_take(&token, next ? g_uri_escape_string(next, NULL, false) : NULL);
    } while (token);
    return true;
}

static bool walk(Store *store, Lane *lane, const char *folder, StoreVisitor visit, void *data, GError **error) {
    /* The object first: credentials may be allowed to read it, but not to list its bucket. */
    g_autoptr(StoreFiles) single = store_files_new();
    if (!*folder && *store->place.path && !g_str_has_suffix(store->name, "/") &&
        !find_single_object(store, lane, single, error))
        return false;
    const StoreFile *object = single->len ? single->pdata[0] : NULL;
    /* Some tools mark a folder with an empty object of its name. */
    bool has_files = false;
    if ((!object || !object->size) && !list(store, lane, folder, visit, data, &has_files, error))
        return false;
    if (object && !has_files)
        visit(data, object);
    return true;
}

/* The object's CRC32C in base64, as a reply gives it; for one of parts, S3 adds "-COUNT". */
static char *stated_crc(const HttpResponse *response) {
    g_autofree char *google = http_header_values(response, "x-goog-hash");
    const char *found = google ? strstr(google, "crc32c=") : NULL;
    return found ? g_strndup(found + strlen("crc32c="), 8) : g_strdup(http_header(response, "x-amz-checksum-crc32c"));
}

#define MISMATCH "what arrived does not match the store's checksum"

/* `crcs` has one for each part that the object was read in. True too if the store states nothing to check against. */
static bool is_sound(const Bucket *bucket, Lane *lane, const HttpResponse *response, const Parts *parts,
                     const uint32_t *crcs, int fd) {
    g_autofree char *crc = stated_crc(response);
    const char *etag = http_header(response, "ETag"), *part_size = http_header(response, PART_SIZE_HEADER);
    bool same_parts = part_size && g_ascii_strtoll(part_size, NULL, 10) == parts->size;
    if (crc && !strchr(crc, '-'))
        return text_equal(crc, crc32c_text(crc32c_of_whole(parts, crcs)).text);
    if (crc && same_parts && g_ascii_strtoll(strchr(crc, '-') + 1, NULL, 10) == parts->count)
        return g_str_has_prefix(crc, crc32c_text(crc32c_of_checksums(parts, crcs)).text);
    /* MD5 is slow, so it stands in only where TLS does not guard the way. An encrypted object's ETag is no MD5. */
    bool has_md5 = !http_header(response, "x-amz-server-side-encryption") &&
                   (same_parts ? etag_is_md5(etag, parts->count) : etag_is_md5(etag, 1) && !strchr(etag, '-'));
    return bucket_uses_tls(bucket) || !has_md5 || etag_matches_file(lane, etag, fd, parts->file_size);
}

static bool check_whole_object(const Bucket *bucket, Lane *lane, const BucketCall *call, GError **error) {
    const Sink *sink = call->sink;
    return is_sound(bucket, lane, call->response, &(Parts){sink->received, sink->received, 1}, &sink->crc,
                    sink->range.fd) ||
           FAIL(error, ERROR_TRANSIENT, MISMATCH);
}

static bool read_object(Store *store, Lane *lane, const StoreFile *file, Sink *sink, GError **error) {
    const FileRange *range = &sink->range;
    bool whole = range->length < 0 || range->length == file->size, google = bucket_is_google(store->bucket);
    g_autofree char *key = full_key(store, file->key),
                    *match = file->etag ? g_strconcat("if-match:", file->etag, NULL) : NULL;
    g_autofree char *bytes =
        whole ? NULL
              : g_strdup_printf("range:bytes=%" PRId64 "-%" PRId64, range->offset, range->offset + range->length - 1);
    /* Unless it is asked for gzip, Google unpacks an object that was stored so. */
    const char *mode = google ? "accept-encoding:gzip" : CHECKSUM_MODE;
    g_auto(BucketCall) call = {
        "GET",        key,
        NULL,         whole ? WORDS(mode, match) : google ? WORDS(bytes, mode, match) : WORDS(bytes, match),
        .sink = sink, whole ? check_whole_object : NULL};
    return bucket_send(store->bucket, lane, &call, error);
}

static bool verify_parts(Store *store, Lane *lane, const StoreFile *file, const uint32_t *crcs, int fd,
                         GError **error) {
    g_autofree char *key = full_key(store, file->key),
                    *match = file->etag ? g_strconcat("if-match:", file->etag, NULL) : NULL;
    g_auto(BucketCall) call = {"HEAD", key, NULL,
                               WORDS(bucket_is_google(store->bucket) ? "accept-encoding:gzip" : CHECKSUM_MODE, match)};
    if (!bucket_send(store->bucket, lane, &call, error))
        return false;
    Parts parts = parts_of(file->size);
    return is_sound(store->bucket, lane, call.response, &parts, crcs, fd) || FAIL(error, ERROR_CONFLICT, MISMATCH);
}

static char *etag_of(const BucketCall *call) {
    return g_strdup(json_text_or(call->reply, "ETag", http_header(call->response, "ETag")));
}

static bool write_object(Store *store, Lane *lane, const char *relative, const FileRange *range, char **etag,
                         GError **error) {
    g_autofree char *key = full_key(store, relative);
    g_auto(BucketCall) call = {"PUT", key, .body_file = range};
    if (!bucket_send(store->bucket, lane, &call, error))
        return false;
    *etag = etag_of(&call);
    return true;
}

static bool remove_object(Store *store, Lane *lane, const char *relative, GError **error) {
    g_autofree char *key = full_key(store, relative);
    g_auto(BucketCall) call = {"DELETE", key};
    return bucket_send(store->bucket, lane, &call, error);
}

static bool begin_upload(Store *store, Lane *lane, Upload *upload, bool with_checksums, GError **error) {
    g_autofree char *key = full_key(store, upload->key),
                    *part_size = g_strdup_printf(PART_SIZE_HEADER ":%" PRId64, upload->parts.size);
    g_auto(BucketCall) call = {"POST", key, "uploads=",
                               WORDS("content-type:application/octet-stream",
                                     with_checksums ? "x-amz-checksum-algorithm:CRC32C" : NULL, part_size),
                               ""};
    if (!bucket_send(store->bucket, lane, &call, error))
        return false;
    upload->id = g_strdup(json_text_or(call.reply, "UploadId", ""));
    return true;
}

static bool begin_parts(Store *store, Lane *lane, Upload *upload, GError **error) {
    return begin_upload(store, lane, upload, !bucket_is_google(store->bucket), error);
}

/* A call about an upload, and about one of its parts unless `part` is negative. */
static bool send_for_upload(Store *store, Lane *lane, const Upload *upload, int part, BucketCall *call,
                            GError **error) {
    g_autofree char *key = full_key(store, upload->key), *id = g_uri_escape_string(upload->id, NULL, false);
    g_autofree char *query =
        part < 0 ? g_strconcat("uploadId=", id, NULL) : g_strdup_printf("partNumber=%d&uploadId=%s", part + 1, id);
    call->key = key;
    call->query = query;
    if (!bucket_send(store->bucket, lane, call, error)) {
        if (!error || !error_is(*error, ERROR_NOT_FOUND))
            return false;
        /* Also after a completion whose reply was lost. Sending the file again is right either way. */
        g_clear_error(error);
        return FAIL(error, ERROR_CONFLICT, "the store dropped the upload; another process may have sent the same key");
    }
    if (part < 0)
        return true;
    g_autofree char *etag = etag_of(call);
    upload->tags[part] = call->body_file && !bucket_is_google(store->bucket)
                             ? g_markup_printf_escaped("<ETag>%s</ETag><ChecksumCRC32C>%s</ChecksumCRC32C>",
                                                       etag ? etag : "", call->body_crc.text)
                             : g_markup_printf_escaped("<ETag>%s</ETag>", etag ? etag : "");
    return true;
}

static bool write_part(Store *store, Lane *lane, Upload *upload, int part, const FileRange *range, GError **error) {
    g_auto(BucketCall) call = {"PUT", .body_file = range};
    return send_for_upload(store, lane, upload, part, &call, error);
}

static bool complete_parts(Store *store, Lane *lane, Upload *upload, char **etag, GError **error) {
    g_autoptr(GString) body = g_string_new("<CompleteMultipartUpload>");
    for (int part = 0; part < upload->parts.count; part++)
        g_string_append_printf(body, "<Part><PartNumber>%d</PartNumber>%s</Part>", part + 1, upload->tags[part]);
    g_auto(BucketCall) call = {"POST", .headers = WORDS("content-type:application/xml"),
                               g_string_append(body, "</CompleteMultipartUpload>")->str};
    if (!send_for_upload(store, lane, upload, -1, &call, error))
        return false;
    *etag = etag_of(&call);
    return true;
}

static bool abort_parts(Store *store, Lane *lane, const Upload *upload, GError **error) {
    g_auto(BucketCall) call = {"DELETE"};
    return send_for_upload(store, lane, upload, -1, &call, error);
}

/* One page is enough: what it leaves out is found the next time. */
static bool walk_uploads(Store *store, Lane *lane, const char *start, StoreVisitor visit, void *data, GError **error) {
    g_autofree char *prefix = full_key(store, start), *escaped = g_uri_escape_string(prefix, NULL, false),
                    *query = g_strconcat("prefix=", escaped, "&uploads=", NULL);
    g_auto(BucketCall) call = {"GET", .query = query};
    if (!bucket_send(store->bucket, lane, &call, error))
        return false;
    size_t root_length = strlen(store->place.path);
    JSON_EACH (entry, json_at(call.reply, "Upload")) {
        const char *key = json_text_or(entry, "Key", "");
        if (g_str_has_prefix(key, prefix) && (!root_length || !key[root_length] || key[root_length] == '/'))
            visit(data, &(StoreFile){relative_key(store, key), json_text_or(entry, "UploadId", ""),
                                     .modified = timestamp_parse(json_text_at(entry, "Initiated")) * 1000000});
    }
    return true;
}

static bool copy_in_parts(Store *store, Lane *lane, const StoreFile *file, const char *source, const char *match,
                          char **etag, GError **error) {
    g_auto(Upload) upload = {0};
    upload_init(&upload, file->key, file->size);
    /* No bytes pass through us, so the parts can be as large as S3 allows. */
    upload.parts = (Parts){file->size, LARGEST_COPY, (int)((file->size + LARGEST_COPY - 1) / LARGEST_COPY)};
    bool ok = begin_upload(store, lane, &upload, false, error);
    for (int part = 0; ok && part < upload.parts.count; part++) {
        FileRange range = parts_range(&upload.parts, part, -1);
        g_autofree char *bytes = g_strdup_printf("x-amz-copy-source-range:bytes=%" PRId64 "-%" PRId64, range.offset,
                                                 range.offset + range.length - 1);
        g_auto(BucketCall) call = {"PUT", .headers = WORDS(source, bytes, match), ""};
        ok = send_for_upload(store, lane, &upload, part, &call, error);
    }
    ok = ok && complete_parts(store, lane, &upload, etag, error);
    if (!ok && upload.id)
        abort_parts(store, lane, &upload, NULL);
    return ok;
}

static bool copy_object(Store *store, Lane *lane, Store *from, const StoreFile *file, char **etag, GError **error) {
    const char *header = bucket_is_google(store->bucket) ? "x-goog-copy-source" : "x-amz-copy-source";
    g_autofree char *from_key = full_key(from, file->path ? file->path : file->key),
                    *escaped = g_uri_escape_string(from_key, "/", false);
    g_autofree char *source = g_strdup_printf("%s:/%s/%s", header, from->place.host, escaped),
                    *key = full_key(store, file->key);
    g_autofree char *match = file->etag ? g_strconcat(header, "-if-match:", file->etag, NULL) : NULL;
    if (file->size > LARGEST_COPY && !bucket_is_google(store->bucket))
        return copy_in_parts(store, lane, file, source, match, etag, error);
    /* One request copies one version, so it needs no condition, which SeaweedFS gets wrong for an object of parts. */
    g_auto(BucketCall) call = {"PUT", key, NULL, WORDS(source), ""};
    if (!bucket_send(store->bucket, lane, &call, error))
        return false;
    *etag = etag_of(&call);
    return true;
}

const Backend BUCKET_BACKEND = {
    .walk = walk,
    .read = read_object,
    .write = write_object,
    .remove = remove_object,
    .copy = copy_object,
    .reads_ranges = true,
    .verify_parts = verify_parts,
    .begin_parts = begin_parts,
    .write_part = write_part,
    .complete_parts = complete_parts,
    .abort_parts = abort_parts,
    .walk_uploads = walk_uploads,
};
