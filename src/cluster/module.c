#include "cluster/module.h"

#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"

static GString *readable_json(const json_t *value) {
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    return g_string_append_c(g_string_new(text), '\n');
}

json_t *module_files(const ClusterFile *file) {
    json_t *files = json_object();
    g_autofree char *prefix = g_strdup_printf("deploy/cloud/%s/", file->cloud->name);
    for (const EmbeddedFile *embedded = embedded_files; embedded->path; embedded++)
        if (g_str_has_prefix(embedded->path, prefix))
            json_object_set_new(files, embedded->path + strlen(prefix), json_string(embedded->text));

    g_autoptr(GString) variables = readable_json(file->variables);
    json_object_set_new(files, VARIABLES_FILE, json_string(variables->str));
    if (json_at(file->spec, "backend")) {
        g_autoptr(json_t) settings = json_pack("{s:{s:O}}", "terraform", "backend", json_at(file->spec, "backend"));
        g_autoptr(GString) backend = readable_json(settings);
        json_object_set_new(files, "backend.tf.json", json_string(backend->str));
    }
    return files;
}

bool module_write(const json_t *files, const char *folder, GError **error) {
    const char *name;
    json_t *text;
    json_object_foreach ((json_t *)files, name, text) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!file_write(path, json_string_value(text), json_string_length(text), 0666, error))
            return false;
    }
    return true;
}

bool module_export(const ClusterFile *file, const char *folder, bool overwrite, GError **error) {
    g_autoptr(json_t) files = module_files(file);
    const char *name;
    json_t *text;
    json_object_foreach (files, name, text) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *present = NULL;
        if (!overwrite && g_file_get_contents(path, &present, NULL, NULL) &&
            !text_equal(present, json_string_value(text)))
            return FAIL(error, ERROR_INPUT, "%s is there with other contents; --force overwrites it", path);
    }
    return module_write(files, folder, error);
}
