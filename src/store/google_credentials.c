/* Google's "application default credentials": a key file, gcloud's sign-in, or the workload identity of the pod. */
#include <openssl/pem.h>

#include "base/files.h"
#include "base/text.h"
#include "store/credentials.h"
#include "store/settings.h"

#define KEY_VARIABLE "GOOGLE_APPLICATION_CREDENTIALS"
#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"
#define MACHINE_PATIENCE SECONDS(3)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

static Credentials *ask(Lane *lane, const char *who, const HttpRequest *request, GError **error) {
    g_autoptr(GString) body = credentials_fetch(lane, who, request, error);
    g_autoptr(json_t) reply = body ? json_parse(body->str, body->len, NULL) : NULL;
    if (json_text_at(reply, "access_token"))
        return credentials_new(NULL, NULL, json_text_at(reply, "access_token"),
                               clock_now() + SECONDS(CLAMP(json_int_or(reply, "expires_in", 60), 0, 86400)));
    if (body)
        FAIL(error, ERROR_FAILED, "%s gave no token", who);
    return NULL;
}

static void append_base64url(GString *text, const void *bytes, size_t length) {
    g_autofree char *encoded = g_strdelimit(g_strdelimit(g_base64_encode(bytes, length), "+", '-'), "/", '_');
    g_string_append_printf(text, "%s%.*s", text->len ? "." : "", (int)strcspn(encoded, "="), encoded);
}

/* A JSON Web Token, signed with the service account's key. NULL if the key is unusable. */
static char *assertion_of(const json_t *account, const char *audience) {
    json_int_t now = g_get_real_time() / G_USEC_PER_SEC;
    g_autoptr(json_t) claims = json_pack("{s:s, s:s, s:s, s:I, s:I}", "iss", json_text_or(account, "client_email", ""),
                                         "scope", SCOPE, "aud", audience, "iat", now, "exp", now + 3600);
    g_autofree char *payload = json_to_text(claims);
    g_autoptr(GString) token = g_string_new(NULL);
    for (const char *const *part = WORDS("{\"alg\":\"RS256\",\"typ\":\"JWT\"}", payload); *part; part++)
        append_base64url(token, *part, strlen(*part));

    g_autoptr(BIO) pem = BIO_new_mem_buf(json_text_or(account, "private_key", ""), -1);
    g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    unsigned char signature[1024];
    size_t length = sizeof signature;
    if (!key || !EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) ||
        !EVP_DigestSign(context, signature, &length, (const unsigned char *)token->str, token->len))
        return NULL;
    append_base64url(token, signature, length);
    return g_string_free(g_steal_pointer(&token), false);
}

static Credentials *from_key_file(Lane *lane, const char *text, GError **error) {
    g_autoptr(json_t) account = json_parse(text, strlen(text), NULL);
    const char *type = json_text_at(account, "type"), *url = json_text_or(account, "token_uri", TOKEN_URL);
    g_autofree char *assertion = text_equal(type, "service_account") ? assertion_of(account, url) : NULL;
    if (!assertion && !text_equal(type, "authorized_user")) {
        FAIL(error, ERROR_INPUT, "the Google credentials are neither a service account's key nor a gcloud sign-in");
        return NULL;
    }
    const char *const by_key[][2] = {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                                     {"assertion", assertion}};
    const char *const by_sign_in[][2] = {{"grant_type", "refresh_token"},
                                         {"client_id", json_text_at(account, "client_id")},
                                         {"client_secret", json_text_at(account, "client_secret")},
                                         {"refresh_token", json_text_at(account, "refresh_token")}};
    g_autofree char *form = assertion ? credentials_form(by_key, G_N_ELEMENTS(by_key))
                                      : credentials_form(by_sign_in, G_N_ELEMENTS(by_sign_in));
    return ask(lane, "Google's token service", &(HttpRequest){"POST", url, NULL, form, strlen(form)}, error);
}

/* A machine outside Google Cloud leaves requests anonymous. */
static Credentials *from_machine(const CredentialQuery *query, GError **error) {
    const char *named = settings_variable("GCE_METADATA_HOST"), *disabled = settings_variable("NO_GCE_CHECK");
    if ((disabled && !g_ascii_strcasecmp(disabled, "true")) || (!named && !query->may_ask_machine))
        return credentials_new(NULL, NULL, NULL, NEVER);
    g_autofree char *url = g_strdup_printf("http://%s/computeMetadata/v1/instance/service-accounts/default/token",
                                           named ? named : "metadata.google.internal");
    HttpRequest request = {
        .url = url, .headers = WORDS("Metadata-Flavor: Google"), .route.proxy = "", .time_limit = MACHINE_PATIENCE};
    g_autoptr(GError) problem = NULL;
    Credentials *credentials = ask(query->lane, "the machine's metadata server", &request, &problem);
    /* In a pod it may just not be up yet, which takes GKE a few seconds. */
    bool elsewhere = problem && !named && text_contains_any(problem->message, WORDS("resolve host"));
    if (problem && !elsewhere)
        g_propagate_error(error, g_steal_pointer(&problem));
    return elsewhere ? credentials_new(NULL, NULL, NULL, clock_now() + MINUTES(1)) : credentials;
}

Credentials *google_credentials(const CredentialQuery *query, GError **error) {
    const char *named = settings_variable(KEY_VARIABLE), *home = settings_variable("HOME");
    g_autofree char *usual =
        g_build_filename(home ? home : "/", ".config/gcloud/application_default_credentials.json", NULL);
    /* The variable names a file, and a Secret's key holds the file's contents. */
    g_autofree char *text = json_at(query->secret, KEY_VARIABLE) ? g_strdup(json_text_at(query->secret, KEY_VARIABLE))
                                                                 : file_read_value(named ? named : usual);
    if (text)
        return from_key_file(query->lane, text, error);
    if (!named)
        return from_machine(query, error);
    FAIL(error, ERROR_INPUT, "cannot read %s, which " KEY_VARIABLE " names", named);
    return NULL;
}
