#include "checkpoint/discover.h"

#include "base/text.h"
#include "checkpoint/archive.h"
#include "checkpoint/manifest.h"
#include "spec/experiment.h"

enum { MOST_FOUND = 100 };

static json_t *summary_of(json_t *manifest, const char *place) {
    json_object_del(manifest, "files");
    json_put(manifest, "store", json_text(place));
    return manifest;
}

static json_t *discover_named(const char *uri, const StoreAccess *access, GError **error) {
    g_autofree char *place = NULL, *id = checkpoint_uri_split(uri, &place);
    if (!id) {
        FAIL(error, ERROR_INPUT, "%s is not a checkpoint's URI; `mlt checkpoints` lists them", uri);
        return NULL;
    }
    g_autoptr(Store) store = store_open(place, access, error);
    json_t *manifest = store ? archive_read_manifest(store, id, error) : NULL;
    return manifest ? json_pack("[o]", summary_of(manifest, place)) : NULL;
}

/* The newest checkpoint and those that it descends from. */
static json_t *discover_newest(const char *place, const StoreAccess *access, GError **error) {
    g_autoptr(Store) store = store_open(place, access, error);
    g_auto(GStrv) ids = store ? archive_list(store, error) : NULL;
    if (!ids)
        return NULL;
    g_autoptr(json_t) found = json_array();
    for (GStrv id = ids; *id && json_array_size(found) < MOST_FOUND; id++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) manifest = archive_read_manifest(store, *id, &failure);
        const json_t *newest = json_array_get(found, 0);
        if (failure && !error_is(failure, ERROR_DAMAGED) && !error_is(failure, ERROR_NOT_FOUND)) {
            g_propagate_prefixed_error(error, g_steal_pointer(&failure), "checkpoint %s: ", *id);
            return NULL;
        }
        /* One that cannot be read is listed all the same, so that the job says why it passed it over. */
        if (!manifest)
            manifest = json_pack("{s:s}", "id", *id);
        if (json_at(newest, "lineage") && json_at(manifest, "lineage") &&
            !json_equal(json_at(manifest, "lineage"), json_at(newest, "lineage")))
            break;
        json_array_append(found, summary_of(manifest, place));
    }
    return g_steal_pointer(&found);
}

json_t *discover_checkpoints(const char *place, const char *resume, const json_t *experiment, const StoreAccess *access,
                             GError **error) {
    if (text_equal(resume, "never"))
        return json_array();
    if (strchr(resume, '/'))
        return discover_named(resume, access, error);
    g_autoptr(json_t) found = discover_newest(place, access, error);
    JSON_EACH (summary, text_equal(resume, "auto") ? found : NULL) {
        if (!json_at(summary, "experiment"))
            continue;
        g_autofree char *difference = experiment_difference(json_at(summary, "experiment"), experiment);
        if (!difference)
            break;
        FAIL(error, ERROR_INPUT,
             "checkpoints of this name exist, but %s; set checkpoints.resume to always (go on from them) or never "
             "(start over), or rename the job",
             difference);
        return NULL;
    }
    return g_steal_pointer(&found);
}
