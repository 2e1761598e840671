/* Credentials in the order that the AWS tools look for them. */
#include "base/digest.h"
#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"
#include "store/credentials.h"
#include "store/s3_xml.h"
#include "store/settings.h"
#include "store/sigv4.h"

#define FORM_TYPE "content-type:application/x-www-form-urlencoded"
#define MACHINE_PATIENCE SECONDS(1)

enum { LONGEST_ROLE_CHAIN = 5 };

static Credentials *from_keys(const char *access_key, const char *secret_key, const char *token, GError **error) {
    if (access_key && secret_key)
        return credentials_new(access_key, secret_key, token && *token ? token : NULL, NEVER);
    FAIL(error, ERROR_FAILED, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
    return NULL;
}

/* STS, a credential_process and the metadata services all answer in this shape. */
static Credentials *from_reply(const json_t *reply, const char *who, GError **error) {
    const char *access_key = json_text_at(reply, "AccessKeyId"), *secret_key = json_text_at(reply, "SecretAccessKey");
    Millis expires = timestamp_parse(json_text_at(reply, "Expiration"));
    if (access_key && secret_key)
        return credentials_new(access_key, secret_key,
                               json_text_or(reply, "SessionToken", json_text_at(reply, "Token")),
                               expires ? expires : NEVER);
    FAIL(error, ERROR_FAILED, "%s gave no credentials", who);
    return NULL;
}

static Credentials *from_json_at(Lane *lane, const char *who, const HttpRequest *request, GError **error) {
    g_autoptr(GString) body = credentials_fetch(lane, who, request, error);
    g_autoptr(json_t) reply = body ? json_parse(body->str, body->len, NULL) : NULL;
    return body ? from_reply(reply, who, error) : NULL;
}

/* With a web identity's token, or signed by `caller`. */
static Credentials *assume_role(const CredentialQuery *query, const json_t *role, const char *token,
                                const Credentials *caller, GError **error) {
    const char *const fields[][2] = {
        {"Action", token ? "AssumeRoleWithWebIdentity" : "AssumeRole"},
        {"Version", "2011-06-15"},
        {"RoleArn", json_text_at(role, "role_arn")},
        {"RoleSessionName", json_text_or(role, "role_session_name", "mlt")},
        {"ExternalId", json_text_at(role, "external_id")},
        {"WebIdentityToken", token},
    };
    g_autofree char *form = credentials_form(fields, G_N_ELEMENTS(fields)), *hash = sha256_hex(form, strlen(form));
    g_autofree char *named =
        settings_choose(query->secret, WORDS("AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"), role, "endpoint_url");
    g_autofree char *url = named ? g_strconcat(named, g_str_has_suffix(named, "/") ? "" : "/", NULL)
                                 : g_strdup_printf("https://sts.%s.%s/", query->region, aws_domain(query->region));
    g_auto(GStrv) headers = caller
                                ? sigv4_sign(caller, &(SigningInput){"sts", query->region, "POST", url, "",
                                                                     WORDS(FORM_TYPE), hash, g_get_real_time() / 1000})
                                : g_strdupv((GStrv)WORDS(FORM_TYPE));
    HttpRequest request = {"POST", url,          (const char *const *)headers,
                           form,   strlen(form), .route.ca_file = settings_variable("AWS_CA_BUNDLE")};
    g_autoptr(GString) body = credentials_fetch(query->lane, "AWS STS", &request, error);
    g_autoptr(json_t) reply = body ? s3_xml_parse(body->str, body->len) : NULL;
    return body ? from_reply(
                      json_array_get(json_at(reply, token ? "AssumeRoleWithWebIdentityResult" : "AssumeRoleResult"), 0),
                      "AWS STS", error)
                : NULL;
}

/* Read anew each time, because the kubelet rotates it. */
static char *read_token(const char *path, GError **error) {
    char *token = file_read_value(path);
    if (!token)
        FAIL(error, ERROR_FAILED, "cannot read the token in %s", path);
    return token;
}

static Credentials *from_web_identity(const CredentialQuery *query, const json_t *role, GError **error) {
    g_autofree char *token = read_token(json_text_at(role, "web_identity_token_file"), error);
    return token ? assume_role(query, role, token, NULL, error) : NULL;
}

static Credentials *from_process(const char *line, GError **error) {
    g_auto(GStrv) command = NULL;
    if (!g_shell_parse_argv(line, NULL, &command, error))
        return NULL;
    g_autoptr(GString) output = process_output(&(ProcessPlan){(const char *const *)command}, error);
    g_autoptr(json_t) reply = output ? json_parse(output->str, output->len, NULL) : NULL;
    g_prefix_error(error, "credential_process: ");
    return output ? from_reply(reply, "the profile's credential_process", error) : NULL;
}

static Credentials *from_container(const CredentialQuery *query, GError **error) {
    const char *relative = settings_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
               *token_file = settings_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    g_autofree char *url = relative ? g_strconcat("http://169.254.170.2", relative, NULL)
                                    : g_strdup(settings_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    /* The token must not travel in the clear beyond this machine. */
    if (!url ||
        !text_matches(
            url, "^(https://|http://"
                 "(localhost|127(\\.[0-9]+){3}|\\[::1\\]|169\\.254\\.170\\.23?|\\[fd00:ec2::23\\])(:[0-9]+)?(/|$))")) {
        FAIL(error, ERROR_FAILED,
             "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https://, a loopback address, or that of ECS or EKS");
        return NULL;
    }
    g_autofree char *token =
        token_file ? read_token(token_file, error) : g_strdup(settings_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    g_autofree char *header = token ? g_strdelimit(g_strconcat("Authorization: ", token, NULL), "\r\n", ' ') : NULL;
    return token_file && !token
               ? NULL
               : from_json_at(query->lane, "the container's credential endpoint",
                              &(HttpRequest){.url = url, .headers = WORDS(header), .route.proxy = ""}, error);
}

/* IMDSv2. A machine that is no EC2 instance, or has no role, leaves requests anonymous. */
static Credentials *from_instance(const CredentialQuery *query, GError **error) {
    const char *named = settings_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
               *disabled = settings_variable("AWS_EC2_METADATA_DISABLED");
    const char *who = "the instance's metadata service", *root = named ? named : "http://169.254.169.254";
    if ((disabled && !g_ascii_strcasecmp(disabled, "true")) || (!named && !query->may_ask_machine))
        return credentials_new(NULL, NULL, NULL, NEVER);
    g_autofree char *token_url = g_build_path("/", root, "latest/api/token", NULL),
                    *roles_url = g_build_path("/", root, "latest/meta-data/iam/security-credentials/", NULL);
    HttpRequest request = {"PUT", token_url,         WORDS("X-aws-ec2-metadata-token-ttl-seconds: 300"),
                           "",    .route.proxy = "", .time_limit = MACHINE_PATIENCE};
    g_autoptr(GString) token = credentials_fetch(query->lane, who, &request, NULL);
    g_autofree char *header =
        token ? g_strdelimit(g_strconcat("X-aws-ec2-metadata-token: ", token->str, NULL), "\r\n", ' ') : NULL;
    request = (HttpRequest){.url = roles_url, .headers = WORDS(header), .route.proxy = ""};
    g_autoptr(GString) role = token ? credentials_fetch(query->lane, who, &request, NULL) : NULL;
    if (!role)
        return credentials_new(NULL, NULL, NULL, clock_now() + MINUTES(1));
    g_autofree char *role_url = g_strconcat(roles_url, g_strstrip(role->str), NULL);
    request.url = role_url;
    return from_json_at(query->lane, who, &request, error);
}

static Credentials *from_surroundings(const CredentialQuery *query, GError **error) {
    bool in_container = settings_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
                        settings_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    return in_container ? from_container(query, error) : from_instance(query, error);
}

static Credentials *from_environment(GError **error) {
    return from_keys(settings_variable("AWS_ACCESS_KEY_ID"), settings_variable("AWS_SECRET_ACCESS_KEY"),
                     settings_variable("AWS_SESSION_TOKEN"), error);
}

static Credentials *from_profile(const CredentialQuery *query, const char *name, int depth, GError **error) {
    g_autoptr(json_t) profile = settings_of_profile(name, error);
    if (!profile)
        return NULL;
    const char *source = json_text_at(profile, "source_profile"),
               *access_key = json_text_at(profile, "aws_access_key_id");
    /* A profile that is another's source, or its own, gives its keys if it has any. */
    bool has_role = json_at(profile, "role_arn") && !(depth && access_key);
    if (has_role && json_at(profile, "web_identity_token_file"))
        return from_web_identity(query, profile, error);
    if (has_role && depth < LONGEST_ROLE_CHAIN) {
        g_autoptr(Credentials) caller = source ? from_profile(query, source, depth + 1, error)
                                        : text_equal(json_text_at(profile, "credential_source"), "Environment")
                                            ? from_environment(error)
                                            : from_surroundings(query, error);
        return caller ? assume_role(query, profile, NULL, caller, error) : NULL;
    }
    if (access_key)
        return from_keys(access_key, json_text_at(profile, "aws_secret_access_key"),
                         json_text_at(profile, "aws_session_token"), error);
    if (json_at(profile, "credential_process"))
        return from_process(json_text_at(profile, "credential_process"), error);
    if (has_role)
        FAIL(error, ERROR_INPUT, "the AWS profiles' source_profile settings go round in a circle");
    else if (json_at(profile, "sso_session") || json_at(profile, "sso_start_url"))
        FAIL(error, ERROR_INPUT,
             "for an SSO profile, use another with `credential_process = aws configure export-credentials --profile "
             "NAME`");
    else
        return from_surroundings(query, error);
    return NULL;
}

Credentials *aws_credentials(const CredentialQuery *query, GError **error) {
    const json_t *secret = query->secret;
    if (json_at(secret, "AWS_ACCESS_KEY_ID") || json_at(secret, "AWS_SECRET_ACCESS_KEY"))
        return from_keys(json_text_at(secret, "AWS_ACCESS_KEY_ID"), json_text_at(secret, "AWS_SECRET_ACCESS_KEY"),
                         json_text_at(secret, "AWS_SESSION_TOKEN"), error);
    if (settings_variable("AWS_ACCESS_KEY_ID") || settings_variable("AWS_SECRET_ACCESS_KEY"))
        return from_environment(error);
    g_autoptr(json_t) role =
        json_pack("{s:o*, s:o*, s:o*}", "role_arn", json_text(settings_variable("AWS_ROLE_ARN")), "role_session_name",
                  json_text(settings_variable("AWS_ROLE_SESSION_NAME")), "web_identity_token_file",
                  json_text(settings_variable("AWS_WEB_IDENTITY_TOKEN_FILE")));
    return json_at(role, "web_identity_token_file") ? from_web_identity(query, role, error)
                                                    : from_profile(query, NULL, 0, error);
}
