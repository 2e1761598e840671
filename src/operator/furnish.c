/* Creates a job's fixtures, one after the other, and keeps them as its spec and its namespace ask. */
#include "base/text.h"
#include "operator/fixtures.h"
#include "operator/state.h"

static void send_next(Job *job);

static void on_settled(void *data, const KubeReply *reply) {
    Job *job = data;
    const json_t *fixture = json_array_get(job->fixtures, 0);
    const char *kind = json_text_at(fixture, "kind"), *name = json_text_at(fixture, "metadata.name");
    job->fixture_call = NULL;
    job_wake(job);
    if (reply->error) {
        text_take(&job->fixture_problem,
                  reply->status == 404 ? g_strdup_printf("the cluster has no %s of %s; is its scheduler installed?",
                                                         kind, json_text_at(fixture, "apiVersion"))
                  : reply->status == 422 && strstr(reply->error->message, "rejected our request")
                      ? g_strdup_printf("a %s named %s exists already, and is not this job's", kind, name)
                      : g_strdup_printf("its %s cannot be created: %s", kind, reply->error->message));
        job->fixtures_at = clock_now() + backoff_delay(job->fixture_failures++, 200, SECONDS(10));
        return;
    }
    g_clear_pointer(&job->fixture_problem, g_free);
    json_array_remove(job->fixtures, 0);
    send_next(job);
}

static void on_created(void *data, const KubeReply *reply) {
    Job *job = data;
    const json_t *fixture = json_array_get(job->fixtures, 0);
    if (reply->status != 409) {
        on_settled(job, reply);
        return;
    }
    g_autofree char *path = kube_path_of(fixture);
    g_autoptr(json_t) patch =
        json_pack("[{s:s, s:s, s:s}, {s:s, s:s, s:O}]", "op", "test", "path", "/metadata/ownerReferences/0/uid",
                  "value", job->uid, "op", "replace", "path", "/spec", "value", json_at(fixture, "spec"));
    job->fixture_call =
        kube_send(job->op->kube, &(KubeRequest){"PATCH", path, patch, "application/json-patch+json"}, on_settled, job);
}

static void send_next(Job *job) {
    const json_t *fixture = json_array_get(job->fixtures, 0);
    if (!fixture) {
        json_take(&job->fixtures, NULL);
        return;
    }
    g_autofree char *path =
        kube_path(json_text_at(fixture, "apiVersion"), json_text_at(fixture, "kind"), job->namespace, NULL);
    job->fixture_call = kube_send(job->op->kube, &(KubeRequest){"POST", path, fixture}, on_created, job);
}

static void draw_up(Job *job) {
    g_autoptr(json_t) pod = job_sample_pod(job);
    g_autoptr(json_t) fixtures = fixtures_of(&(FixturesQuery){job->spec, job->namespace, job->name, job->uid}, pod,
                                             operator_sees(job->op, POLICIES, job->namespace));
    g_autofree char *text = json_to_text(fixtures);
    job->fixtures_drawn = true;
    if (g_str_hash(text) == job->fixtures_hash)
        return;
    job->fixtures_hash = g_str_hash(text);
    json_take(&job->fixtures, g_steal_pointer(&fixtures));
}

void furnish(Job *job) {
    if (job->fixture_call)
        return;
    if (!job->fixtures_drawn)
        draw_up(job);
    if (job->fixtures && clock_now() < job->fixtures_at)
        timer_within(job->timer, job->fixtures_at - clock_now());
    else
        send_next(job);
}
