#include <inttypes.h>

#include "base/digest.h"
#include "base/text.h"
#include "store/backend.h"
#include "store/s3_xml.h"

#define LARGEST_COPY ((int64_t)5 << 30)

typedef struct {
    const char *method;
    const char *key; /* NULL addresses the bucket */
    const char *query;
    const char *const *headers;
    const char *body;
    const FileRange *body_file, *sink;
    Store *store;
    json_t *reply; /* its XML, and for an object the ETag, Size and LastModified headers */
} Call;

static void call_clear(Call *call) {
    json_decref(call->reply);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)

bool s3_open(Store *store, const StoreAccess *access, GError **error) {
    AwsSettings *aws = &store->aws;
    const char *bucket = store->place.host;
    aws_settings_load(aws, access);
    if (!aws->access_key != !aws->secret_key)
        return FAIL(error, ERROR_FAILED, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
    if (aws->endpoint && !text_matches(aws->endpoint, "^https?://[^/@]+"))
        return FAIL(error, ERROR_FAILED, "AWS_ENDPOINT_URL must start with http:// or https://");
    const char *domain = g_str_has_prefix(aws->region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    if (aws->endpoint)
        store->root = place_join(aws->endpoint, bucket);
    else if (text_matches(bucket, "^[-a-z0-9]+$"))
        store->root = g_strdup_printf("https://%s.s3.%s.%s", bucket, aws->region, domain);
    else /* Amazon's certificate covers no bucket name with a dot. */
        store->root = g_strdup_printf("https://s3.%s.%s/%s", aws->region, domain, bucket);
    return true;
}

static char *full_key(const Store *store, const char *key) {
    return *store->place.path ? place_join(store->place.path, key) : g_strdup(key);
}

static char *escaped_key(const Store *store, const char *key) {
    g_autofree char *full = full_key(store, key);
    return g_uri_escape_string(full, "/", false);
}

static bool judge_reply(void *data, const HttpResponse *response, GError **error) {
    Call *call = data;
    json_take(&call->reply, s3_xml_parse(response->body->str, response->body->len));
    /* A copy or a completion can fail after its status line went out. */
    if (response->status / 100 != 2 || text_equal(json_text_at(call->reply, ""), "Error"))
        return s3_explain(response->status, call->reply, call->store->place.host, call->store->aws.access_key, error);
    if (response->body->len && !call->reply)
        return FAIL(error, ERROR_FAILED, "%s does not answer as an S3 store does", call->store->root);
    if (!call->reply)
        call->reply = json_pack("{s:o*, s:o*, s:o*}", "ETag", json_text(http_header(response, "ETag")), "Size",
                                json_text(http_header(response, "Content-Length")), "LastModified",
                                json_text(http_header(response, "Last-Modified")));
    return true;
}

static bool send_call(Store *store, Lane *lane, Call *call, GError **error) {
    const char *body = call->body ? call->body : "", *query = call->query ? call->query : "";
    const FileRange *file = call->body_file;
    /* The store checks the body against this hash, so a damaged upload is refused. */
    g_autofree char *hash =
        file ? sha256_hex_of_file(file->fd, file->offset, file->length) : sha256_hex(body, strlen(body));
    if (!hash)
        return FAIL_ERRNO(error, "cannot read the file");
    g_autofree char *key = call->key ? escaped_key(store, call->key) : g_strdup("");
    g_autofree char *address = g_strconcat(store->root, "/", key, NULL);
    const char *authority = strstr(address, "://") + 3, *path = strchr(authority, '/');
    g_autofree char *host = g_strndup(authority, (size_t)(path - authority));
    g_auto(GStrv) headers = sigv4_sign(
        &store->aws, &(SigningInput){call->method, host, path, query, call->headers, hash, g_get_real_time() / 1000});
    g_autofree char *url = g_strconcat(address, *query ? "?" : "", query, NULL);
    HttpRequest request = {.method = call->method,
                           .url = url,
                           .headers = (const char *const *)headers,
                           .body = call->body,
                           .body_length = strlen(body),
                           .body_file = file,
                           .route = {.ca_file = store->aws.ca_file, .ca_pem = store->aws.ca_pem}};
    /* The store may be silent for minutes while it copies or joins parts. */
    request.stall_timeout = call->body ? MINUTES(10) : 0;
    call->store = store;
    return lane_fetch(lane, &request, call->sink, judge_reply, call, error);
}

static void add_object(StoreFiles *files, const char *key, const json_t *object) {
    StoreFile *file = store_files_add(files, key, NULL, g_ascii_strtoll(json_text_or(object, "Size", "0"), NULL, 10));
    file->etag = g_strdup(json_text_at(object, "ETag"));
    file->modified = timestamp_parse(json_text_at(object, "LastModified"));
}

static bool list_single_object(Store *store, Lane *lane, StoreFiles *files, GError **error) {
    g_auto(Call) call = {.method = "HEAD", .key = ""};
    g_autoptr(GError) failure = NULL;
    if (send_call(store, lane, &call, &failure))
        add_object(files, "", call.reply);
    else if (error_is(failure, ERROR_TRANSIENT))
        return FAIL(error, ERROR_TRANSIENT, "%s", failure->message);
    return true;
}

static bool s3_list(Store *store, Lane *lane, const char *folder, StoreFiles *files, GError **error) {
    /* The closing slash keeps data-old out of a listing of data. */
    g_autofree char *full = full_key(store, folder), *prefix = g_strconcat(full, *full ? "/" : "", NULL);
    g_autofree char *escaped_prefix = g_uri_escape_string(prefix, NULL, false), *token = NULL;
    size_t root_length = *store->place.path ? strlen(store->place.path) + 1 : 0;
    do {
        g_autofree char *query =
            g_strdup_printf("%s%s%sencoding-type=url&list-type=2&prefix=%s", token ? "continuation-token=" : "",
                            token ? token : "", token ? "&" : "", escaped_prefix);
        g_auto(Call) call = {.method = "GET", .query = query};
        if (!send_call(store, lane, &call, error))
            return false;
        JSON_EACH (object, json_at(call.reply, "Contents")) {
            g_autofree char *given = g_strdup(json_text_or(object, "Key", ""));
            g_autofree char *key = json_at(call.reply, "EncodingType")
                                       ? g_uri_unescape_string(g_strdelimit(given, "+", ' '), NULL)
                                       : g_strdup(given);
            if (key && g_str_has_prefix(key, prefix) && !g_str_has_suffix(key, "/"))
                add_object(files, key + root_length, object);
        }
        const char *next = text_equal(json_text_at(call.reply, "IsTruncated"), "true")
                               ? json_text_at(call.reply, "NextContinuationToken")
                               : NULL;
        text_take(&token, next ? g_uri_escape_string(next, NULL, false) : NULL);
    } while (token);
    return files->len || *folder || !*full || list_single_object(store, lane, files, error);
}

static bool s3_read(Store *store, Lane *lane, const StoreFile *file, const FileRange *range, GError **error) {
    g_autofree char *match = file->etag ? g_strconcat("if-match:", file->etag, NULL) : NULL;
    g_autofree char *bytes =
        g_strdup_printf("range:bytes=%" PRId64 "-%" PRId64, range->offset, range->offset + range->length - 1);
    bool whole = range->length < 0 || range->length == file->size;
    g_auto(Call) call = {
        .method = "GET", .key = file->key, .headers = whole ? WORDS(match) : WORDS(bytes, match), .sink = range};
    return send_call(store, lane, &call, error);
}

static bool s3_write(Store *store, Lane *lane, const char *key, const FileRange *range, GError **error) {
    g_auto(Call) call = {.method = "PUT", .key = key, .body_file = range};
    return send_call(store, lane, &call, error);
}

static bool s3_remove(Store *store, Lane *lane, const char *key, GError **error) {
    g_auto(Call) call = {.method = "DELETE", .key = key};
    return send_call(store, lane, &call, error);
}

static bool s3_begin_parts(Store *store, Lane *lane, Upload *upload, GError **error) {
    g_auto(Call) call = {.method = "POST",
                         .key = upload->file->key,
                         .query = "uploads=",
                         .body = "",
                         .headers = WORDS("content-type:application/octet-stream")};
    if (!send_call(store, lane, &call, error))
        return false;
    upload->upload_id = g_uri_escape_string(json_text_or(call.reply, "UploadId", ""), NULL, false);
    return true;
}

static bool send_part(Store *store, Lane *lane, Upload *upload, int part, Call *call, GError **error) {
    g_autofree char *query = g_strdup_printf("partNumber=%d&uploadId=%s", part + 1, upload->upload_id);
    call->method = "PUT";
    call->key = upload->file->key;
    call->query = query;
    if (!send_call(store, lane, call, error))
        return false;
    upload->part_tags->pdata[part] = g_markup_escape_text(json_text_or(call->reply, "ETag", ""), -1);
    return true;
}

static bool s3_write_part(Store *store, Lane *lane, Upload *upload, int part, const FileRange *range, GError **error) {
    g_auto(Call) call = {.body_file = range};
    return send_part(store, lane, upload, part, &call, error);
}

static bool s3_end_parts(Store *store, Lane *lane, Upload *upload, bool complete, GError **error) {
    g_autofree char *query = g_strconcat("uploadId=", upload->upload_id, NULL);
    g_autoptr(GString) body = g_string_new("<CompleteMultipartUpload>");
    for (int part = 0; complete && part < upload->parts; part++)
        g_string_append_printf(body, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", part + 1,
                               (char *)upload->part_tags->pdata[part]);
    g_string_append(body, "</CompleteMultipartUpload>");
    g_auto(Call) call = {.method = complete ? "POST" : "DELETE",
                         .key = upload->file->key,
                         .query = query,
                         .body = complete ? body->str : NULL,
                         .headers = WORDS("content-type:application/xml")};
    return send_call(store, lane, &call, error);
}

static bool s3_duplicate(Store *store, Lane *lane, const char *from, const char *to, int64_t size, GError **error) {
    g_autofree char *key = escaped_key(store, from);
    g_autofree char *source = g_strdup_printf("x-amz-copy-source:/%s/%s", store->place.host, key);
    if (size <= LARGEST_COPY) {
        g_auto(Call) call = {.method = "PUT", .key = to, .body = "", .headers = WORDS(source)};
        return send_call(store, lane, &call, error);
    }
    g_auto(Upload) upload = {0};
    StoreFile file = {.key = (char *)to, .size = size};
    upload_init(&upload, &file, true);
    if (!s3_begin_parts(store, lane, &upload, error))
        return false;
    bool ok = true;
    for (int part = 0; ok && part < upload.parts; part++) {
        int64_t start = part * upload.part_size;
        g_autofree char *range = g_strdup_printf("x-amz-copy-source-range:bytes=%" PRId64 "-%" PRId64, start,
                                                 MIN(start + upload.part_size, size) - 1);
        g_auto(Call) call = {.body = "", .headers = WORDS(source, range)};
        ok = send_part(store, lane, &upload, part, &call, error);
    }
    return s3_end_parts(store, lane, &upload, ok, ok ? error : NULL) && ok;
}

const Backend S3_BACKEND = {
    .list = s3_list,
    .read = s3_read,
    .write = s3_write,
    .remove = s3_remove,
    .duplicate = s3_duplicate,
    .begin_parts = s3_begin_parts,
    .write_part = s3_write_part,
    .end_parts = s3_end_parts,
    .reads_ranges = true,
};
