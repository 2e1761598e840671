#include "spec/rules.h"

#include <math.h>

#include "base/text.h"
#include "spec/expand.h"
#include "spec/place.h"
#include "spec/quantity.h"
#include "spec/values.h"

#define FOLDER_NAMES "dataDir", "checkpointDir", "resumeFrom", "outputDir", "runtimeDir"

/* Linux refuses to start a program with a longer argument or variable. */
enum { LONGEST_ARGUMENT = 128 * 1024 - 256 };

static bool is_scalar(const json_t *value) {
    return json_is_string(value) || json_is_number(value) || json_is_boolean(value);
}

static GStrv reference_names(const json_t *spec) {
    g_autoptr(json_t) names = json_from_strv(WORDS(FOLDER_NAMES));
    g_auto(GStrv) hyperparameters = json_to_strv(json_at(spec, "hyperparameters"));
    for (GStrv name = hyperparameters; *name; name++)
        json_array_append_new(names, json_string(*name));
    JSON_EACH (input, json_at(spec, "inputs"))
        json_array_append_new(names, json_format("inputs.%s", json_text_at(input, "name")));
    return json_to_strv(names);
}

static void check_word(const json_t *spec, const json_t *word, const char *const *known, const char *const *path,
                       Problems *problems) {
    if (!is_scalar(word)) {
        problem_add(problems, path, "must be text or a number; quote it if it has \": \" or starts with { or [");
        return;
    }
    if (json_string_length(word) > LONGEST_ARGUMENT)
        problem_add(problems, path, "is longer than the limit of 127 KiB");
    g_auto(GStrv) references = expand_references(json_is_string(word) ? json_string_value(word) : "");
    for (GStrv name = references; *name; name++) {
        if (text_equal(*name, "dataDir") && !json_at(spec, "trainingData"))
            problem_add(problems, path, "$(dataDir) needs spec.trainingData");
        if (text_index(*name, known) >= 0)
            continue;
        const char *nearest = text_nearest(*name, known);
        if (nearest)
            problem_add(problems, path, "unknown $(%s); did you mean $(%s)? To pass it on as text, write $$(%s)", *name,
                        nearest, *name);
        else if (g_str_has_prefix(*name, "inputs."))
            problem_add(problems, path, "$(%s) names none of spec.inputs", *name);
    }
}

static size_t count_references(const json_t *spec) {
    g_autoptr(json_t) words =
        json_pack("[O?O?O?]", json_at(spec, "command"), json_at(spec, "setup"), json_at(spec, "env"));
    g_autofree char *text = json_to_text(words);
    g_auto(GStrv) references = expand_references(text);
    return g_strv_length(references);
}

static void check_words(const json_t *spec, Problems *problems) {
    if (count_references(spec) > 1000 || json_object_size(json_at(spec, "hyperparameters")) > 1000) {
        problem_add(problems, WORDS("spec"), "has more than the limit of 1000 hyperparameters or uses of $(name)");
        return;
    }
    g_auto(GStrv) names = reference_names(spec);
    const char *const *known = (const char *const *)names;
    for (const char *const *field = WORDS("command", "setup"); *field; field++) {
        const json_t *command = json_at(spec, *field);
        for (size_t i = 0; i < json_array_size(command); i++) {
            g_auto(GStrv) path = item_path(WORDS("spec", *field), i);
            check_word(spec, json_array_get(command, i), known, (const char *const *)path, problems);
        }
        const char *program = json_string_value(json_array_get(command, 0));
        if (program && (!*program || text_matches(program, "^[^/ ]+ ")))
            problem_add(problems, WORDS("spec", *field),
                        "\"%.80s\" is not a program: no shell splits it, so give each word as an item, as in [python, "
                        "train.py]",
                        program);
    }
    const char *name;
    json_t *value;
    json_object_foreach (json_at(spec, "env"), name, value) {
        const char *const *path = WORDS("spec", "env", name);
        if (!text_matches(name, "^[A-Za-z_][-A-Za-z0-9_.]*$"))
            problem_add(problems, path, "is not a variable's name");
        else if (text_matches(name, "^(RANK|LOCAL_RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT|MLT_.*)$"))
            problem_add(problems, path, "is set by mlt");
        check_word(spec, value, known, path, problems);
    }
}

static int depth_of(const json_t *value) {
    int deepest = 0;
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member) {
        int depth = depth_of(member);
        deepest = MAX(deepest, depth);
    }
    JSON_EACH (item, (json_t *)value) {
        int depth = depth_of(item);
        deepest = MAX(deepest, depth);
    }
    return deepest + 1;
}

static void check_hyperparameters(const json_t *hyperparameters, Problems *problems) {
    for (const char *const *name = WORDS(FOLDER_NAMES); *name; name++)
        if (json_at(hyperparameters, *name))
            problem_add(problems, WORDS("spec", "hyperparameters", *name), "is one of mlt's own $(names); rename it");
    g_autofree char *text = hyperparameters ? value_as_json(hyperparameters, NULL) : NULL;
    if (text && strlen(text) > LONGEST_ARGUMENT)
        problem_add(problems, WORDS("spec", "hyperparameters"), "are larger than the limit of 127 KiB as JSON");
}

static void check_bytes(const char *text, const char *const *path, Problems *problems) {
    if (quantity_parse(text) < 1024 * 1024)
        problem_add(problems, path, "\"%.40s\" is not a size such as 512Mi or 16Gi", text);
}

static void check_resources(const json_t *resources, Problems *problems) {
    const char *const *short_names = WORDS("gpu", "cpu", "memory", "disk");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)resources, name, value) {
        const char *const *path = WORDS("spec", "resources", name);
        g_autofree char *text = value_as_argument(value, NULL);
        double amount = quantity_parse(text);
        if (text_index(name, short_names) < 0 &&
            !text_matches(name, "^(hugepages-.+|ephemeral-storage|[a-z0-9.-]+/[-A-Za-z0-9_.]+)$")) {
            g_autofree char *hint = text_suggest(name, short_names);
            problem_add(problems, path, "unknown resource; %s (or a full name such as amd.com/gpu)", hint);
        } else if (text_index(name, WORDS("memory", "disk")) >= 0) {
            check_bytes(text, path, problems);
        } else if (amount < 0) {
            problem_add(problems, path, "\"%.40s\" is not an amount such as 4 or 500m", text);
        } else if ((text_equal(name, "gpu") || g_str_has_suffix(name, "/gpu")) &&
                   (amount != floor(amount) || amount > 256)) {
            problem_add(problems, path, "must be a whole number up to 256");
        }
    }
}

typedef enum { USE_DATA, USE_CODE, USE_STORE } PlaceUse;

static void check_place(const char *text, PlaceUse use, Target target, const char *const *path, Problems *problems) {
    g_auto(Place) place = {0};
    g_autoptr(GError) error = NULL;
    if (!text)
        return;
    if (!place_parse(text, &place, &error))
        problem_add(problems, path, "%s", error->message);
    else if ((place.kind == PLACE_WEB && use != USE_DATA) || (place.kind == PLACE_CONFIG_MAP && use != USE_CODE))
        problem_add(problems, path, "must be an s3://, gs:// or pvc:// URI or a local folder");
    else if (target == TARGET_LOCAL && (place.kind == PLACE_CLAIM || place.kind == PLACE_CONFIG_MAP))
        problem_add(problems, path, "\"%s\" exists only on a cluster", text);
    else if (place.kind == PLACE_LOCAL && use != USE_STORE && target == TARGET_CLUSTER)
        problem_add(problems, path, "\"%s\" is a local path; send the job with `mlt submit`, which uploads it", text);
    else if (place.kind == PLACE_LOCAL && use == USE_STORE && target >= TARGET_SUBMIT)
        problem_add(problems, path, "\"%s\" is a local path, which a cluster cannot reach; use a URI", text);
}

static void check_places(const json_t *spec, Target target, Problems *problems) {
    check_place(json_text_at(spec, "code"), USE_CODE, target, WORDS("spec", "code"), problems);
    check_place(json_text_at(spec, "trainingData"), USE_DATA, target, WORDS("spec", "trainingData"), problems);
    check_place(json_text_at(spec, "output"), USE_STORE, target, WORDS("spec", "output"), problems);
    check_place(json_text_at(spec, "checkpoints.store"), USE_STORE, target, WORDS("spec", "checkpoints", "store"),
                problems);
    const char *resume = json_text_or(spec, "checkpoints.resume", "auto");
    const char *const *choices = WORDS("auto", "always", "never"), *const *path =
                                                                       WORDS("spec", "checkpoints", "resume");
    if (strchr(resume, '/'))
        check_place(resume, USE_STORE, target, path, problems);
    else if (text_index(resume, choices) < 0)
        problem_add(problems, path, "must be auto, always, never or a checkpoint's URI, not \"%.80s\"", resume);
}

/* Whether an earlier item has the same name, as far as a variable's name can tell them apart. */
static bool repeats_name(const json_t *list, size_t index) {
    g_autofree char *name = g_strdelimit(g_strdup(json_text_at(json_array_get(list, index), "name")), "-", '_');
    for (size_t i = 0; i < index; i++) {
        g_autofree char *other = g_strdelimit(g_strdup(json_text_at(json_array_get(list, i), "name")), "-", '_');
        if (g_ascii_strcasecmp(name, other) == 0)
            return true;
    }
    return false;
}

static void check_inputs(const json_t *inputs, Target target, Problems *problems) {
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        g_autofree char *index = g_strdup_printf("%zu", i);
        const json_t *input = json_array_get(inputs, i);
        if (repeats_name(inputs, i))
            problem_add(problems, WORDS("spec", "inputs", index, "name"), "is used twice");
        if (!text_equal(json_text_at(input, "mode"), "stream"))
            check_place(json_text_at(input, "uri"), USE_DATA, target, WORDS("spec", "inputs", index, "uri"), problems);
    }
}

static void check_volumes(const json_t *volumes, Problems *problems) {
    for (size_t i = 0; i < json_array_size(volumes); i++) {
        g_autofree char *index = g_strdup_printf("%zu", i);
        const json_t *volume = json_array_get(volumes, i);
        const char *size = json_text_at(volume, "size");
        g_autofree char *default_path = g_strconcat("/", json_text_at(volume, "name"), NULL);
        if (repeats_name(volumes, i))
            problem_add(problems, WORDS("spec", "volumes", index, "name"), "is used twice");
        if (text_matches(json_text_or(volume, "mountPath", default_path), "^/mlt(/|$)"))
            problem_add(problems, WORDS("spec", "volumes", index, "mountPath"), "/mlt is mlt's own; choose another");
        if (!size == !json_at(volume, "claim"))
            problem_add(problems, WORDS("spec", "volumes", index), "needs either size or claim");
        else if (size)
            check_bytes(size, WORDS("spec", "volumes", index, "size"), problems);
        else if (json_at(volume, "storageClass"))
            problem_add(problems, WORDS("spec", "volumes", index, "storageClass"), "goes with size, not with claim");
    }
}

static void check_size(const json_t *spec, Target target, Problems *problems) {
    int64_t nodes = json_int_or(spec, "nodes", 1);
    /* On a cluster this is what `kubectl scale` leaves, and must not end a running job. */
    if (json_int_or(spec, "minNodes", 0) > nodes && target != TARGET_CLUSTER)
        problem_add(problems, WORDS("spec", "minNodes"), "is more than nodes, which is %d", (int)nodes);
    if (json_at(spec, "minNodes") && json_at(spec, "queue"))
        problem_add(problems, WORDS("spec", "minNodes"),
                    "cannot go with queue: Kueue fixes the size of a group of pods");
    if (text_equal(json_text_at(spec, "framework"), "tensorflow") && json_int_or(spec, "processesPerNode", 1) > 1)
        problem_add(problems, WORDS("spec", "processesPerNode"),
                    "must be 1 for TensorFlow, where one process drives all of a node's GPUs");
}

void rules_check_pod_template(const json_t *template, Problems *problems) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)template, key, value)
        if (text_index(key, WORDS("metadata", "spec")) < 0 || !json_is_object(value))
            problem_add(problems, WORDS("spec", "podTemplate", key),
                        "a pod template has only the mappings metadata and spec");
    for (const char *const *list = WORDS("containers", "initContainers"); *list; list++) {
        json_t *containers = json_object_get(json_at(template, "spec"), *list);
        const char *const *path = WORDS("spec", "podTemplate", "spec", *list);
        if (containers && !json_is_array(containers))
            problem_add(problems, path, "must be a list");
        JSON_EACH (container, containers) {
            const char *name = json_text_at(container, "name");
            if (!name)
                problem_add(problems, path, "every container needs a name; the main one is \"trainer\"");
            else if (text_equal(name, "trainer") && (json_at(container, "command") || json_at(container, "args")))
                problem_add(problems, path, "the trainer's command belongs in spec.command");
            else if (text_index(name, WORDS("trainer", "mlt")) < 0 && !json_at(container, "image"))
                problem_add(problems, path, "\"%.80s\" has no image; the main container is named \"trainer\"", name);
        }
    }
}

void rules_check(const json_t *spec, Target target, Problems *problems) {
    if (depth_of(spec) > YAML_MAX_DEPTH + 1) {
        problem_add(problems, WORDS("spec"), "is nested deeper than the limit of %d levels", YAML_MAX_DEPTH);
        return;
    }
    if (!json_at(spec, "command"))
        problem_add(problems, WORDS("spec"), "needs a command or a modelType");
    const json_t *trainer = json_find(json_at(spec, "podTemplate.spec.containers"), "name", "trainer");
    if (target >= TARGET_SUBMIT && !*json_text_or(spec, "image", "") && !json_at(trainer, "image"))
        problem_add(problems, WORDS("spec", "image"), "is required on a cluster");
    check_size(spec, target, problems);
    check_words(spec, problems);
    check_hyperparameters(json_at(spec, "hyperparameters"), problems);
    check_resources(json_at(spec, "resources"), problems);
    check_places(spec, target, problems);
    check_inputs(json_at(spec, "inputs"), target, problems);
    check_volumes(json_at(spec, "volumes"), problems);
    rules_check_pod_template(json_at(spec, "podTemplate"), problems);
}
