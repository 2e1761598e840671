#include "agent/environment.h"

#include "agent/frameworks.h"
#include "agent/pod_layout.h"
#include "base/text.h"
#include "gang/failure.h"
#include "spec/expand.h"

static json_t *as_object(const char *const *environment) {
    json_t *variables = json_object();
    for (; *environment; environment++) {
        const char *equals = strchr(*environment, '=');
        /* Variables are bytes, not always UTF-8. */
        if (equals)
            json_object_setn_new_nocheck(variables, *environment, (size_t)(equals - *environment),
                                         json_string_nocheck(equals + 1));
    }
    return variables;
}

static json_t *place_variables(const Setting *setting, int local_rank) {
    return local_rank == NO_RANK ? json_object() : framework_variables(setting, local_rank);
}

static json_t *reference_values(const Setting *setting, json_t *place) {
    json_t *values = json_copy(place);
    json_object_update(values, json_at(setting->spec->json, "arguments"));
    json_object_update(values, (json_t *)setting->folders);
    json_put(values, "resumeFrom", setting->resume_from ? json_text(setting->resume_from) : json_null());
    return values;
}

static void set_number(json_t *variables, const char *name, int number) {
    json_object_set_new(variables, name, json_format("%d", number));
}

static void add_inherited(json_t *variables, const Setting *setting) {
    g_autoptr(json_t) inherited = as_object(setting->inherited);
    const char *name;
    json_t *value;
    json_object_foreach (inherited, name, value) {
        bool of_an_outer_job =
            text_index(name, WORDS("MLT_RESUME_FROM", "MLT_DATA_DIR", "RANK", "LOCAL_RANK", "WORLD_SIZE")) >= 0;
        if (text_equal(name, SAVED_PRELOAD_VARIABLE))
            json_object_set(variables, "LD_PRELOAD", value);
        else if (!g_str_has_prefix(name, AGENT_VARIABLE_PREFIX) && !of_an_outer_job)
            json_object_set_nocheck(variables, name, value);
    }
}

static void add_own(json_t *variables, const Setting *setting) {
    static const char *const FOLDERS[][2] = {
        {"MLT_DATA_DIR", "dataDir"}, {"MLT_CHECKPOINT_DIR", "checkpointDir"}, {"MLT_OUTPUT_DIR", "outputDir"}};
    for (size_t i = 0; i < G_N_ELEMENTS(FOLDERS); i++)
        json_object_set(variables, FOLDERS[i][0], json_at(setting->folders, FOLDERS[i][1]));
    JSON_EACH (input, json_at(setting->spec->json, "inputs")) {
        g_autofree char *reference = g_strconcat("inputs.", json_text_at(input, "name"), NULL);
        g_autofree char *upper = g_strdelimit(g_ascii_strup(json_text_at(input, "name"), -1), "-", '_'),
                        *name = g_strconcat("MLT_INPUT_", upper, NULL);
        json_object_set(variables, name, json_object_get(setting->folders, reference));
    }
    json_put(variables, "MLT_RESUME_FROM", json_text(setting->resume_from));
    json_object_set(variables, "MLT_HYPERPARAMETERS", json_at(setting->spec->json, "hyperparametersJson"));
    set_number(variables, "MLT_ATTEMPT", MAX(setting->attempt, 0));
}

static void set_all(json_t *variables, const json_t *more) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)more, name, value)
        if (json_is_null(value))
            json_object_del(variables, name);
        else
            json_object_set(variables, name, value);
}

GStrv environment_for(const Setting *setting, int local_rank) {
    g_autoptr(json_t) variables = local_rank == NO_RANK ? json_object() : framework_defaults(setting, local_rank),
                      place = place_variables(setting, local_rank), values = reference_values(setting, place);
    set_number(variables, "PYTHONUNBUFFERED", 1);
    set_number(variables, "TORCH_NCCL_ASYNC_ERROR_HANDLING", 1);
    set_all(variables, setting->defaults);
    add_inherited(variables, setting);

    const char *name;
    json_t *value;
    json_object_foreach (json_at(setting->spec->json, "env"), name, value) {
        g_autofree char *text = expand_text(json_string_value(value), values);
        json_object_del(variables, name);
        json_object_set_new(variables, name, json_text(text));
    }
    add_own(variables, setting);
    set_all(variables, place);
    set_all(variables, setting->devices);

    GPtrArray *environment = g_ptr_array_new_null_terminated(64, NULL, true);
    json_object_foreach (variables, name, value)
        g_ptr_array_add(environment, g_strconcat(name, "=", json_string_value(value), NULL));
    return (GStrv)g_ptr_array_free(environment, false);
}

GStrv command_for(const Setting *setting, int local_rank) {
    g_autoptr(json_t) place = place_variables(setting, local_rank), values = reference_values(setting, place);
    if (local_rank == NO_RANK)
        return expand_command(json_at(setting->spec->json, "setup"), values);
    return framework_command(setting, expand_command(json_at(setting->spec->json, "command"), values));
}

json_t *environment_changes(const JobSpec *spec, const char *const *old, const char *const *new) {
    g_autoptr(json_t) before = as_object(old), after = as_object(new), both = json_copy(before),
                      changes = json_object();
    json_object_update(both, after);
    const char *name;
    json_t *unused;
    json_object_foreach (both, name, unused) {
        json_t *value = json_object_get(after, name);
        if (json_equal(value, json_object_get(before, name)))
            continue;
        /* The spec's own variables differ only where they hold the resume path or the rendezvous. */
        if (!framework_variable_is_passing(name) && text_index(name, WORDS("MLT_ATTEMPT", "MLT_RESUME_FROM")) < 0 &&
            !json_object_get(json_at(spec->json, "env"), name))
            return NULL;
        json_object_set(changes, name, value ? value : json_null());
    }
    return g_steal_pointer(&changes);
}
