/* The command: how often it starts on a node, and what in it points at the old pods. */
#include "base/text.h"
#include "import/conversion.h"
#include "spec/expand.h"
#include "spec/job.h"
#include "spec/values.h"

#define RENDEZVOUS_FLAG "--(nnodes|node[-_]rank|master[-_](addr|port)|rdzv[-_](backend|id|endpoint|conf))"
#define PROCESSES_FLAG "--nproc[-_]per[-_]node"

static void append_words(json_t *command, json_t *container, const char *list) {
    if (!json_is_array(json_at(container, list)))
        return;
    JSON_EACH (word, json_at(container, list)) {
        g_autofree char *text = value_as_argument(word, NULL);
        json_array_append_new(command, json_text(text));
    }
    drop_field(container, list);
}

/* torchrun's flags win over the variables that mlt gives it, so those that describe the gang must go. */
static json_t *without_rendezvous(Conversion *conversion, const json_t *command) {
    g_auto(GStrv) words = json_to_strv(command);
    json_t *kept = json_array();
    bool in_flags = false;
    for (GStrv word = words; *word; word++) {
        if (!in_flags || !text_matches(*word, "^(--standalone$|(" RENDEZVOUS_FLAG "|" PROCESSES_FLAG ")(=|$))")) {
            in_flags =
                (in_flags && !g_str_has_suffix(*word, ".py")) ||
                (word - words < 4 && text_matches(*word, "^((\\S*/)?torchrun|torch\\.distributed\\.(run|launch))$"));
            json_array_append_new(kept, json_text(*word));
            continue;
        }
        const char *flag = *word, *value = strchr(flag, '=') ? strchr(flag, '=') + 1 : "";
        if (!strchr(flag, '=') && !text_equal(flag, "--standalone") && word[1])
            value = *++word;
        g_autoptr(json_t) count =
            text_matches(flag, "^" PROCESSES_FLAG) ? json_pack("{s:o}", "count", json_text(value)) : NULL;
        carry_process_count(conversion, count, "count");
        if (!count || json_object_size(count))
            note(conversion, "torchrun's %s%s%s is left out: mlt supplies it", flag, flag == *word ? "" : " ",
                 flag == *word ? "" : value);
    }
    return kept;
}

/* Kubernetes resolves $(NAME) from the container's variables, and mlt from the hyperparameters. */
static void resolve_references(Conversion *conversion, const json_t *word) {
    g_auto(GStrv) names = expand_references(json_is_string(word) ? json_string_value(word) : "");
    json_t *spec = conversion->spec, *variables = json_at(spec, "env");
    for (GStrv name = names; *name; name++) {
        json_t *value = json_object_get(variables, *name);
        if (json_object_get(json_at(spec, "hyperparameters"), *name) ||
            text_matches(*name, "^(RANK|GROUP_RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT|TF_CONFIG|(PET|JAX|DMLC)_.*)$"))
            continue;
        if (value && !strchr(*name, '.') && !(json_is_string(value) && strstr(json_string_value(value), "$("))) {
            g_autofree char *path = g_strconcat("hyperparameters.", *name, NULL);
            json_put(spec, path, json_incref(value));
            json_object_set_new(variables, *name, json_format("$(%s)", *name));
        } else if (value || text_matches(*name, "^[A-Z][A-Z0-9_]*$")) {
            note(conversion, "$(%s) would stay as text; have the script or a shell read that variable", *name);
        }
    }
}

static void check_words(Conversion *conversion, const json_t *command) {
    g_autoptr(json_t) variables = json_deep_copy(json_at(conversion->spec, "env"));
    g_autoptr(json_t) both = json_pack("[OO?]", command, variables);
    g_autofree char *text = json_to_text(both), *first_pod = g_strconcat(conversion->name, "-0", NULL);
    if (text_matches(text, RENDEZVOUS_FLAG
                     "|--(main_process_ip|machine_rank)|\\$\\{?HOSTNAME|\\$\\(hostname|-(master|worker|node-0)-0") ||
        (*conversion->name && strstr(text, first_pod)))
        note(conversion, "the command or a variable finds the other pods in a way of its own; check that it uses "
                         "MASTER_ADDR, MASTER_PORT, GROUP_RANK and GROUP_WORLD_SIZE, since the pods' names change");
    JSON_EACH (word, (json_t *)command)
        resolve_references(conversion, word);
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        resolve_references(conversion, value);
}

/* The source started its command once in each pod. So does mlt, unless it sees several GPUs or processes. */
static void keep_one_start_a_pod(Conversion *conversion, const json_t *command) {
    json_t *spec = conversion->spec, *amount;
    bool several = json_int_or(spec, "processesPerNode", 1) > 1;
    const char *name;
    json_object_foreach (json_at(spec, "resources"), name, amount) {
        g_autofree char *count = value_as_argument(amount, NULL);
        several |= g_str_has_suffix(name, "gpu") && text_index(count, WORDS("0", "1")) < 0;
    }
    /* Any other program may hide a launcher, which needs the variables of perNode. */
    bool is_python = text_matches(json_string_value(json_array_get(command, 0)), "(^|/)python[0-9.]*$");
    if (!command_starts_ranks(command) && (several || !is_python) &&
        text_index(json_text_at(spec, "framework"), WORDS("tensorflow", "jax")) < 0)
        json_put(spec, "launch", json_string("perNode"));
}

void carry_command(Conversion *conversion, json_t *container) {
    g_autoptr(json_t) given = json_array();
    append_words(given, container, "command");
    if (!json_array_size(given)) {
        json_array_append_new(given, json_string(""));
        note(conversion, "the container runs its image's entry point, which mlt cannot see; put it first in command");
    }
    append_words(given, container, "args");
    json_t *command = without_rendezvous(conversion, given);
    json_put(conversion->spec, "command", command);
    check_words(conversion, command);
    keep_one_start_a_pod(conversion, command);
}
