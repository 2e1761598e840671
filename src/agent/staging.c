/* Brings a node's code and data, and checks early that its results will have somewhere to go. Runs on a thread. */
#include "agent/pod_layout.h"
#include "agent/state.h"
#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"
#include "spec/experiment.h"
#include "spec/place.h"
#include "store/pack.h"
#include "store/tree.h"

typedef struct {
    const Site *site;
    const json_t *welcome, *spec;
    Meter *meter;
} Staging;

static bool extract_embedded(const char *prefix, const char *folder, GError **error) {
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        g_autofree char *path =
            g_str_has_prefix(file->path, prefix) ? g_build_filename(folder, file->path + strlen(prefix), NULL) : NULL;
        if (path && !file_write(path, file->text, strlen(file->text), 0666, error))
            return false;
    }
    return true;
}

/* Returns the folder that holds the place's files: the place itself, if it is a folder that this node can see. */
static char *stage_place(const Staging *staging, const char *place, bool sharded, const char *name, GError **error) {
    const Cache *cache = &staging->site->cache;
    StoreAccess access = access_to(staging->site, staging->welcome, place, staging->meter);
    g_autofree char *mounted = store_local_path(place, &access),
                    *folder = g_build_filename(staging->site->work, name, NULL);
    if (mounted && !sharded && g_file_test(mounted, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&mounted);
    if (place_kind(place) == PLACE_CONFIG_MAP && !g_file_test(POD_CODE "/" PACK_KEY, G_FILE_TEST_EXISTS)) {
        FAIL(error, ERROR_TRANSIENT, "%s, which holds the code, is missing", place);
        return NULL;
    }
    Share share = sharded ? (Share){cache->node, cache->nodes} : (Share){0, 1};
    bool ok = place_kind(place) == PLACE_CONFIG_MAP
                  ? folder_remove(folder, error) && pack_extract(POD_CODE "/" PACK_KEY, folder, error)
                  : tree_mirror(place, &access, share, folder, error);
    return ok ? g_steal_pointer(&folder) : NULL;
}

static bool stage_data(const Staging *staging, const char *place, const char *mode, const char *reference,
                       json_t *folders, GError **error) {
    if (!place)
        return true;
    g_autofree char *name = g_strdelimit(g_strdup(text_equal(reference, "dataDir") ? "data" : reference), ".", '/');
    g_autofree char *folder = text_equal(mode, "stream")
                                  ? g_strdup(place)
                                  : stage_place(staging, place, text_equal(mode, "shard"), name, error);
    json_object_set_new(folders, reference, json_text(folder));
    return folder != NULL;
}

static bool stage_code(const Staging *staging, json_t *staged, GError **error) {
    const char *place = json_text_at(staging->spec, "code");
    json_put(staged, "codeDigest", json_incref(json_at(staging->welcome, "codeDigest")));
    g_autofree char *folder = place ? stage_place(staging, place, false, "code", error) : NULL;
    if (!folder)
        return !place;
    json_put(staged, "workingFolder", json_text(folder));
    if (place_is_bucket(place_kind(place)) || place_kind(place) == PLACE_CONFIG_MAP) {
        g_auto(GStrv) files = folder_list(folder, NULL);
        g_autofree char *digest = experiment_code_digest(folder, (const char *const *)files);
        json_put(staged, "codeDigest", json_text(digest));
    }
    return true;
}

static bool check_destination(const Staging *staging, const char *place, GError **error) {
    if (!place || staging->site->cache.node != 0)
        return true;
    StoreAccess access = access_to(staging->site, staging->welcome, place, staging->meter);
    g_autoptr(Store) store = store_open(place, &access, error);
    return store && store_check_writable(store, error);
}

static bool check_credentials(const Staging *staging, GError **error) {
    const char *secret = json_text_at(staging->spec, "storeCredentials");
    g_auto(GStrv) keys = secret && !staging->site->local ? folder_list(POD_JOB_SECRET, NULL) : NULL;
    return !keys || *keys ||
           FAIL(error, ERROR_TRANSIENT, "the Secret \"%s\" (storeCredentials) is missing or empty", secret);
}

static bool make_folders(const Staging *staging, json_t *folders, GError **error) {
    const Site *site = staging->site;
    const char *runtime = json_text_at(staging->spec, "runtime");
    g_autofree char *hook = g_build_filename(site->work, "hook", NULL),
                    *scripts = g_build_filename(site->work, "runtime", NULL);
    g_autofree char *prefix = g_strconcat("runtimes/", runtime, "/", NULL),
                    *scratch = g_build_filename(site->work, "tmp", NULL);
    json_put(folders, "checkpointDir", json_text(site->cache.workers_folder));
    json_put(folders, "outputDir", json_text(site->output_folder));
    json_put(folders, "runtimeDir", runtime ? json_text(scripts) : NULL);
    return folder_create(site->cache.workers_folder, error) && folder_create(site->output_folder, error) &&
           folder_create(scratch, error) && extract_embedded("src/agent/hook/", hook, error) &&
           (!runtime ||
            (extract_embedded("runtimes/common/", scripts, error) && extract_embedded(prefix, scripts, error)));
}

json_t *stage_job(const json_t *arguments, void *site, Meter *meter, GError **error) {
    Staging staging = {site, json_at(arguments, "welcome"), json_at(arguments, "welcome.spec"), meter};
    const json_t *earlier = json_at(arguments, "staged");
    g_autoptr(json_t) staged = earlier ? json_deep_copy(earlier) : json_pack("{s:{}}", "folders");
    json_t *folders = json_at(staged, "folders");
    bool ok = make_folders(&staging, folders, error) && check_credentials(&staging, error);
    /* Only before the first attempt: later, an outage of the store must not keep a new pod from joining. */
    if (ok && !json_true_at(staging.welcome, "hasRun"))
        ok = check_destination(&staging, json_text_at(staging.welcome, "output"), error) &&
             check_destination(&staging, json_text_at(staging.welcome, "home"), error);
    /* The code only once: setup may have built something in it. */
    ok = ok && (earlier || stage_code(&staging, staged, error)) &&
         stage_data(&staging, json_text_at(staging.spec, "trainingData"), NULL, "dataDir", folders, error);
    JSON_EACH (input, json_at(staging.spec, "inputs")) {
        g_autofree char *reference = g_strconcat("inputs.", json_text_at(input, "name"), NULL);
        ok = ok &&
             stage_data(&staging, json_text_at(input, "uri"), json_text_at(input, "mode"), reference, folders, error);
    }
    if (!ok && error_is(*error, ERROR_CONFLICT))
        error_mark(error, ERROR_TRANSIENT);
    return ok ? g_steal_pointer(&staged) : NULL;
}
