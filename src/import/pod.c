/* Lifts out of a pod template what an MLTraining has fields for. The rest stays, as its podTemplate. */
#include "base/text.h"
#include "import/conversion.h"
#include "spec/quantity.h"
#include "spec/values.h"

static void carry_variable(Conversion *conversion, json_t *variable, json_t *staying) {
    const char *name = json_text_at(variable, "name");
    bool is_index = text_matches(json_text_or(variable, "valueFrom.fieldRef.fieldPath", ""),
                                 "(job-completion-index|apps\\.kubernetes\\.io/pod-index)");
    if (name && text_matches(name, "^(RANK|LOCAL_RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT|(MLT|PET)_.*)$")) {
        note(conversion, "the variable %s is left out: mlt sets it", name);
    } else if (!name || (!is_index && json_object_size(variable) > 1U + (json_at(variable, "value") != NULL))) {
        json_array_append(staying, variable);
    } else {
        json_t *value = is_index ? json_string("$(GROUP_RANK)") : take_field(variable, "value");
        if (!json_at(conversion->spec, "env"))
            json_put(conversion->spec, "env", json_object());
        json_object_set_new(json_at(conversion->spec, "env"), name, value ? value : json_string(""));
    }
}

static void carry_secret(Conversion *conversion, json_t *source, json_t *staying) {
    json_t *name = json_at(source, "secretRef.name");
    if (name && json_object_size(source) == 1 && json_object_size(json_at(source, "secretRef")) == 1)
        json_array_append(json_array_at(conversion->spec, "secrets"), name);
    else
        json_array_append(staying, source);
}

static void carry_pull_secret(Conversion *conversion, json_t *secret, json_t *staying) {
    if (json_at(secret, "name") && json_object_size(secret) == 1)
        json_array_append(json_array_at(conversion->spec, "imagePullSecrets"), json_at(secret, "name"));
    else
        json_array_append(staying, secret);
}

static void carry_items(Conversion *conversion, json_t *owner, const char *list,
                        void (*carry_item)(Conversion *, json_t *item, json_t *staying)) {
    if (!json_is_array(json_at(owner, list)))
        return;
    json_t *staying = json_array();
    JSON_EACH (item, json_at(owner, list))
        carry_item(conversion, item, staying);
    json_put(owner, list, staying);
}

static bool same_amount(const json_t *a, const json_t *b) {
    g_autofree char *first = value_as_argument(a, NULL), *second = value_as_argument(b, NULL);
    return quantity_parse(first) == quantity_parse(second);
}

/* `resources` is both request and limit, so any other pair stays in the template. */
static void carry_resources(Conversion *conversion, json_t *container) {
    json_t *limits = json_at(container, "resources.limits"), *requests = json_at(container, "resources.requests"),
           *limit;
    g_autoptr(json_t) amounts = json_object(), all = json_is_object(limits) ? json_copy(limits) : NULL;
    const char *name;
    json_object_foreach (all, name, limit) {
        if (json_object_get(requests, name) && !same_amount(limit, json_object_get(requests, name)))
            continue;
        json_object_set(amounts,
                        text_equal(name, "nvidia.com/gpu")      ? "gpu"
                        : text_equal(name, "ephemeral-storage") ? "disk"
                                                                : name,
                        limit);
        json_object_del(limits, name);
        json_object_del(requests, name);
    }
    if (json_object_size(amounts))
        json_object_set(conversion->spec, "resources", amounts);
}

static void drop_if_empty(json_t *owner, const char *const *paths) {
    for (; *paths; paths++) {
        const json_t *value = json_at(owner, *paths);
        if (json_is_null(value) || (json_is_object(value) && !json_object_size(value)) ||
            (json_is_array(value) && !json_array_size(value)))
            drop_field(owner, *paths);
    }
}

static void carry_container(Conversion *conversion, json_t *container) {
    json_put(container, "name", json_string("trainer"));
    carry(conversion, container, "image", "image");
    carry_items(conversion, container, "env", carry_variable);
    carry_items(conversion, container, "envFrom", carry_secret);
    carry_resources(conversion, container);
    carry_command(conversion, container);
    drop_if_empty(container,
                  WORDS("env", "envFrom", "volumeMounts", "resources.limits", "resources.requests", "resources"));
}

static void drop_what_mlt_decides(Conversion *conversion, json_t *template) {
    for (const char *const *path = WORDS("spec.restartPolicy", "spec.hostname", "spec.subdomain", "apiVersion", "kind",
                                         "metadata.name", "metadata.namespace");
         *path; path++) {
        g_autoptr(json_t) value = take_field(template, *path);
        if (value)
            note(conversion, "the pod's %s is left out: mlt decides it", *path);
    }
    json_t *labels = json_at(template, "metadata.labels");
    g_auto(GStrv) names = json_is_object(labels) ? json_to_strv(labels) : NULL;
    for (GStrv name = names; name && *name; name++) {
        if (text_matches(*name, "^(batch\\.kubernetes\\.io/)?(controller-uid|job-name)$")) {
            json_object_del(labels, *name);
            note(conversion, "the pod's label %s is left out: it names the old Job", *name);
        }
    }
}

void carry_pod(Conversion *conversion, json_t *owned, const char *container_name) {
    g_autoptr(json_t) template = owned;
    json_t *pod = json_at(template, "spec"), *containers = json_at(pod, "containers");
    json_t *container = json_find(containers, "name", container_name);
    if (!container && json_array_size(containers) > 1)
        note(conversion, "the first container is taken as the one that trains, and the others become its sidecars");
    container = container ? container : json_array_get(containers, 0);
    carry_container(conversion, container);
    if (json_array_size(containers) == 1 && json_object_size(container) == 1)
        drop_field(pod, "containers");

    for (const char *const *field = WORDS("nodeSelector", "serviceAccountName", "priorityClassName", "schedulerName");
         *field; field++)
        carry(conversion, pod, *field, *field);
    carry_seconds(conversion, pod, "terminationGracePeriodSeconds", "recovery.gracePeriod");
    carry_items(conversion, pod, "imagePullSecrets", carry_pull_secret);
    drop_what_mlt_decides(conversion, template);
    drop_if_empty(template,
                  WORDS("spec.imagePullSecrets", "spec", "metadata.creationTimestamp", "metadata.labels", "metadata"));
    if (template && (!json_is_object(template) || json_object_size(template)))
        json_object_set(conversion->spec, "podTemplate", template);
}
