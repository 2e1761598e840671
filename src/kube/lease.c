#include "kube/lease.h"

#include "base/text.h"

#define LEASE_API "coordination.k8s.io/v1"
#define RENEW_EVERY SECONDS(1)
#define ASK_EVERY 250
/* The leader gives up before any other candidate may take over. */
#define GIVE_UP_AFTER SECONDS(6)

enum { LEASE_SECONDS = 8 };

struct Election {
    Kube *kube;
    char *name, *identity;
    ElectionHandler handler;
    bool leading;
    json_t *lease;     /* as last seen */
    Millis changed_at; /* by our own clock, since the holder's may differ */
    Millis written_at;
    KubeCall *call;
    Trigger *next_try, *expiry;
};

static json_t *micro_time(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *text = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    return json_string(text);
}

static void wait_after(Election *election, const GError *error) {
    if (error && !error_is(error, ERROR_CONFLICT))
        election->handler.on_error(election->handler.data, error);
    timer_reset(election->next_try, election->leading && !error ? RENEW_EVERY : ASK_EVERY);
}

static void depose(void *data) {
    Election *election = data;
    election->leading = false;
    timer_cancel(election->expiry);
    election->handler.on_deposed(election->handler.data);
}

static void on_written(void *data, const KubeReply *reply) {
    Election *election = data;
    bool was_leading = election->leading;
    election->call = NULL;
    if (!reply->error) {
        json_take(&election->lease, json_incref(reply->body));
        election->leading = true;
        timer_reset(election->expiry, election->written_at + GIVE_UP_AFTER - clock_now());
    }
    wait_after(election, reply->error);
    if (election->leading && !was_leading)
        election->handler.on_elected(election->handler.data);
}

/* The resourceVersion in `seen` makes the write fail if another candidate was quicker. */
static void claim(Election *election, const json_t *seen) {
    const char *namespace = kube_namespace(election->kube);
    g_autoptr(json_t) lease = seen ? json_deep_copy(seen)
                                   : json_pack("{s:s, s:s, s:{s:s}}", "apiVersion", LEASE_API, "kind", "Lease",
                                               "metadata", "name", election->name);
    if (!text_equal(json_text_at(lease, "spec.holderIdentity"), election->identity)) {
        json_put(lease, "spec.acquireTime", micro_time());
        json_put(lease, "spec.leaseTransitions", json_integer(json_int_or(lease, "spec.leaseTransitions", -1) + 1));
    }
    json_put(lease, "spec.holderIdentity", json_text(election->identity));
    json_put(lease, "spec.leaseDurationSeconds", json_integer(LEASE_SECONDS));
    json_put(lease, "spec.renewTime", micro_time());
    g_autofree char *path = kube_path(LEASE_API, "Lease", namespace, seen ? election->name : NULL);
    election->written_at = clock_now();
    election->call = kube_send(election->kube, &(KubeRequest){seen ? "PUT" : "POST", path, lease, .urgent = true},
                               on_written, election);
}

static void on_read(void *data, const KubeReply *reply) {
    Election *election = data;
    election->call = NULL;
    if (reply->status == 404) {
        claim(election, NULL);
        return;
    }
    if (reply->error) {
        wait_after(election, reply->error);
        return;
    }
    if (!json_equal(json_at(reply->body, "spec"), json_at(election->lease, "spec")))
        election->changed_at = clock_now();
    json_take(&election->lease, json_incref(reply->body));
    const char *holder = json_text_or(reply->body, "spec.holderIdentity", "");
    Millis expires =
        election->changed_at + SECONDS(json_int_or(reply->body, "spec.leaseDurationSeconds", LEASE_SECONDS));
    if (election->leading && !text_equal(holder, election->identity))
        depose(election);
    else if (!*holder || text_equal(holder, election->identity) || clock_now() > expires)
        claim(election, reply->body);
    else
        wait_after(election, NULL);
}

static void read_lease(void *data) {
    Election *election = data;
    g_autofree char *path = kube_path(LEASE_API, "Lease", kube_namespace(election->kube), election->name);
    election->call = kube_send(election->kube, &(KubeRequest){.path = path, .urgent = true}, on_read, election);
}

Election *election_start(Kube *kube, const char *lease, const char *identity, const ElectionHandler *handler) {
    Election *election = g_new(Election, 1);
    *election = (Election){
        .kube = kube,
        .name = g_strdup(lease),
        .identity = g_strdup(identity),
        .handler = *handler,
        .next_try = timer_new(kube_loop(kube), read_lease, election),
        .expiry = timer_new(kube_loop(kube), depose, election),
    };
    read_lease(election);
    return election;
}

void election_end(Election *election) {
    kube_cancel(election->call);
    trigger_free(election->next_try);
    trigger_free(election->expiry);
    if (election->leading) {
        g_autofree char *path = kube_path_of(election->lease);
        g_autoptr(json_t) release =
            json_pack("[{s:s, s:s, s:s}, {s:s, s:s}]", "op", "test", "path", "/spec/holderIdentity", "value",
                      election->identity, "op", "remove", "path", "/spec/holderIdentity");
        json_decref(kube_request(election->kube,
                                 &(KubeRequest){"PATCH", path, release, "application/json-patch+json", .urgent = true},
                                 NULL));
    }
    json_decref(election->lease);
    g_free(election->name);
    g_free(election->identity);
    g_free(election);
}
