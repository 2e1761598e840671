#include "kube/credentials.h"

#include <unistd.h>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

/* The kubelet replaces a token well before it expires, and client-go reads it this often too. */
#define REREAD_FILES_AFTER MINUTES(1)

static char *plugin_request(const KubeConfig *config, const json_t *exec, bool interactive) {
    g_autoptr(json_t) request = json_pack("{s:s, s:s, s:{s:b}}", "apiVersion", json_text_or(exec, "apiVersion", ""),
                                          "kind", "ExecCredential", "spec", "interactive", interactive);
    if (text_equal(json_text_at(exec, "provideClusterInfo"), "true")) {
        g_autofree char *ca = NULL;
        kube_config_pem(config->cluster, "certificate-authority", &ca, NULL);
        g_autofree char *encoded = ca ? g_base64_encode((const guchar *)ca, strlen(ca)) : NULL;
        const json_t *extension =
            json_find(json_at(config->cluster, "extensions"), "name", "client.authentication.k8s.io/exec");
        json_put(request, "spec.cluster",
                 json_pack("{s:s, s:s*, s:O*, s:O*, s:O*}", "server", config->server, "certificate-authority-data",
                           encoded, "tls-server-name", json_at(config->cluster, "tls-server-name"), "proxy-url",
                           json_at(config->cluster, "proxy-url"), "config", json_at(extension, "extension")));
    }
    return json_to_text(request);
}

static bool run_plugin(KubeCredentials *credentials, const KubeConfig *config, const json_t *exec, GError **error) {
    const char *program = json_text_or(exec, "command", "");
    g_autoptr(json_t) words = json_pack("[s]", program);
    json_array_extend(words, json_at(exec, "args"));
    g_auto(GStrv) command = json_to_strv(words);

    bool interactive = isatty(STDIN_FILENO) && !text_equal(json_text_at(exec, "interactiveMode"), "Never");
    g_autofree char *request = plugin_request(config, exec, interactive);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "KUBERNETES_EXEC_INFO", request, true);
    JSON_EACH (variable, json_at(exec, "env"))
        if (text_matches(json_text_or(variable, "name", ""), "^[^=]+$"))
            environment = g_environ_setenv(environment, json_text_at(variable, "name"),
                                           json_text_or(variable, "value", ""), true);

    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) output = process_output(
        &(ProcessPlan){(const char *const *)command, NULL, (const char *const *)environment, interactive}, &failure);
    if (!output)
        return FAIL(error, ERROR_FAILED, "the kubeconfig's credential plugin %s failed: %s. %s", program,
                    failure->message, failure->domain == G_SPAWN_ERROR ? json_text_or(exec, "installHint", "") : "");

    g_autoptr(json_t) reply = json_parse(output->str, output->len, NULL);
    Millis expires = timestamp_parse(json_text_at(reply, "status.expirationTimestamp"));
    text_take(&credentials->token, g_strdup(json_text_at(reply, "status.token")));
    if (json_at(reply, "status.clientCertificateData")) {
        text_take(&credentials->certificate, g_strdup(json_text_at(reply, "status.clientCertificateData")));
        text_take(&credentials->key, g_strdup(json_text_at(reply, "status.clientKeyData")));
    }
    if (!credentials->token && !credentials->certificate)
        return FAIL(error, ERROR_FAILED, "the credential plugin %s printed no token or certificate", program);
    credentials->expires = expires ? expires - SECONDS(10) : NEVER;
    return true;
}

bool kube_credentials_refresh(KubeCredentials *credentials, const KubeConfig *config, GError **error) {
    if (clock_now() < credentials->expires)
        return true;
    const json_t *user = config->user;
    if (!kube_config_pem(user, "client-certificate", &credentials->certificate, error) ||
        !kube_config_pem(user, "client-key", &credentials->key, error))
        return false;
    const char *token_file = json_text_at(user, "tokenFile"), *token = json_text_at(user, "token");
    if (json_is_object(json_at(user, "exec")) && !token && !token_file)
        return run_plugin(credentials, config, json_at(user, "exec"), error);
    text_take(&credentials->token, token_file ? file_read_value(token_file) : g_strdup(token));
    if (token_file && !credentials->token)
        return FAIL(error, ERROR_FAILED, "cannot read the token in %s", token_file);
    credentials->expires = clock_now() + REREAD_FILES_AFTER;
    return true;
}

void kube_credentials_clear(KubeCredentials *credentials) {
    g_free(credentials->token);
    g_free(credentials->certificate);
    g_free(credentials->key);
}
