#include "cluster/document.h"

#include "base/embedded.h"
#include "base/text.h"
#include "spec/schema.h"

/* So that `version: 1.30` stays text and `spot: yes` is true. NULL for a field with nothing after its colon. */
static json_t *typed(const YamlNode *node, const json_t *schema) {
    if (node->kind == YAML_SCALAR) {
        const char *type = json_text_at(schema, "type");
        YamlTyping typing = text_equal(type, "boolean") ? YAML_AS_KUBECTL : YAML_AS_MODERN;
        return yaml_is_null(node) ? NULL : yaml_to_json(node, text_equal(type, "string") ? YAML_AS_TEXT : typing);
    }
    json_t *collection = node->keys ? json_object() : json_array();
    for (guint i = 0; i < node->children->len; i++) {
        const char *key = node->keys ? ((YamlNode *)node->keys->pdata[i])->text : NULL;
        json_t *child = typed(node->children->pdata[i], key ? schema_of_member(schema, key) : json_at(schema, "items"));
        if (key)
            json_object_set_new(collection, key, child);
        else
            json_array_append_new(collection, child ? child : json_null());
    }
    return collection;
}

Manifest *document_parse(const char *schema, const char *file, const GString *text, GError **error) {
    g_autoptr(json_t) schemas = embedded_document("deploy/cloud/schema.yaml");
    g_autoptr(Manifest) document = g_new0(Manifest, 1);
    document->file = g_strdup(file);
    document->source = yaml_parse_one(file, text->str, text->len, error);
    if (!document->source)
        return NULL;
    json_t *object = typed(document->source, json_at(schemas, schema));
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
