#include <stdio.h>

#include "base/text.h"
#include "cli/follow.h"
#include "cli/manifest_file.h"
#include "cli/uploads.h"
#include "operator/names.h"
#include "spec/runtime.h"
#include "spec/schema.h"

static bool choose_namespace(Manifest *manifest, const KubeFlags *flags, GError **error) {
    const char *named = json_text_at(manifest->object, "metadata.namespace");
    g_autoptr(Problems) problems = problems_new();
    if (named && flags->namespace && !text_equal(named, flags->namespace))
        problem_add(problems, WORDS("metadata", "namespace"), "is \"%s\", but the command line says \"%s\"", named,
                    flags->namespace);
    if (text_equal(named ? named : flags->namespace, OPERATOR_NAMESPACE))
        problem_add(problems, WORDS("metadata", "namespace"), "jobs cannot run in " OPERATOR_NAMESPACE);
    json_put(manifest->object, "metadata.namespace", json_text(flags->namespace));
    return manifest_accept(manifest, problems, error);
}

static json_t *list_runtimes(Cluster *cluster, const KubeFlags *flags, GError **error) {
    g_autofree char *path = kube_path(API_VERSION, RUNTIME_KIND, NULL, NULL);
    g_autoptr(json_t) objects = cluster_open(cluster, flags, error) ? kube_list(cluster->kube, path, error) : NULL;
    json_t *runtimes = json_object();
    JSON_EACH (object, objects)
        json_object_set(runtimes, json_text_at(object, "metadata.name"), json_at(object, "spec"));
    cluster_explain_missing(error);
    return runtimes;
}

/* Opens the cluster only for a modelType. A built-in one must work for a user who may not list MLRuntimes, and in a dry
 * run with no cluster, so a failure to list them counts only if the manifest is then refused. */
static Manifest *read_manifest(Invocation *call, const ManifestOptions *changes, Cluster *cluster, GError **error) {
    const char *file = call->words[1];
    g_autoptr(YamlNode) source = manifest_file_load(file, changes, error);
    if (!source)
        return NULL;
    const YamlNode *namespace = yaml_child(yaml_child(source, "metadata", NULL), "namespace", NULL);
    if (!call->kube.namespace && namespace && !yaml_is_null(namespace))
        call->kube.namespace = g_strdup(namespace->text);
    g_autoptr(GError) unlisted = NULL;
    g_autoptr(json_t) runtimes = yaml_child(yaml_child(source, "spec", NULL), "modelType", NULL)
                                     ? list_runtimes(cluster, &call->kube, &unlisted)
                                     : NULL;
    g_autoptr(Manifest) manifest = manifest_from_yaml(manifest_file_name(file), source, TARGET_SUBMIT, runtimes, error);
    if (!manifest && unlisted && strstr((*error)->message, "spec.modelType"))
        text_take(&(*error)->message, g_strdup_printf("%s\nthe cluster's own runtimes could not be listed: %s",
                                                      (*error)->message, unlisted->message));
    return manifest && choose_namespace(manifest, &call->kube, error) ? g_steal_pointer(&manifest) : NULL;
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
    g_auto(ManifestOptions) changes = {0};
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("follow", 'f', &follow, "Show the job's output and the live view until it has ended"),
                FLAG_OPTION("replace", 0, &replace, "First delete a job of the same name"),
                FLAG_OPTION("dry-run", 0, &dry_run, "Upload, but only print the objects, pinned to that upload"),
                SET_OPTION(&changes));
    if (!command_parse(call, options, error))
        return false;
    g_auto(Cluster) cluster = {0};
    g_autoptr(Manifest) manifest = read_manifest(call, &changes, &cluster, error);
    if (!manifest)
        return false;
    g_autoptr(json_t) code = NULL;
    bool exists = false;
    if (!dry_run &&
        !(cluster_open(&cluster, &call->kube, error) && rehearse(&cluster, manifest->object, replace, &exists, error)))
        return false;
    if (!uploads_send(manifest, call->words[1], &cluster, &call->kube, &code, error))
        return false;
    if (dry_run) {
        if (code)
            print_object("yaml", code, false);
        print_object("yaml", manifest->object, code != NULL);
        return true;
    }
    if (exists && !cluster_delete_job(&cluster, json_text_at(manifest->object, "metadata.name"), true, error))
        return false;
    g_autoptr(json_t) job = create(&cluster, manifest->object, code, error);
    if (job)
        printf("%s submitted to the namespace %s\n", json_text_at(job, "metadata.name"), kube_namespace(cluster.kube));
    if (!job || !follow)
        return job != NULL;
    g_autoptr(json_t) last =
        follow_job(&cluster, job,
                   &(FollowPlan){.until = PHASE_SUCCEEDED, .narrate = true, .logs = &(Printer){.raw = false}}, error);
    return last && follow_conclude(last, PHASE_SUCCEEDED);
}
