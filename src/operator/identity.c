/* How agents find the operator and know it: its Service's address, and its certificates.
 *
 * A pod trusts the certificates of the time when it was made. So the next one is made when half of the present one's
 * life is left, and served only when a twentieth is left. */
#include "base/digest.h"
#include "base/text.h"
#include "net/socket.h"
#include "operator/names.h"
#include "operator/state.h"

enum { PREPARE_AT_SHARE = 2, SWITCH_AT_SHARE = 20, CHECKS_IN_A_LIFE = 100 };

/* The Secret's keys, in plain text: tls.crt, tls.key and tls.end, the same for `next`, and peers. */
static json_t *read_keys(const json_t *secret) {
    json_t *keys = json_object(), *unused;
    const char *name;
    json_object_foreach (json_at(secret, "data"), name, unused) {
        g_autofree char *value = kube_secret_value(secret, name);
        json_put(keys, name, json_text(value));
    }
    return keys;
}

static json_t *make_certificate(Millis lifetime, GError **error) {
    /* Two certificates of one name could not both be trusted. */
    g_autofree char *suffix = random_hex(4), *name = g_strconcat(OPERATOR_NAME "-", suffix, NULL), *certificate = NULL,
                    *key = NULL, *end = timestamp_format(clock_now() + lifetime);
    return tls_identity_new(name, lifetime, &certificate, &key, error)
               ? json_pack("{s:s, s:s, s:s}", "crt", certificate, "key", key, "end", end)
               : NULL;
}

static Millis life_left(const json_t *keys) {
    return timestamp_parse(json_text_at(keys, "tls.end")) - clock_now();
}

static bool renew(json_t *keys, Millis lifetime, GError **error) {
    g_autofree char *peers = random_hex(SHA256_BYTES);
    json_put(keys, "peers", json_at(keys, "peers") ? NULL : json_string(peers));
    /* Twice, since after a long stop the next one may have expired too. */
    for (int round = 0; round < 2; round++) {
        if (life_left(keys) < lifetime / PREPARE_AT_SHARE && !json_at(keys, "next"))
            json_put(keys, "next", make_certificate(lifetime, error));
        if (*error)
            return false;
        if (life_left(keys) < lifetime / SWITCH_AT_SHARE) {
            json_object_set(keys, "tls", json_at(keys, "next"));
            json_object_del(keys, "next");
        }
    }
    return true;
}

static json_t *secret_of(const json_t *keys, const json_t *previous) {
    json_t *plain = json_pack("{s:O}", "peers", json_at(keys, "peers"));
    for (const char *const *name = WORDS("tls.crt", "tls.key", "tls.end", "next.crt", "next.key", "next.end"); *name;
         name++)
        json_object_set(plain, *name, json_at(keys, *name));
    return json_pack("{s:s, s:s, s:{s:s, s:O*}, s:s, s:o}", "apiVersion", "v1", "kind", "Secret", "metadata", "name",
                     OPERATOR_SECRET, "resourceVersion", json_at(previous, "metadata.resourceVersion"), "type",
                     "kubernetes.io/tls", "stringData", plain);
}

static bool adopt(Operator *op, const json_t *secret, GError **error) {
    g_autoptr(json_t) keys = read_keys(secret);
    SSL_CTX *tls = tls_server_new(json_text_or(keys, "tls.crt", ""), json_text_or(keys, "tls.key", ""), error);
    if (!tls)
        return false;
    SSL_CTX_free(op->tls);
    op->tls = tls;
    text_take(&op->certificates, g_strconcat(json_text_at(keys, "tls.crt"), json_text_at(keys, "next.crt"), NULL));
    text_take(&op->peer_secret, g_strdup(json_text_or(keys, "peers", "")));
    return true;
}

static void on_stored(void *op, const KubeReply *reply) {
    g_autoptr(GError) error = reply->error ? g_error_copy(reply->error) : NULL;
    if (error || !adopt(op, reply->body, &error))
        operator_log("warning", NULL, "cannot renew the certificate: %s", error->message);
}

static void on_read(void *data, const KubeReply *reply) {
    Operator *op = data;
    bool absent = reply->status == 404;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) before = read_keys(reply->body), keys = json_deep_copy(before);
    if ((reply->error && !absent) || !renew(keys, op->options->certificate_lifetime, &error) ||
        json_equal(keys, before)) {
        on_stored(op, error ? &(KubeReply){.error = error} : reply);
        return;
    }
    g_autoptr(json_t) secret = secret_of(keys, absent ? NULL : reply->body);
    g_autofree char *path = kube_path("v1", "Secret", kube_namespace(op->kube), absent ? NULL : OPERATOR_SECRET);
    kube_send(op->kube, &(KubeRequest){absent ? "POST" : "PUT", path, secret}, on_stored, op);
}

static void check(void *data) {
    Operator *op = data;
    g_autofree char *path = kube_path("v1", "Secret", kube_namespace(op->kube), OPERATOR_SECRET);
    kube_send(op->kube, &(KubeRequest){.path = path}, on_read, op);
    timer_reset(op->renewal,
                op->tls ? MIN(op->options->certificate_lifetime / CHECKS_IN_A_LIFE, MINUTES(60)) : SECONDS(1));
}

bool identity_load(Operator *op, GError **error) {
    /* An IP address, so that no agent waits for DNS. */
    g_autoptr(json_t) service = op->options->address ? NULL : kube_get(op->kube, "v1", "Service", OPERATOR_NAME, error);
    g_autofree char *port = g_strdup_printf("%d", OPERATOR_PORT);
    op->address =
        service ? socket_address(json_text_or(service, "spec.clusterIP", ""), port) : g_strdup(op->options->address);
    op->renewal = timer_new(op->loop, check, op);
    timer_reset(op->renewal, 0);
    return op->address != NULL;
}
