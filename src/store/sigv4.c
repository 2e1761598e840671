#include "store/sigv4.h"

#include <time.h>

#include "base/digest.h"
#include "base/text.h"

const char *aws_domain(const char *region) {
    return g_str_has_prefix(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

static char *signature_of(const char *secret_key, const char *scope, const char *text) {
    /* A key serves for a day, and deriving it costs more than the rest of a signature. */
    static __thread char derived_for[256];
    static __thread unsigned char key[SHA256_BYTES];
    g_autofree char *recipe = g_strconcat(scope, secret_key, NULL), *secret = NULL;
    if (!text_equal(recipe, derived_for)) {
        g_auto(GStrv) parts = g_strsplit(scope, "/", 0);
        secret = g_strconcat("AWS4", secret_key, NULL);
        for (GStrv part = parts; *part; part++)
            hmac_sha256(part == parts ? (void *)secret : key, part == parts ? strlen(secret) : sizeof key, *part, key);
        g_strlcpy(derived_for, recipe, sizeof derived_for);
    }
    unsigned char signature[SHA256_BYTES];
    hmac_sha256(key, sizeof key, text, signature);
    return hex_of(signature, sizeof signature);
}

static int by_header_name(const void *a, const void *b) {
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    size_t first_length = strcspn(first, ":"), second_length = strcspn(second, ":");
    int order = strncmp(first, second, MIN(first_length, second_length));
    return order ? order : (int)first_length - (int)second_length;
}

static char *authorization_of(const Credentials *credentials, const SigningInput *input, const char *path,
                              const GPtrArray *headers, const char *moment) {
    g_autoptr(GString) names = g_string_sized_new(128), lines = g_string_sized_new(512);
    for (guint i = 0; i < headers->len; i++) {
        const char *header = headers->pdata[i];
        g_string_append_len(g_string_append(names, i ? ";" : ""), header, (gssize)strcspn(header, ":"));
        g_string_append_c(g_string_append(lines, header), '\n');
    }
    g_autofree char *request =
        g_strjoin("\n", input->method, path, input->query, lines->str, names->str, input->payload_hash, NULL);
    g_autofree char *day = g_strndup(moment, 8),
                    *scope = g_strjoin("/", day, input->region, input->service, "aws4_request", NULL);
    g_autofree char *request_hash = sha256_hex(request, strlen(request)),
                    *text = g_strjoin("\n", "AWS4-HMAC-SHA256", moment, scope, request_hash, NULL);
    g_autofree char *signature = signature_of(credentials->secret_key, scope, text);
    return g_strconcat("authorization:AWS4-HMAC-SHA256 Credential=", credentials->access_key, "/", scope,
                       ", SignedHeaders=", names->str, ", Signature=", signature, NULL);
}

GStrv sigv4_sign(const Credentials *credentials, const SigningInput *input) {
    char moment[20];
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){input->time / 1000}, &(struct tm){0}));
    const char *authority = strstr(input->address, "://") + 3, *path = strchr(authority, '/');
    g_autofree char *host = g_strndup(authority, (size_t)(path - authority));
    GPtrArray *headers = g_ptr_array_new_null_terminated(12, NULL, true);
    for (const char *const *header = input->headers; header && *header; header++)
        g_ptr_array_add(headers, g_strdup(*header));
    g_ptr_array_add(headers, g_strconcat("host:", host, NULL));
    g_ptr_array_add(headers, g_strconcat("x-amz-content-sha256:", input->payload_hash, NULL));
    g_ptr_array_add(headers, g_strconcat("x-amz-date:", moment, NULL));
    if (credentials->token)
        g_ptr_array_add(headers, g_strconcat("x-amz-security-token:", credentials->token, NULL));
    g_ptr_array_sort(headers, by_header_name);
    if (credentials->access_key)
        g_ptr_array_add(headers, authorization_of(credentials, input, path, headers, moment));
    return (GStrv)g_ptr_array_free(headers, false);
}
