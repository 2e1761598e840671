/* How agents find the operator and know it: its Service's address, and a certificate that it makes on its first start.
 */
#include "base/text.h"
#include "net/socket.h"
#include "operator/names.h"
#include "operator/state.h"

enum { CERTIFICATE_DAYS = 3650 };

static json_t *create_secret(Kube *kube, GError **error) {
    g_autofree char *certificate = NULL, *key = NULL, *path = kube_path("v1", "Secret", kube_namespace(kube), NULL);
    if (!tls_identity_new(OPERATOR_NAME, CERTIFICATE_DAYS, &certificate, &key, error))
        return NULL;
    g_autoptr(json_t) secret =
        json_pack("{s:s, s:s, s:{s:s}, s:s, s:{s:s, s:s}}", "apiVersion", "v1", "kind", "Secret", "metadata", "name",
                  OPERATOR_SECRET, "type", "kubernetes.io/tls", "stringData", "tls.crt", certificate, "tls.key", key);
    return kube_request(kube, &(KubeRequest){"POST", path, secret}, error);
}

static bool load_certificate(Operator *op, GError **error) {
    g_autoptr(GError) missing = NULL;
    g_autoptr(json_t) secret = kube_get(op->kube, "v1", "Secret", OPERATOR_SECRET, &missing);
    if (error_is(missing, ERROR_NOT_FOUND))
        secret = create_secret(op->kube, error);
    else if (missing)
        g_propagate_error(error, g_steal_pointer(&missing));
    if (!secret)
        return false;
    text_take(&op->certificate, kube_secret_value(secret, "tls.crt"));
    text_take(&op->key, kube_secret_value(secret, "tls.key"));
    op->tls = tls_server_new(op->certificate, op->key, error);
    return op->tls != NULL;
}

bool identity_load(Operator *op, GError **error) {
    /* An IP address, so that no agent waits for DNS. */
    g_autoptr(json_t) service = op->options->address ? NULL : kube_get(op->kube, "v1", "Service", OPERATOR_NAME, error);
    g_autofree char *port = g_strdup_printf("%d", OPERATOR_PORT);
    text_take(&op->address, service ? socket_address(json_text_or(service, "spec.clusterIP", ""), port)
                                    : g_strdup(op->options->address));
    return op->address && load_certificate(op, error);
}
