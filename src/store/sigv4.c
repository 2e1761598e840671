#include "store/sigv4.h"

#include "base/digest.h"
#include "base/text.h"

static char *signature_of(const AwsSettings *settings, const char *day, const char *text) {
    g_autofree char *secret = g_strconcat("AWS4", settings->secret_key, NULL);
    unsigned char key[SHA256_BYTES];
    hmac_sha256(secret, strlen(secret), day, key);
    for (const char *const *part = WORDS(settings->region, "s3", "aws4_request", text); *part; part++)
        hmac_sha256(key, sizeof key, *part, key);
    return hex_of(key, sizeof key);
}

static int by_header_name(const void *a, const void *b) {
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    size_t first_length = strcspn(first, ":"), second_length = strcspn(second, ":");
    int order = strncmp(first, second, MIN(first_length, second_length));
    return order ? order : (int)first_length - (int)second_length;
}

GStrv sigv4_sign(const AwsSettings *settings, const SigningInput *input) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(input->time / 1000);
    g_autofree char *moment = g_date_time_format(time, "%Y%m%dT%H%M%SZ"), *day = g_strndup(moment, 8);
    GPtrArray *headers = g_ptr_array_new_null_terminated(8, NULL, true);
    for (const char *const *header = input->headers; header && *header; header++)
        g_ptr_array_add(headers, g_strdup(*header));
    g_ptr_array_add(headers, g_strconcat("host:", input->host, NULL));
    g_ptr_array_add(headers, g_strconcat("x-amz-content-sha256:", input->payload_hash, NULL));
    g_ptr_array_add(headers, g_strconcat("x-amz-date:", moment, NULL));
    if (settings->session_token)
        g_ptr_array_add(headers, g_strconcat("x-amz-security-token:", settings->session_token, NULL));
    if (!settings->access_key)
        return (GStrv)g_ptr_array_free(headers, false);

    g_ptr_array_sort(headers, by_header_name);
    g_autoptr(GString) names = g_string_new(NULL), request = g_string_new(NULL);
    g_string_printf(request, "%s\n%s\n%s\n", input->method, input->path, input->query);
    for (guint i = 0; i < headers->len; i++) {
        const char *header = headers->pdata[i];
        g_string_append_printf(names, "%s%.*s", i ? ";" : "", (int)strcspn(header, ":"), header);
        g_string_append_printf(request, "%s\n", header);
    }
    g_string_append_printf(request, "\n%s\n%s", names->str, input->payload_hash);

    g_autofree char *scope = g_strdup_printf("%s/%s/s3/aws4_request", day, settings->region);
    g_autofree char *request_hash = sha256_hex(request->str, request->len);
    g_autofree char *text = g_strdup_printf("AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope, request_hash);
    g_autofree char *signature = signature_of(settings, day, text);
    g_ptr_array_add(headers,
                    g_strdup_printf("authorization:AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                                    settings->access_key, scope, names->str, signature));
    return (GStrv)g_ptr_array_free(headers, false);
}
