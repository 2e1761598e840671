#include "cluster/document.h"

#include "base/embedded.h"
#include "base/text.h"
#include "spec/schema.h"

Manifest *document_parse(const char *schema, const char *file, const GString *text, GError **error) {
    g_autoptr(json_t) schemas = embedded_document("deploy/cloud/schema.yaml");
    g_autoptr(Manifest) document = g_new0(Manifest, 1);
    document->file = g_strdup(file);
    document->source = yaml_parse_one(file, text->str, text->len, error);
    if (!document->source)
        return NULL;
    json_t *object = manifest_typed(document->source, json_at(schemas, schema));
    document->object = object ? object : json_null();

    /* For another kind of file, that is the one thing to say. */
    g_autoptr(Problems) problems = problems_new();
    const json_t *kind = json_at(json_at(schemas, schema), "properties.kind");
    if (kind && json_at(object, "kind"))
        schema_check(kind, json_at(object, "kind"), WORDS("kind"), problems);
    if (!problems->len)
        schema_check(json_at(schemas, schema), document->object, WORDS(NULL), problems);
    return manifest_accept(document, problems, error) ? g_steal_pointer(&document) : NULL;
}
