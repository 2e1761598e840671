#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "checkpoint/archive.h"
#include "cli/cluster.h"
#include "cli/local_job.h"
#include "cli/local_runs.h"
#include "cli/show.h"
#include "gang/host.h"
#include "operator/names.h"
#include "operator/places.h"
#include "spec/place.h"

typedef struct {
    char *root, *id;
    Cluster cluster;
    StoreAccess access;
} Source;

static void source_clear(Source *source) {
    g_free(source->root);
    g_free(source->id);
    cluster_close(&source->cluster);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

/* A deleted job's checkpoints are still in the namespace's store, under its name. */
static bool find_on_cluster(Source *source, const KubeFlags *flags, const char *name, GError **error) {
    Cluster *cluster = &source->cluster;
    if (!cluster_open(cluster, flags, error))
        return false;
    g_autoptr(json_t) job = cluster_job(cluster, name, error);
    g_autoptr(json_t) store =
        error_is(*error, ERROR_NOT_FOUND) ? kube_get(cluster->kube, "v1", "ConfigMap", NAMESPACE_STORE, NULL) : NULL;
    if (!job && !store)
        return false;
    g_clear_error(error);
    g_autofree char *home = job ? g_strdup(json_text_at(job, "status.store"))
                                : places_home_in(json_text_at(store, "data.uri"), kube_namespace(cluster->kube), name);
    source->root = checkpoint_store_in(home);
    return home ? cluster_reach_store(cluster, job_store_secret(job), &source->access, error)
                : FAIL(error, ERROR_FAILED, "%s has no store; its checkpoints are only in its pods or on its volumes",
                       name);
}

static bool find_source(Source *source, const Invocation *call, const ManifestOptions *changes,
                        const char *state_folder, GError **error) {
    const char *subject = call->words[1];
    if (g_file_test(subject, G_FILE_TEST_IS_REGULAR) || text_matches(subject, "\\.(ya?ml|json)$")) {
        g_auto(LocalJob) job = {0};
        source->root =
            local_job_read(&job, subject, changes, state_folder, error) ? checkpoint_store_in(job.home) : NULL;
        return source->root != NULL;
    }
    if (call->local) {
        g_autoptr(json_t) run = local_runs_find(subject, error);
        source->root = checkpoint_store_in(json_text_at(run, "status.store"));
        return source->root != NULL;
    }
    if (!strchr(subject, '/'))
        return find_on_cluster(source, &call->kube, subject, error);
    char *id = checkpoint_uri_split(subject, &source->root);
    if (id)
        text_take(&source->id, id);
    else
        source->root = g_strdup(subject);
    return cluster_reach_store_if_named(&source->cluster, &call->kube, &source->access, error);
}

static json_t *row_of(const json_t *manifest, const char *uri) {
    guint64 bytes = 0;
    JSON_EACH (entry, json_at(manifest, "files"))
        bytes += (guint64)json_int_or(entry, "size", 0);
    g_autofree char *size = g_format_size(bytes),
                    *age = duration_format(clock_now() - json_int_or(manifest, "time", 0));
    int64_t step = json_int_or(manifest, "step", -1);
    return json_pack("[o, s, o, s, s]", step < 0 ? json_string("-") : json_format("%" PRId64, step), age,
                     json_format("%zu", json_array_size(json_at(manifest, "files"))), size, uri);
}

static bool print_list(Store *store, const char *root, const char *const *ids, GError **error) {
    g_autoptr(json_t) rows = json_pack("[[sssss]]", "STEP", "AGE", "FILES", "SIZE", "URI");
    for (; *ids; ids++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(json_t) manifest = archive_read_manifest(store, *ids, &problem);
        g_autofree char *uri = place_join(root, *ids);
        if (error_is(problem, ERROR_TRANSIENT))
            return FAIL(error, ERROR_FAILED, "%s", problem->message);
        /* A running job may have pruned it since the listing. */
        if (!error_is(problem, ERROR_NOT_FOUND))
            json_array_append_new(rows, manifest ? row_of(manifest, uri)
                                                 : json_pack("[sssss]", "-", "-", "-", "unreadable", uri));
    }
    g_autofree char *table = show_table(rows);
    fputs(table, stdout);
    return true;
}

bool checkpoints_command(Invocation *call, GError **error) {
    g_autofree char *folder = NULL, *state_folder = NULL;
    g_auto(ManifestOptions) changes = {0};
    g_auto(Source) source = {0};
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("fetch", 0, &folder, "DIR", "Download a checkpoint there, and verify it"),
                TEXT_OPTION("id", 0, &source.id, "ID", "This checkpoint, in place of the newest"),
                TEXT_OPTION("state-dir", 0, &state_folder, "DIR", "As for `mlt run`"), SET_OPTION(&changes),
                RUNTIME_OPTION(&changes));
    if (!command_parse(call, options, error) || !find_source(&source, call, &changes, state_folder, error))
        return false;
    g_autoptr(Store) store = store_open(source.root, &source.access, error);
    g_auto(GStrv) ids = store ? archive_list(store, error) : NULL;
    if (!ids)
        return false;
    if (source.id && text_index(source.id, (const char *const *)ids) < 0)
        return FAIL(error, ERROR_FAILED, "there is no checkpoint %s in %s", source.id, source.root);
    if (!*ids) {
        log_line("there are no checkpoints in %s", source.root);
        return !folder;
    }
    if (!folder)
        return print_list(store, source.root, source.id ? WORDS(source.id) : (const char *const *)ids, error);
    g_autoptr(json_t) manifest = archive_read_manifest(store, source.id ? source.id : *ids, error);
    if (!manifest || !archive_fetch(store, manifest, folder, error))
        return false;
    printf("%s is in %s\n", json_text_at(manifest, "id"), folder);
    return true;
}
