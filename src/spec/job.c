#include "spec/job.h"

#include "base/text.h"
#include "spec/quantity.h"
#include "spec/runtime.h"
#include "spec/schema.h"
#include "spec/values.h"

static void turn_into_text(json_t *collection) {
    const char *key;
    json_t *value;
    json_object_foreach (collection, key, value) {
        g_autofree char *text = value_as_argument(value, NULL);
        json_object_set_new(collection, key, json_string(text));
    }
    for (size_t i = 0; i < json_array_size(collection); i++) {
        g_autofree char *text = value_as_argument(json_array_get(collection, i), NULL);
        json_array_set_new(collection, i, json_string(text));
    }
}

static void render_hyperparameters(json_t *spec, const json_t *object) {
    const char *annotation =
        json_string_value(json_object_get(json_at(object, "metadata.annotations"), SPELLINGS_ANNOTATION));
    g_autoptr(json_t) spellings = annotation ? json_parse(annotation, strlen(annotation), NULL) : NULL;
    json_t *hyperparameters = json_at(spec, "hyperparameters"), *arguments = json_object(), *value;
    const char *name;
    json_object_foreach (hyperparameters, name, value) {
        g_autofree char *text = value_as_argument(value, json_object_get(spellings, name));
        json_object_set_new(arguments, name, json_string(text));
    }
    g_autofree char *all = hyperparameters ? value_as_json(hyperparameters, spellings) : g_strdup("{}");
    json_put(spec, "arguments", arguments);
    json_put(spec, "hyperparametersJson", json_string(all));
}

#define LAUNCHER                                                                                                       \
    "(\\S*/)?(torchrun|deepspeed|accelerate launch|python[0-9.]* (-\\w+ )*-m "                                         \
    "(torch\\.distributed\\.(run|launch)|accelerate\\.commands\\.launch))"

bool shell_starts_ranks(const char *script) {
    /* Only where a command begins, so not in a comment or in `pip install deepspeed`. */
    g_auto(GStrv) lines = g_strsplit(script, "\n", 0);
    for (GStrv line = lines; *line; line++)
        if (text_matches(
                *line,
                "^([^#]*[;&|({])?\\s*+((\\w+=\\S*|exec|time|env|nohup|then|else|do|(uv|poetry) run)\\s++)*+" LAUNCHER
                "(\\s|$)"))
            return true;
    return false;
}

static char *command_line(const json_t *command) {
    g_auto(GStrv) words = json_to_strv(command);
    return g_strjoinv(" ", words);
}

bool command_starts_ranks(const json_t *command) {
    g_autofree char *line = command_line(command);
    if (text_matches(line, "^(\\S*/)?(ba|da|z)?sh (-\\w+ )*-\\w*c "))
        return shell_starts_ranks(strstr(line, "c ") + 2);
    return text_matches(line, "^((uv|poetry) run )?" LAUNCHER "( |$)");
}

/* With these, each node would train by itself, and nothing would say so. */
static void check_launcher(const json_t *spec, Problems *problems) {
    g_autofree char *line = command_line(json_at(spec, "command"));
    if (json_int_or(spec, "nodes", 1) == 1 || json_at(spec, "launch"))
        return;
    if (text_matches(line, "^(\\S*/)?torchrun( (?!\\S*\\.py )\\S+)*? --(standalone|nnodes[= ]1)( |$)"))
        problem_add(problems, WORDS("spec", "command"),
                    "torchrun's --standalone and --nnodes=1 keep the nodes apart; leave them out");
    if (text_matches(line, "^(\\S*/)?deepspeed ") && !strstr(line, " --no_ssh"))
        problem_add(problems, WORDS("spec", "command"),
                    "deepspeed reaches other nodes by SSH; start the script with python, and mlt starts its ranks");
}

JobSpec *job_spec_resolve(const json_t *object, const json_t *runtimes, Target target, Problems *problems) {
    g_autoptr(json_t) spec = json_deep_copy(json_at(object, "spec"));
    schema_check(schema_of_member(schema_of_job(), "spec"), spec, WORDS("spec"), problems);
    if (!problems->len && json_at(spec, "modelType"))
        runtime_apply(spec, runtimes, problems);
    if (!problems->len)
        rules_check(spec, target, problems);
    if (json_true_at(spec, "dns") && !text_matches(json_text_or(object, "metadata.name", ""), "^[a-z][^.]{0,56}$"))
        problem_add(problems, WORDS("spec", "dns"),
                    "needs a job's name of up to 57 characters, with a letter first and no dot");
    if (problems->len)
        return NULL;
    for (const char *const *field = WORDS("command", "setup", "env", "resources"); *field; field++)
        turn_into_text(json_at(spec, *field));
    render_hyperparameters(spec, object);
    check_launcher(spec, problems);
    return problems->len ? NULL : job_spec_from_json(spec);
}

static int count_gpus(const json_t *resources) {
    const char *name;
    json_t *amount;
    json_object_foreach ((json_t *)resources, name, amount)
        if (text_equal(name, "gpu") || g_str_has_suffix(name, "/gpu"))
            return (int)quantity_parse(json_string_value(amount));
    return 0;
}

static Millis duration_or(const json_t *spec, const char *path, Millis fallback) {
    const char *text = json_text_at(spec, path);
    Millis duration = text ? duration_parse(text) : fallback;
    return text && duration < 0 ? MINUTES(60 * 24 * 36500) : duration; /* the schema lets only too large ones by */
}

JobSpec *job_spec_from_json(json_t *json) {
    const char *launch = json_text_at(json, "launch");
    int gpus = count_gpus(json_at(json, "resources"));
    Framework framework = (Framework)text_index(json_text_or(json, "framework", "pytorch"),
                                                WORDS("pytorch", "jax", "tensorflow", "xgboost"));
    bool process_per_gpu = framework == FRAMEWORK_PYTORCH || framework == FRAMEWORK_XGBOOST;
    int nodes = (int)json_int_or(json, "nodes", 1), least_nodes = (int)json_int_or(json, "minNodes", nodes);
    JobSpec spec = {
        .json = json_incref(json),
        .runtime = json_text_at(json, "runtime"),
        .framework = framework,
        .nodes = nodes,
        .least_nodes = MIN(least_nodes, nodes),
        .processes_per_node = (int)json_int_or(json, "processesPerNode", process_per_gpu ? MAX(gpus, 1) : 1),
        .gpus = gpus,
        .launch_per_node = launch ? text_equal(launch, "perNode") : command_starts_ranks(json_at(json, "command")),
        .keep = (int)json_int_or(json, "checkpoints.keep", 3),
        .recovery =
            {
                .max_restarts = (int)json_int_or(json, "recovery.maxRestarts", 3),
                .hang_timeout = duration_or(json, "recovery.hangTimeout", HANG_TIMEOUT_AUTO),
                .grace_period = duration_or(json, "recovery.gracePeriod", SECONDS(110)),
                .hold_on_failure = duration_or(json, "recovery.holdOnFailure", 0),
                .warm_start = !json_is_false(json_at(json, "recovery.warmStart")),
            },
        .suspend = json_true_at(json, "suspend"),
        .deadline = duration_or(json, "deadline", 0),
        .time_to_live = duration_or(json, "ttlAfterFinished", NEVER),
    };
    return g_memdup2(&spec, sizeof spec);
}

void job_spec_free(JobSpec *spec) {
    if (spec)
        json_decref(spec->json);
    g_free(spec);
}

json_t *job_spec_places(const JobSpec *spec) {
    json_t *places = json_array();
    for (const char *const *path = WORDS("code", "trainingData", "output", "checkpoints.store"); *path; path++)
        json_array_append(places, json_at(spec->json, *path));
    if (strchr(json_text_or(spec->json, "checkpoints.resume", ""), '/'))
        json_array_append(places, json_at(spec->json, "checkpoints.resume"));
    JSON_EACH (input, json_at(spec->json, "inputs"))
        json_array_append(places, json_at(input, "uri"));
    return places;
}
