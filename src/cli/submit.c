#include <stdio.h>

#include "base/digest.h"
#include "base/text.h"
#include "cli/code.h"
#include "cli/follow.h"
#include "operator/names.h"
#include "spec/place.h"
#include "spec/schema.h"
#include "store/pack.h"

/* Packs local code into a ConfigMap, and points the manifest at it. Leaves `config_map` NULL if there is none. */
static bool pack_code(Manifest *manifest, const char *file, json_t **config_map, GError **error) {
    const char *code = json_text_at(manifest->object, "spec.code"),
               *job = json_text_at(manifest->object, "metadata.name");
    if (!code || place_kind(code) != PLACE_LOCAL)
        return true;
    g_autofree char *base = command_manifest_folder(file), *folder = g_canonicalize_filename(code, base);
    g_autoptr(Problems) problems = problems_new();
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        problem_add(problems, WORDS("spec", "code"), "there is no folder %s", folder);
    g_auto(GStrv) files = manifest_accept(manifest, problems, error) ? code_files(folder, error) : NULL;
    g_autoptr(GBytes) pack = files ? pack_create(folder, (const char *const *)files, error) : NULL;
    if (!pack)
        return false;
    size_t size = 0;
    const void *bytes = g_bytes_get_data(pack, &size);
    g_autofree char *digest = sha256_hex(bytes, size), *name = g_strdup_printf("%s-code-%.10s", job, digest),
                    *encoded = g_base64_encode(bytes, size);
    *config_map = json_pack("{s:s, s:s, s:{s:s, s:O*, s:{s:s}}, s:b, s:{s:s}}", "apiVersion", "v1", "kind", "ConfigMap",
                            "metadata", "name", name, "namespace", json_at(manifest->object, "metadata.namespace"),
                            "labels", JOB_LABEL, job, "immutable", true, "binaryData", PACK_KEY, encoded);
    json_put(manifest->object, "spec.code", json_format("configmap://%s", name));
    return true;
}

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

/* Lets the API server judge the job before anything is created or replaced. */
static bool make_room(const Cluster *cluster, const json_t *object, bool replace, GError **error) {
    const char *name = json_text_at(object, "metadata.name");
    g_autoptr(GError) refusal = NULL;
    json_decref(cluster_job_request(cluster, NULL, "?dryRun=All&fieldValidation=Strict",
                                    (KubeRequest){"POST", .body = object}, &refusal));
    if (error_is(refusal, ERROR_CONFLICT))
        return replace ? cluster_delete_job(cluster, name, true, error)
                       : FAIL(error, ERROR_FAILED,
                              "the job \"%s\" exists already; --replace deletes it and starts this one", name);
    if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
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
                FLAG_OPTION("dry-run", 0, &dry_run, "Only print what would be created"));
    if (!command_parse(call, options, error))
        return false;
    g_autoptr(Manifest) manifest = command_read_manifest(call->words[1], TARGET_SUBMIT, error);
    g_autoptr(json_t) code = NULL;
    if (!manifest || !choose_namespace(manifest, &call->kube, error) ||
        !pack_code(manifest, call->words[1], &code, error))
        return false;
    if (dry_run) {
        g_autofree char *first = code ? yaml_from_json(code) : NULL, *second = yaml_from_json(manifest->object);
        printf("%s%s%s", first ? first : "", first ? "---\n" : "", second);
        return true;
    }
    g_auto(Cluster) cluster = {0};
    if (!cluster_open(&cluster, &call->kube, error) || !make_room(&cluster, manifest->object, replace, error))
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
