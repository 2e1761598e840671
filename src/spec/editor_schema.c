#include "spec/editor_schema.h"

#include "spec/schema.h"

static void convert(json_t *schema) {
    if (json_at(schema, "properties") && !json_true_at(schema, "x-kubernetes-preserve-unknown-fields"))
        json_put(schema, "additionalProperties", json_false());
    /* The CRD's titles say what a pattern means. This is the name under which editors show that. */
    json_put(schema, "patternErrorMessage",
             json_at(schema, "title") ? json_format("Must be %s.", json_text_at(schema, "title")) : NULL);
    json_object_del(schema, "title");
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe (schema, next, key, member) {
        if (g_str_has_prefix(key, "x-kubernetes-"))
            json_object_del(schema, key);
    }
    json_object_foreach (json_at(schema, "properties"), key, member)
        convert(member);
    if (json_at(schema, "items"))
        convert(json_at(schema, "items"));
}

json_t *editor_schema(void) {
    json_t *schema = json_pack("{s:s}", "$schema", "http://json-schema.org/draft-07/schema#");
    json_object_update_new(schema, json_deep_copy(schema_of_job()));
    convert(schema);
    json_put(schema, "title", json_string(JOB_KIND));
    json_put(schema, "required", json_pack("[ssss]", "apiVersion", "kind", "metadata", "spec"));
    json_put(schema, "properties.apiVersion.const", json_string(API_VERSION));
    json_put(schema, "properties.kind.const", json_string(JOB_KIND));
    json_put(schema, "properties.metadata.required", json_pack("[s]", "name"));
    json_put(schema, "properties.metadata.additionalProperties", json_true());
    return schema;
}
