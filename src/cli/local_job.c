#include "cli/local_job.h"

#include "base/text.h"
#include "cli/code.h"
#include "cli/command.h"
#include "cli/local_runs.h"
#include "operator/places.h"
#include "spec/experiment.h"
#include "spec/place.h"

void local_paths_resolve(const JobSpec *spec, const char *file) {
    g_autofree char *base = command_manifest_folder(file);
    g_autoptr(json_t) places = job_spec_places(spec);
    JSON_EACH (place, places) {
        const char *text = json_string_value(place);
        if (strstr(text, "://"))
            continue;
        g_autofree char *at_home =
            g_str_has_prefix(text, "~/") ? g_build_filename(g_get_home_dir(), text + 2, NULL) : NULL;
        g_autofree char *absolute = g_canonicalize_filename(at_home ? at_home : text, base);
        json_string_set(place, absolute);
    }
}

bool local_job_read(LocalJob *job, const char *file, const ManifestOptions *options, const char *state_folder,
                    GError **error) {
    if (!(job->manifest = manifest_file_read(file, options, TARGET_LOCAL, error)))
        return false;
    json_t *spec = job->manifest->spec->json;
    const char *name = json_text_at(job->manifest->object, "metadata.name");
    g_autofree char *base = command_manifest_folder(file);
    job->state =
        state_folder ? g_canonicalize_filename(state_folder, NULL) : g_build_filename(base, STATE_FOLDERS, name, NULL);
    if (!g_utf8_validate(base, -1, NULL) || !g_utf8_validate(job->state, -1, NULL))
        return FAIL(error, ERROR_INPUT, "the path of the manifest or of the state folder is not UTF-8");
    if (!json_at(spec, "code"))
        json_put(spec, "code", json_string("."));
    local_paths_resolve(job->manifest->spec, file);
    const char *store = json_text_at(spec, "checkpoints.store"), *output = json_text_at(spec, "output");
    job->owns_home = !store;
    job->home = store ? places_home_in(store, LOCAL_NAMESPACE, name) : g_strdup(job->state);
    job->output = output ? g_strdup(output) : g_build_filename(job->state, "output", NULL);
    return true;
}

void local_job_clear(LocalJob *job) {
    manifest_free(job->manifest);
    g_free(job->state);
    g_free(job->home);
    g_free(job->output);
}

static void check_exists(const char *place, GFileTest test, const char *const *path, Problems *problems) {
    if (place && !strstr(place, "://") && !g_file_test(place, test))
        problem_add(problems, path, "there is no %s %s", test == G_FILE_TEST_IS_DIR ? "folder" : "file or folder",
                    place);
}

bool local_paths_check(const Manifest *manifest, GError **error) {
    const json_t *spec = manifest->spec->json, *inputs = json_at(spec, "inputs");
    g_autoptr(Problems) problems = problems_new();
    check_exists(json_text_at(spec, "code"), G_FILE_TEST_IS_DIR, WORDS("spec", "code"), problems);
    check_exists(json_text_at(spec, "trainingData"), G_FILE_TEST_EXISTS, WORDS("spec", "trainingData"), problems);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        g_autofree char *index = g_strdup_printf("%zu", i);
        const json_t *input = json_array_get(inputs, i);
        check_exists(text_equal(json_text_at(input, "mode"), "stream") ? NULL : json_text_at(input, "uri"),
                     G_FILE_TEST_EXISTS, WORDS("spec", "inputs", index, "uri"), problems);
    }
    return manifest_accept(manifest, problems, error);
}

char *local_job_code_digest(const LocalJob *job) {
    const json_t *spec = job->manifest->spec->json;
    const char *folder = json_text_at(spec, "code");
    if (place_kind(folder) != PLACE_LOCAL)
        return NULL;
    /* Without `code`, the manifest's folder may hold anything, so only the scripts that the command names count. */
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) files = json_at(job->manifest->object, "spec.code") ? code_files(folder, &error) : NULL;
    g_auto(GStrv) words = json_to_strv(json_at(spec, "command"));
    return experiment_code_digest(folder, (const char *const *)(files ? files : words));
}
