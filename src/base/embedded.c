#include "base/embedded.h"

#include "base/text.h"
#include "base/yaml.h"

const char *embedded_text(const char *path) {
    const EmbeddedFile *file = embedded_files;
    while (file->path && !text_equal(file->path, path))
        file++;
    g_assert(file->path);
    return file->text;
}

json_t *embedded_documents(const char *path) {
    const char *text = embedded_text(path);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) documents = yaml_parse(path, text, strlen(text), &error);
    g_assert_no_error(error);
    return yaml_to_json(&(YamlNode){.kind = YAML_LIST, .children = documents}, YAML_AS_MODERN);
}

json_t *embedded_document(const char *path) {
    g_autoptr(json_t) documents = embedded_documents(path);
    return json_incref(json_array_get(documents, 0));
}
