/* The jobs of Kubeflow's Training Operator (kubeflow.org/v1), which have a pod template for each role. */
#include "base/text.h"
#include "import/conversion.h"

/* Notes where another role's template is not the one that all nodes get. */
static void note_differences(Conversion *conversion, const json_t *used, const json_t *other, const char *path) {
    if (json_equal(used, other))
        return;
    bool objects = json_is_object(used) && json_is_object(other);
    if (!objects && !(json_array_size(used) && json_array_size(used) == json_array_size(other))) {
        g_autofree char *text = other ? json_to_text(other) : g_strdup("unset");
        note(conversion, "%s is not carried over, since all nodes are alike: %s", path, text);
        return;
    }
    g_autoptr(json_t) both = json_copy((json_t *)used);
    json_object_update(both, (json_t *)other);
    g_auto(GStrv) keys = objects ? json_to_strv(both) : NULL;
    for (size_t i = 0; objects ? keys[i] != NULL : i < json_array_size(used); i++) {
        const char *key = objects ? keys[i] : NULL;
        g_autofree char *inner = member_path(path, key, i);
        note_differences(conversion, member_of(used, key, i), member_of(other, key, i), inner);
    }
}

/* The roles that train become the nodes. Returns the template of the first that has any; workers come first. */
static json_t *carry_roles(Conversion *conversion, const char *field) {
    json_t *roles = json_at(conversion->source, field), *template = NULL;
    g_auto(GStrv) names = json_is_object(roles) ? json_to_strv(roles) : NULL;
    int64_t nodes = 0;
    for (const char *const *wanted = WORDS("worker", "master", "chief"); *wanted; wanted++) {
        for (GStrv name = names; name && *name; name++) {
            json_t *role = json_object_get(roles, *name);
            int64_t replicas = json_int_or(role, "replicas", 1);
            if (g_ascii_strcasecmp(*name, *wanted) != 0 || replicas < 1 || replicas > INT32_MAX)
                continue;
            nodes += replicas;
            if (json_is_integer(json_at(role, "replicas")))
                drop_field(role, "replicas");
            /* mlt restarts too. */
            if (text_index(json_text_at(role, "restartPolicy"), WORDS("OnFailure", "ExitCode")) >= 0)
                drop_field(role, "restartPolicy");
            g_autoptr(json_t) own = take_field(role, "template");
            g_autofree char *path = g_strdup_printf("%s.%s.template", field, *name);
            if (template)
                note_differences(conversion, template, own, path);
            else
                template = g_steal_pointer(&own);
        }
    }
    json_put(conversion->spec, "nodes", json_integer(nodes));
    return template;
}

static void convert_roles(Conversion *conversion, const char *field, const char *framework, const char *container) {
    json_t *policy = json_at(conversion->source, "spec.runPolicy");
    json_put(conversion->spec, "framework", json_text(framework));
    carry_run_policy(conversion, policy);
    carry(conversion, policy, "schedulingPolicy.priorityClass", "priorityClassName");
    carry_pod(conversion, carry_roles(conversion, field), container);
}

void convert_pytorch_job(Conversion *conversion) {
    json_t *elastic = json_at(conversion->source, "spec.elasticPolicy");
    carry_process_count(conversion, elastic, "nProcPerNode");
    carry_process_count(conversion, conversion->source, "spec.nprocPerNode");
    convert_roles(conversion, "spec.pytorchReplicaSpecs", NULL, "pytorch");
    carry(conversion, elastic, "minReplicas", "minNodes");
    carry(conversion, elastic, "maxReplicas", "nodes");
    carry(conversion, elastic, "maxRestarts", "recovery.maxRestarts");
}

void convert_tf_job(Conversion *conversion) {
    if (json_at(conversion->source, "spec.tfReplicaSpecs.PS") ||
        json_at(conversion->source, "spec.tfReplicaSpecs.Chief"))
        note(conversion, "TF_CONFIG will list only workers, of which the first acts as the chief");
    convert_roles(conversion, "spec.tfReplicaSpecs", "tensorflow", "tensorflow");
}

void convert_xgboost_job(Conversion *conversion) {
    convert_roles(conversion, "spec.xgbReplicaSpecs", "xgboost", "xgboost");
    note(conversion, "WORKER_ADDRS and WORKER_PORT, which LightGBM uses, will not be set");
}

void convert_jax_job(Conversion *conversion) {
    for (const char *const *name = WORDS("COORDINATOR_ADDRESS", "MASTER_ADDR", "COORDINATOR_PORT", "MASTER_PORT",
                                         "NUM_PROCESSES", "WORLD_SIZE", "PROCESS_ID", "RANK");
         *name; name += 2) {
        g_autofree char *path = g_strconcat("env.", name[0], NULL);
        json_put(conversion->spec, path, json_format("$(%s)", name[1]));
    }
    convert_roles(conversion, "spec.jaxReplicaSpecs", "jax", "jax");
}
