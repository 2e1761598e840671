#include "cli/manifest_file.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/override.h"
#include "spec/runtime.h"
#include "spec/schema.h"

void manifest_options_clear(ManifestOptions *options) {
    g_strfreev(options->assignments);
    g_strfreev(options->runtime_files);
}

const char *manifest_file_name(const char *file) {
    return text_equal(file, "-") ? "<stdin>" : file;
}

static GString *read_text(const char *file, GError **error) {
    GString *text = file_read(file, MANIFEST_MAX_BYTES, error);
    if (!text)
        error_mark(error, ERROR_INPUT);
    return text;
}

YamlNode *manifest_file_load(const char *file, const ManifestOptions *options, GError **error) {
    g_autoptr(GString) text = read_text(file, error);
    YamlNode *source = text ? yaml_parse_one(manifest_file_name(file), text->str, text->len, error) : NULL;
    for (GStrv assignment = options->assignments; source && assignment && *assignment; assignment++) {
        g_autoptr(YamlNode) before = source;
        source = override_apply(before, *assignment, error);
    }
    return source;
}

/* Typed as kubectl would send it. A List is what `kubectl get mlruntimes -o yaml` prints. */
static bool add_runtime(json_t *runtimes, const char *file, const YamlNode *node, GError **error) {
    g_autoptr(json_t) object = yaml_to_json(node, YAML_AS_KUBECTL);
    if (text_equal(json_text_at(object, "kind"), "List") && json_is_array(json_at(object, "items"))) {
        const GPtrArray *items = yaml_child(node, "items", NULL)->children;
        for (guint i = 0; i < items->len && !*error; i++)
            add_runtime(runtimes, file, items->pdata[i], error);
        return !*error;
    }
    const char *name = json_text_at(object, "metadata.name");
    if (!text_equal(json_text_at(object, "apiVersion"), API_VERSION) ||
        !text_equal(json_text_at(object, "kind"), RUNTIME_KIND) || !name || !json_is_object(json_at(object, "spec")))
        return FAIL(error, ERROR_INPUT, "%s:%d: this is no " API_VERSION " " RUNTIME_KIND " with a name and a spec",
                    file, node->line);
    json_object_set(runtimes, name, json_at(object, "spec"));
    return true;
}

static bool add_runtimes(json_t *runtimes, const char *file, GError **error) {
    g_autoptr(GString) text = read_text(file, error);
    g_autoptr(GPtrArray) documents = text ? yaml_parse(manifest_file_name(file), text->str, text->len, error) : NULL;
    for (guint i = 0; documents && i < documents->len && !*error; i++)
        add_runtime(runtimes, manifest_file_name(file), documents->pdata[i], error);
    return !*error;
}

Manifest *manifest_file_read(const char *file, const ManifestOptions *options, Target target, GError **error) {
    g_autoptr(json_t) runtimes = json_object();
    for (GStrv runtime = options->runtime_files; runtime && *runtime; runtime++)
        if (!add_runtimes(runtimes, *runtime, error))
            return NULL;
    g_autoptr(YamlNode) source = manifest_file_load(file, options, error);
    return source ? manifest_from_yaml(manifest_file_name(file), source, target, runtimes, error) : NULL;
}
