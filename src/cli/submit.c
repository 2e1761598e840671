#include <stdio.h>

#include "base/text.h"
#include "cli/follow.h"
#include "cli/uploads.h"
#include "operator/names.h"
#include "spec/schema.h"

static bool choose_namespace(Manifest *manifest, KubeFlags *flags, GError **error) {
    const char *named = json_text_at(manifest->object, "metadata.namespace");
    g_autoptr(Problems) problems = problems_new();
    if (named && flags->namespace && !text_equal(named, flags->namespace))
        problem_add(problems, WORDS("metadata", "namespace"), "is \"%s\", but the command line says \"%s\"", named,
                    flags->namespace);
    if (text_equal(named ? named : flags->namespace, OPERATOR_NAMESPACE))
        problem_add(problems, WORDS("metadata", "namespace"), "jobs cannot run in " OPERATOR_NAMESPACE);
    if (named && !flags->namespace)
        flags->namespace = g_strdup(named);
    json_put(manifest->object, "metadata.namespace", json_text(flags->namespace));
    return manifest_accept(manifest, problems, error);
}

/* Lets the API server judge the job before anything is uploaded, created or replaced. */
static bool rehearse(const Cluster *cluster, const json_t *object, bool replace, bool *exists, GError **error) {
    json_decref(cluster_job_request(cluster, NULL, "?dryRun=All&fieldValidation=Strict",
                                    (KubeRequest){"POST", .body = object}, error));
    *exists = error_is(*error, ERROR_CONFLICT);
    if (*exists)
        g_clear_error(error);
    if (*exists && !replace)
        FAIL(error, ERROR_FAILED, "the job \"%s\" exists already; --replace deletes it and starts this one",
             json_text_at(object, "metadata.name"));
    return !*error;
}

static json_t *create(const Cluster *cluster, const json_t *object, json_t *code, GError **error) {
    json_put(code, "metadata.namespace", code ? json_text(kube_namespace(cluster->kube)) : NULL);
    g_autoptr(json_t) stored = code ? kube_apply(cluster->kube, code, error) : NULL;
    json_t *job = *error ? NULL : cluster_job_request(cluster, NULL, "", (KubeRequest){"POST", .body = object}, error);
    if (!stored || error_is(*error, ERROR_CONFLICT))
        return job;
    /* The code goes when its job does. It is created first so that no pod starts without it. */
    g_autofree char *path = kube_path_of(code);
    g_autoptr(json_t) owner =
        job ? json_pack("{s:{s:[{s:s, s:s, s:O, s:O}]}}", "metadata", "ownerReferences", "apiVersion", API_VERSION,
                        "kind", JOB_KIND, "name", json_at(job, "metadata.name"), "uid", json_at(job, "metadata.uid"))
            : NULL;
    json_decref(kube_request(cluster->kube,
                             &(KubeRequest){job ? "PATCH" : "DELETE", path, owner, job ? MERGE_PATCH : NULL}, NULL));
    return job;
}

bool submit_command(Invocation *call, GError **error) {
    gboolean follow = false, replace = false, dry_run = false;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("follow", 'f', &follow, "Print the job's output until it has ended"),
                FLAG_OPTION("replace", 0, &replace, "First delete a job of the same name"),
                FLAG_OPTION("dry-run", 0, &dry_run, "Upload, but only print the objects, pinned to that upload"));
    if (!command_parse(call, options, error))
        return false;
    g_autoptr(Manifest) manifest = command_read_manifest(call->words[1], TARGET_SUBMIT, error);
    if (!manifest || !choose_namespace(manifest, &call->kube, error))
        return false;
    g_auto(Cluster) cluster = {0};
    g_autoptr(json_t) code = NULL;
    bool exists = false;
    if (!dry_run &&
        !(cluster_open(&cluster, &call->kube, error) && rehearse(&cluster, manifest->object, replace, &exists, error)))
        return false;
    if (!uploads_send(manifest, call->words[1], &cluster, &call->kube, &code, error))
        return false;
    if (dry_run) {
        g_autofree char *first = code ? yaml_from_json(code) : NULL, *second = yaml_from_json(manifest->object);
        printf("%s%s%s", first ? first : "", first ? "---\n" : "", second);
        return true;
    }
    if (exists && !cluster_delete_job(&cluster, json_text_at(manifest->object, "metadata.name"), true, error))
        return false;
    g_autoptr(json_t) job = create(&cluster, manifest->object, code, error);
    if (job)
        printf("%s submitted to the namespace %s\n", json_text_at(job, "metadata.name"), kube_namespace(cluster.kube));
    if (!job || !follow)
        return job != NULL;
    g_autoptr(json_t) last = follow_job(
        &cluster, job, &(FollowPlan){.until = PHASE_SUCCEEDED, .narrate = true, .logs = &(LogFilter){-1}}, error);
    return last && follow_conclude(last, PHASE_SUCCEEDED);
}
