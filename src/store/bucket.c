#include "store/bucket.h"

#include "base/digest.h"
#include "base/text.h"
#include "store/s3_xml.h"
#include "store/settings.h"
#include "store/sigv4.h"

enum { MOST_HEADERS = 8 };

/* A store may be silent for minutes while it copies or joins parts, and for a while before it confirms an upload. */
#define SLOW_REQUEST_TIMEOUT MINUTES(10)
#define UPLOAD_TIMEOUT MINUTES(1)

struct Bucket {
    char *name, *endpoint, *addressing_style, *ca_file, *tunnel;
    bool google, tls, in_own_cloud;
    atomic_bool checks_crc; /* it has confirmed a CRC32C. Some stores, such as SeaweedFS, ignore that header */
    json_t *secret;
    CredentialCache *credentials;
    Lane *credential_lane; /* used under the cache's lock */

    GMutex lock; /* these two change when the store names the bucket's region */
    const char *region, *url;
};

typedef struct {
    Bucket *bucket;
    Lane *lane;
    BucketCall *call;
    bool redirected, reauthorized;
} Exchange;

char *bucket_url(const char *endpoint, const char *region, const char *name, const char *addressing_style) {
    g_autofree char *root =
        endpoint ? g_strdup(endpoint) : g_strdup_printf("https://s3.%s.%s", region, aws_domain(region));
    if (g_str_has_suffix(root, "/"))
        *strrchr(root, '/') = '\0';
    /* Amazon's certificate covers no bucket name with a dot. */
    bool in_host = text_equal(addressing_style, "virtual") ||
                   (!endpoint && !text_equal(addressing_style, "path") && text_matches(name, "^[-a-z0-9]+$"));
    const char *host = strstr(root, "://") + 3;
    return in_host ? g_strdup_printf("%.*s%s.%s", (int)(host - root), root, name, host)
                   : g_strconcat(root, "/", name, NULL);
}

static void set_region(Bucket *bucket, const char *region) {
    g_autofree char *url = bucket_url(bucket->endpoint, region, bucket->name, bucket->addressing_style);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&bucket->lock);
    bucket->region = g_intern_string(region);
    bucket->url = g_intern_string(url);
}

static bool configure(Bucket *bucket, GError **error) {
    g_autoptr(json_t) profile = bucket->google ? json_object() : settings_of_profile(NULL, error);
    if (!profile)
        return false;
    if (bucket->google) {
        g_autofree char *host = settings_choose(bucket->secret, WORDS("STORAGE_EMULATOR_HOST"), NULL, "");
        bucket->endpoint = host ? g_strconcat(strstr(host, "://") ? "" : "http://", host, NULL)
                                : g_strdup("https://storage.googleapis.com");
    } else {
        bucket->endpoint =
            settings_choose(bucket->secret, WORDS("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), profile, "endpoint_url");
        bucket->addressing_style =
            settings_choose(bucket->secret, WORDS("AWS_S3_ADDRESSING_STYLE"), profile, "addressing_style");
        bucket->ca_file = settings_choose(NULL, WORDS("AWS_CA_BUNDLE"), profile, "ca_bundle");
    }
    g_autofree char *region =
        settings_choose(bucket->secret, WORDS("AWS_REGION", "AWS_DEFAULT_REGION"), profile, "region");
    if (bucket->endpoint && !text_matches(bucket->endpoint, "^https?://[^/@ ]+(/|$)"))
        return FAIL(error, ERROR_INPUT, "AWS_ENDPOINT_URL must be http:// or https:// and a host");
    if (region && !text_matches(region, "^[-_A-Za-z0-9]+$"))
        return FAIL(error, ERROR_INPUT, "\"%s\" is not a region's name", region);
    set_region(bucket, region ? region : "us-east-1");
    bucket->tls = g_str_has_prefix(bucket->url, "https");
    return true;
}

Bucket *bucket_open(const Place *place, const StoreAccess *access, Meter *meter, GError **error) {
    Bucket *bucket = g_new(Bucket, 1);
    *bucket = (Bucket){.name = g_strdup(place->host),
                       .tunnel = g_strdup(access->tunnel),
                       .google = place->kind == PLACE_GOOGLE,
                       .secret = settings_of_secret(access),
                       .credential_lane = lane_new(meter)};
    if (!configure(bucket, error)) {
        bucket_close(bucket);
        return NULL;
    }
    bucket->in_own_cloud =
        text_matches(bucket->url, "^https://[^/]*\\.(amazonaws\\.com(\\.cn)?|googleapis\\.com)(/|$)");
    CredentialQuery query = {bucket->secret, .may_ask_machine = bucket->in_own_cloud};
    bucket->credentials = credential_cache_for(bucket->google ? google_credentials : aws_credentials, &query);
    return bucket;
}

void bucket_close(Bucket *bucket) {
    if (!bucket)
        return;
    g_free(bucket->name);
    g_free(bucket->endpoint);
    g_free(bucket->addressing_style);
    g_free(bucket->ca_file);
    g_free(bucket->tunnel);
    json_decref(bucket->secret);
    lane_free(bucket->credential_lane);
    g_free(bucket);
}

bool bucket_is_google(const Bucket *bucket) {
    return bucket->google;
}

bool bucket_uses_tls(const Bucket *bucket) {
    return bucket->tls;
}

void bucket_call_clear(BucketCall *call) {
    json_take(&call->reply, NULL);
}

static GStrv headers_of(const Bucket *bucket, BucketCall *call, const Credentials *credentials, SigningInput input,
                        GError **error) {
    const char *headers[MOST_HEADERS + 3] = {0};
    size_t count = 0;
    for (const char *const *header = call->headers; header && *header; header++)
        headers[count++] = *header;
    uint32_t crc = 0;
    if (call->body_file && !crc32c_of_range(call->body_file, &crc, error))
        return NULL;
    call->body_crc = crc32c_text(crc);
    g_autofree char *checksum =
        g_strconcat(bucket->google ? "x-goog-hash:crc32c=" : "x-amz-checksum-crc32c:", call->body_crc.text, NULL);
    if (call->body_file)
        headers[count++] = checksum;
    g_autofree char *md5 =
        call->body_file && !bucket->google && !bucket->checks_crc ? md5_base64_of_range(call->body_file) : NULL;
    g_autofree char *md5_header = md5 ? g_strconcat("content-md5:", md5, NULL) : NULL;
    if (md5_header)
        headers[count++] = md5_header;
    if (bucket->google) {
        g_autofree char *bearer =
            credentials->token ? g_strconcat("authorization:Bearer ", credentials->token, NULL) : NULL;
        headers[count] = bearer;
        return g_strdupv((GStrv)headers);
    }
    /* The signature covers the checksum, which costs a tenth of what SHA-256 would, on both sides. */
    g_autofree char *hash = call->body ? sha256_hex(call->body, strlen(call->body)) : NULL;
    input.payload_hash = hash ? hash : "UNSIGNED-PAYLOAD";
    input.headers = headers;
    return sigv4_sign(credentials, &input);
}

static bool judge(Exchange *exchange, const Credentials *credentials, const char *region, GError **error) {
    Bucket *bucket = exchange->bucket;
    BucketCall *call = exchange->call;
    const HttpResponse *response = call->response;
    json_take(&call->reply, response->body->len ? s3_xml_parse(response->body->str, response->body->len) : NULL);
    /* A copy or a completion can fail after its status line went out. */
    if (response->status / 100 == 2 && !text_equal(json_text_at(call->reply, ""), "Error")) {
        if (response->body->len && !call->reply)
            return FAIL(error, ERROR_TRANSIENT, "the endpoint does not answer as an S3 store does");
        if ((call->body || call->body_file) &&
            (http_header(response, "x-amz-checksum-crc32c") || http_header(response, "x-amz-checksum-algorithm")))
            bucket->checks_crc = true;
        return !call->check || call->check(bucket, exchange->lane, call, error);
    }
    const char *named = http_header(response, "x-amz-bucket-region"), *code = json_text_at(call->reply, "Code");
    named = named ? named : json_text_at(call->reply, "Region");
    if (!exchange->redirected && named && text_matches(named, "^[-_A-Za-z0-9]{1,64}$") && !text_equal(named, region) &&
        (response->status / 100 == 3 || response->status == 400)) {
        exchange->redirected = true;
        set_region(bucket, named);
        return FAIL(error, ERROR_TRANSIENT, "the bucket is in %s", named);
    }
    if (!exchange->reauthorized && credentials->token &&
        (response->status == 401 ||
         text_index(code, WORDS("ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired")) >= 0)) {
        exchange->reauthorized = true;
        credential_cache_forget(bucket->credentials, credentials);
        return FAIL(error, ERROR_TRANSIENT, "the credentials have expired");
    }
    return s3_explain(response->status, call->reply, bucket->name, credentials->access_key || credentials->token,
                      error);
}

static bool exchange_once(void *data, GError **error) {
    Exchange *exchange = data;
    Bucket *bucket = exchange->bucket;
    BucketCall *call = exchange->call;
    g_mutex_lock(&bucket->lock);
    const char *region = bucket->region, *root = bucket->url, *query = call->query ? call->query : "";
    g_mutex_unlock(&bucket->lock);

    CredentialQuery asked = {bucket->secret, region, bucket->in_own_cloud, bucket->credential_lane};
    g_autoptr(Credentials) credentials = credential_cache_get(bucket->credentials, &asked, error);
    g_autofree char *key = g_uri_escape_string(call->key ? call->key : "", "/", false),
                    *address = g_strconcat(root, "/", key, NULL);
    g_auto(GStrv) headers =
        credentials
            ? headers_of(bucket, call, credentials,
                         (SigningInput){"s3", region, call->method, address, query, .time = g_get_real_time() / 1000},
                         error)
            : NULL;
    if (!headers)
        return error_is(*error, ERROR_NOT_FOUND) && error_mark(error, ERROR_FAILED);
    g_autofree char *url = g_strconcat(address, *query ? "?" : "", query, NULL);
    HttpRequest request = {call->method,
                           url,
                           (const char *const *)headers,
                           call->body,
                           call->body ? strlen(call->body) : 0,
                           call->body_file,
                           .route = {.ca_file = bucket->ca_file,
                                     .ca_pem = json_text_at(bucket->secret, "AWS_CA_BUNDLE"),
                                     .unix_socket = bucket->tunnel},
                           .stall_timeout = call->body        ? SLOW_REQUEST_TIMEOUT
                                            : call->body_file ? UPLOAD_TIMEOUT
                                                              : 0};
    call->response = lane_fetch(exchange->lane, &request, call->sink, error);
    return call->response && judge(exchange, credentials, region, error);
}

bool bucket_send(Bucket *bucket, Lane *lane, BucketCall *call, GError **error) {
    return lane_retry(lane, exchange_once, &(Exchange){bucket, lane, call}, error);
}
