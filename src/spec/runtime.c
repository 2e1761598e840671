#include "spec/runtime.h"

#include "base/embedded.h"
#include "base/text.h"
#include "spec/schema.h"

static json_t *built_in(void) {
    static json_t *runtimes;
    if (runtimes)
        return runtimes;
    runtimes = json_object();
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        g_autoptr(json_t) object = g_str_has_suffix(file->path, "/runtime.yaml") ? embedded_document(file->path) : NULL;
        if (object)
            json_object_set(runtimes, json_text_at(object, "metadata.name"), json_at(object, "spec"));
    }
    return runtimes;
}

char *runtime_name_of(const char *model_type) {
    return g_strdelimit(g_strstrip(g_ascii_strdown(model_type, -1)), " _", '-');
}

json_t *runtime_find(const char *name, const json_t *custom) {
    return json_object_get(json_object_get(custom, name) ? custom : built_in(), name);
}

static void refuse_unknown(const char *model_type, const json_t *custom, Problems *problems) {
    g_autoptr(json_t) all = json_copy(built_in());
    json_object_update(all, (json_t *)custom);
    g_auto(GStrv) names = json_to_strv(all);
    g_autofree char *valid = g_strjoinv(", ", names);
    problem_add(problems, WORDS("spec", "modelType"), "unknown runtime \"%.80s\"; valid: %s", model_type, valid);
}

/* Nothing has checked this schema, and text_matches takes only the program's own patterns. */
static json_t *usable_schema(const json_t *schema) {
    json_t *usable = json_copy((json_t *)schema), *member;
    const char *key;
    if (json_is_string(json_at(usable, "pattern")))
        json_object_del(usable, "pattern");
    json_object_foreach (usable, key, member)
        if (json_is_object(member))
            json_object_set_new(usable, key, usable_schema(member));
    JSON_EACH (name, json_at(schema, "required"))
        if (!json_is_string(name))
            json_object_del(usable, "required");
    return usable;
}

static void check_demands(const json_t *spec, const json_t *runtime, Problems *problems) {
    g_autoptr(json_t) schema = usable_schema(json_at(runtime, "hyperparameterSchema"));
    if (json_at(spec, "hyperparameters"))
        schema_check(schema, json_at(spec, "hyperparameters"), WORDS("spec", "hyperparameters"), problems);
    JSON_EACH (field, json_at(runtime, "required"))
        if (json_is_string(field) && !json_at(spec, json_string_value(field)))
            problem_add(problems, WORDS("spec", json_string_value(field)), "is required by %s",
                        json_text_at(spec, "modelType"));
}

void runtime_apply(json_t *spec, const json_t *custom, Problems *problems) {
    g_autofree char *name = runtime_name_of(json_text_at(spec, "modelType"));
    const json_t *runtime = runtime_find(name, custom);
    if (!runtime) {
        refuse_unknown(json_text_at(spec, "modelType"), custom, problems);
        return;
    }
    /* A job with its own command has its own hyperparameters. */
    bool own_command = json_at(spec, "command") != NULL;
    g_autoptr(json_t) defaults = json_deep_copy(runtime);
    json_object_del(defaults, "required");
    json_object_del(defaults, "hyperparameterSchema");
    schema_check(schema_of_member(schema_of_job(), "spec"), defaults, WORDS(RUNTIME_KIND, name, "spec"), problems);
    json_put(spec, "runtimePodTemplate", json_incref(json_at(defaults, "podTemplate")));
    json_object_del(defaults, "podTemplate");

    const char *field;
    json_t *value;
    json_object_foreach (defaults, field, value)
        json_object_update_missing(json_object_get(spec, field), value);
    json_object_update_missing(spec, defaults);
    json_put(spec, "runtime", json_string(name));
    if (!own_command)
        check_demands(spec, runtime, problems);
}
