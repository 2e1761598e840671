#include "spec/manifest.h"

#include "base/text.h"
#include "spec/runtime.h"
#include "spec/schema.h"
#include "spec/values.h"

json_t *manifest_typed(const YamlNode *node, const json_t *schema) {
    const char *type = json_text_at(schema, "type");
    if (node->kind == YAML_LIST && json_at(schema, "items.type")) {
        json_t *list = json_array();
        for (guint i = 0; i < node->children->len; i++)
            json_array_append_new(list, manifest_typed(node->children->pdata[i], json_at(schema, "items")));
        return list;
    }
    if (node->kind == YAML_MAP && (json_at(schema, "properties") || json_at(schema, "additionalProperties"))) {
        json_t *object = json_object();
        for (guint i = 0; i < node->keys->len; i++) {
            const char *key = ((YamlNode *)node->keys->pdata[i])->text;
            const json_t *member = schema_of_member(schema, key);
            /* A known field with nothing after its colon is absent, as it is for the API server. */
            if (!member || !yaml_is_null(node->children->pdata[i]))
                json_object_set_new(object, key, manifest_typed(node->children->pdata[i], member));
        }
        return object;
    }
    return yaml_to_json(node, text_equal(type, "string")    ? YAML_AS_TEXT
                              : text_equal(type, "boolean") ? YAML_AS_KUBECTL
                                                            : YAML_AS_MODERN);
}

static void type_hyperparameters(json_t *object, const YamlNode *node, const json_t *runtimes) {
    g_autofree char *runtime = runtime_name_of(json_text_or(object, "spec.modelType", ""));
    json_put(object, "spec.hyperparameters",
             manifest_typed(node, json_at(runtime_find(runtime, runtimes), "hyperparameterSchema")));
    g_autoptr(json_t) spellings = spellings_of(node);
    g_autofree char *text = spellings ? json_to_text(spellings) : NULL;
    if (!text)
        return;
    if (!json_at(object, "metadata.annotations"))
        json_put(object, "metadata.annotations", json_object());
    json_object_set_new(json_at(object, "metadata.annotations"), SPELLINGS_ANNOTATION, json_string(text));
}

static json_t *typed_object(const YamlNode *source, const json_t *runtimes) {
    static const struct {
        const char *field;
        YamlTyping typing;
    } OPEN_FIELDS[] = {{"command", YAML_AS_TEXT},
                       {"setup", YAML_AS_TEXT},
                       {"env", YAML_AS_TEXT},
                       {"resources", YAML_AS_TEXT},
                       {"podTemplate", YAML_AS_KUBECTL}};
    json_t *object = manifest_typed(source, schema_of_job()), *spec = json_at(object, "spec");
    const YamlNode *fields = yaml_child(source, "spec", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(OPEN_FIELDS); i++) {
        const char *field = OPEN_FIELDS[i].field;
        if (json_at(spec, field))
            json_put(spec, field, yaml_to_json(yaml_child(fields, field, NULL), OPEN_FIELDS[i].typing));
    }
    if (json_at(spec, "hyperparameters"))
        type_hyperparameters(object, yaml_child(fields, "hyperparameters", NULL), runtimes);

    /* What `kubectl get -o yaml` adds. */
    json_object_del(object, "status");
    for (const char *const *key = WORDS("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields");
         *key; key++)
        json_object_del(json_at(object, "metadata"), *key);
    return object;
}

static void check_kind(const json_t *object, Problems *problems) {
    const char *version = json_text_at(object, "apiVersion"), *kind = json_text_at(object, "kind");
    if (!json_is_object(object)) {
        problem_add(problems, WORDS(NULL), "a manifest is a mapping with apiVersion, kind, metadata and spec");
        return;
    }
    if (!text_equal(version, API_VERSION))
        problem_add(problems, WORDS("apiVersion"), "is %.80s; did you mean \"" API_VERSION "\"?",
                    version ? version : "missing");
    if (!text_equal(kind, JOB_KIND))
        problem_add(problems, WORDS("kind"), "is %.80s; did you mean \"" JOB_KIND "\"?", kind ? kind : "missing");
}

bool manifest_accept(const Manifest *manifest, const Problems *problems, GError **error) {
    g_autoptr(GString) message = g_string_new(NULL);
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        const YamlNode *node = manifest->source;
        int line = node->line;
        for (GStrv step = problem->path; *step && line != YAML_NO_LINE; step++)
            node = yaml_child(node, *step, &line);
        g_autofree char *text = problem_describe(problem),
                        *origin =
                            line == YAML_NO_LINE ? g_strdup("--set") : g_strdup_printf("%s:%d", manifest->file, line);
        g_string_append_printf(message, "%s%s: %s", i ? "\n" : "", origin, text);
    }
    return !problems->len || FAIL(error, ERROR_INPUT, "%s", message->str);
}

Manifest *manifest_parse(const char *file, const char *text, size_t length, Target target, const json_t *runtimes,
                         GError **error) {
    g_autoptr(YamlNode) source = yaml_parse_one(file, text, length, error);
    return source ? manifest_from_yaml(file, source, target, runtimes, error) : NULL;
}

Manifest *manifest_from_yaml(const char *file, YamlNode *source, Target target, const json_t *runtimes,
                             GError **error) {
    g_autoptr(Manifest) manifest = g_new0(Manifest, 1);
    manifest->file = g_strdup(file);
    manifest->source = g_rc_box_acquire(source);
    manifest->object = typed_object(manifest->source, runtimes);

    g_autoptr(Problems) problems = problems_new();
    check_kind(manifest->object, problems);
    if (!problems->len)
        schema_check(schema_of_job(), manifest->object, WORDS(NULL), problems);
    if (!problems->len)
        manifest->spec = job_spec_resolve(manifest->object, runtimes, target, problems);
    return manifest_accept(manifest, problems, error) ? g_steal_pointer(&manifest) : NULL;
}

void manifest_free(Manifest *manifest) {
    if (!manifest)
        return;
    g_free(manifest->file);
    yaml_node_unref(manifest->source);
    json_decref(manifest->object);
    job_spec_free(manifest->spec);
    g_free(manifest);
}
