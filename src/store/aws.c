#include "store/aws.h"

#include "base/files.h"
#include "base/text.h"

static json_t *secret_of(const StoreAccess *access) {
    json_t *secret = access->secret ? json_copy((json_t *)access->secret) : json_object();
    g_autoptr(GDir) keys = access->secret_folder ? g_dir_open(access->secret_folder, 0, NULL) : NULL;
    for (const char *key; keys && (key = g_dir_read_name(keys));) {
        g_autofree char *path = g_build_filename(access->secret_folder, key, NULL);
        g_autofree char *value = g_str_has_prefix(key, "AWS_") ? file_read_value(path) : NULL;
        json_object_set_new(secret, key, json_text(value));
    }
    return secret;
}

static char *setting(const json_t *secret, const char *const *names) {
    for (; *names; names++) {
        g_autofree char *value = g_strdup(json_object_size(secret) ? json_text_at(secret, *names) : g_getenv(*names));
        /* These go into headers. */
        if (value && *g_strdelimit(g_strstrip(value), "\r\n", ' '))
            return g_steal_pointer(&value);
    }
    return NULL;
}

void aws_settings_load(AwsSettings *settings, const StoreAccess *access) {
    g_autoptr(json_t) secret = secret_of(access);
    *settings = (AwsSettings){
        .access_key = setting(secret, WORDS("AWS_ACCESS_KEY_ID")),
        .secret_key = setting(secret, WORDS("AWS_SECRET_ACCESS_KEY")),
        .session_token = setting(secret, WORDS("AWS_SESSION_TOKEN")),
        .region = setting(secret, WORDS("AWS_REGION", "AWS_DEFAULT_REGION")),
        .endpoint = setting(secret, WORDS("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")),
        /* The variable names a file, and a Secret's key holds the certificates themselves. */
        .ca_file = json_object_size(secret) ? NULL : setting(secret, WORDS("AWS_CA_BUNDLE")),
        .ca_pem = g_strdup(json_text_at(secret, "AWS_CA_BUNDLE")),
    };
    if (!settings->region)
        settings->region = g_strdup("us-east-1");
}

void aws_settings_clear(AwsSettings *settings) {
    g_free(settings->access_key);
    g_free(settings->secret_key);
    g_free(settings->session_token);
    g_free(settings->region);
    g_free(settings->endpoint);
    g_free(settings->ca_file);
    g_free(settings->ca_pem);
    *settings = (AwsSettings){0};
}
