#include "spec/experiment.h"

#include "base/digest.h"
#include "base/text.h"

/* A signed URL's query is a secret, and changes while the data does not. */
static json_t *data_name(const char *uri) {
    return uri ? json_stringn(uri, g_str_has_prefix(uri, "http") ? strcspn(uri, "?") : strlen(uri)) : NULL;
}

json_t *experiment_of(const JobSpec *spec, const char *code_digest) {
    json_t *experiment = json_pack("{s:s*, s:O*, s:O, s:o*}", "code", code_digest, "modelType",
                                   json_at(spec->json, "runtime"), "command", json_at(spec->json, "command"),
                                   "trainingData", data_name(json_text_at(spec->json, "trainingData")));
    JSON_EACH (input, json_at(spec->json, "inputs")) {
        g_autofree char *name = g_strconcat("inputs.", json_text_at(input, "name"), NULL);
        json_object_set_new(experiment, name, data_name(json_text_at(input, "uri")));
    }
    const char *key;
    json_t *value;
    json_object_foreach (json_at(spec->json, "arguments"), key, value) {
        g_autofree char *name = g_strconcat("hyperparameters.", key, NULL);
        json_object_set(experiment, name, value);
    }
    return experiment;
}

static char *describe(const json_t *value) {
    return !value                  ? g_strdup("not set")
           : json_is_string(value) ? g_strdup(json_string_value(value))
                                   : json_to_text(value);
}

/* 1e-4 and 0.0001 are the same setting, whichever way the job was sent. */
static bool is_same(const json_t *a, const json_t *b) {
    if (json_equal(a, b))
        return true;
    g_autofree char *first = g_strdup_printf("[%s]", json_is_string(a) ? json_string_value(a) : "null");
    g_autofree char *second = g_strdup_printf("[%s]", json_is_string(b) ? json_string_value(b) : "true");
    g_autoptr(json_t) first_value = json_loads(first, 0, NULL), second_value = json_loads(second, 0, NULL);
    return json_equal(first_value, second_value);
}

char *experiment_difference(const json_t *earlier, const json_t *now) {
    g_autoptr(json_t) both = json_copy((json_t *)earlier);
    json_object_update(both, (json_t *)now);
    g_auto(GStrv) names = json_to_strv(both);
    for (GStrv name = names; *name; name++) {
        const json_t *was = json_object_get(earlier, *name), *is = json_object_get(now, *name);
        if (is_same(was, is))
            continue;
        if (text_equal(*name, "code"))
            return g_strdup("the code has changed");
        g_autofree char *old = describe(was), *new = describe(is);
        return g_strdup_printf("%s was %.100s and is now %.100s", *name, old, new);
    }
    return NULL;
}

char *experiment_code_digest(const char *folder, const char *const *paths) {
    g_autoptr(GString) summary = g_string_new(NULL);
    for (; paths && *paths; paths++) {
        if (!g_str_has_suffix(*paths, ".py") && !g_str_has_suffix(*paths, ".sh"))
            continue;
        g_autofree char *path = g_build_filename(folder, *paths, NULL), *text = NULL;
        size_t length = 0;
        g_autofree char *hash = g_file_get_contents(path, &text, &length, NULL) ? sha256_hex(text, length) : NULL;
        if (hash)
            g_string_append_printf(summary, "%s %s\n", hash, *paths);
    }
    return summary->len ? sha256_hex(summary->str, summary->len) : NULL;
}
