#include "operator/demand.h"

#include "base/text.h"
#include "spec/quantity.h"

static bool expression_holds(const json_t *expression, const char *value) {
    const char *operator_name = json_text_at(expression, "operator");
    const json_t *values = json_at(expression, "values");
    if (text_index(operator_name, WORDS("In", "NotIn")) >= 0)
        return (value && json_has_text(values, value)) == text_equal(operator_name, "In");
    if (text_index(operator_name, WORDS("Exists", "DoesNotExist")) >= 0)
        return (value != NULL) == text_equal(operator_name, "Exists");
    const char *bound = json_string_value(json_array_get(values, 0));
    double difference = value && bound ? g_ascii_strtod(value, NULL) - g_ascii_strtod(bound, NULL) : 0;
    return text_equal(operator_name, "Gt") ? difference > 0 : difference < 0;
}

bool labels_match(const json_t *selector, const json_t *labels) {
    const char *key;
    json_t *value;
    json_object_foreach (json_at(selector, "matchLabels"), key, value)
        if (!json_equal(value, json_object_get(labels, key)))
            return false;
    JSON_EACH (expression, json_at(selector, "matchExpressions"))
        if (!expression_holds(expression,
                              json_string_value(json_object_get(labels, json_text_or(expression, "key", "")))))
            return false;
    return true;
}

bool machine_matches(const json_t *terms, const char *name, const json_t *machine) {
    JSON_EACH (term, (json_t *)terms) {
        bool holds = labels_match(term, json_at(machine, "labels"));
        JSON_EACH (field, json_at(term, "matchFields"))
            holds &= expression_holds(field, name);
        if (holds)
            return true;
    }
    return false;
}

static double amount_of(const json_t *quantity) {
    double amount =
        json_is_string(quantity) ? quantity_parse(json_string_value(quantity)) : json_number_value(quantity);
    return MAX(amount, 0);
}

static void add_requests(json_t *sum, const json_t *container) {
    g_autoptr(json_t) requests = json_object();
    json_object_update(requests, json_at(container, "resources.limits"));
    json_object_update(requests, json_at(container, "resources.requests"));
    const char *name;
    json_t *quantity;
    json_object_foreach (requests, name, quantity)
        if (amount_of(quantity) > 0)
            json_object_set_new(sum, name, json_real(amount_of(json_object_get(sum, name)) + amount_of(quantity)));
}

json_t *pod_requests(const json_t *pod) {
    json_t *sum = json_object();
    JSON_EACH (container, json_at(pod, "spec.containers"))
        add_requests(sum, container);
    JSON_EACH (container, json_at(pod, "spec.initContainers"))
        if (json_at(container, "restartPolicy"))
            add_requests(sum, container);
    return sum;
}

char *demand_describe(const json_t *pod) {
    const json_t *apart = json_at(pod, "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    g_autoptr(json_t) description = json_pack(
        "{s:o, s:O*, s:O*, s:O*, s:b}", "requests", pod_requests(pod), "matchLabels", json_at(pod, "spec.nodeSelector"),
        "terms",
        json_at(pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"),
        "tolerations", json_at(pod, "spec.tolerations"), "apart",
        json_find(apart, "topologyKey", "kubernetes.io/hostname") != NULL);
    return json_dumps(description, JSON_SORT_KEYS | JSON_COMPACT);
}

static bool is_tolerated(const json_t *taint, const json_t *tolerations) {
    JSON_EACH (toleration, (json_t *)tolerations) {
        const char *key = json_text_or(toleration, "key", ""), *effect = json_text_or(toleration, "effect", "");
        if ((!*key || text_equal(key, json_text_at(taint, "key"))) &&
            (!*effect || text_equal(effect, json_text_at(taint, "effect"))) &&
            (text_equal(json_text_at(toleration, "operator"), "Exists") ||
             text_equal(json_text_or(toleration, "value", ""), json_text_or(taint, "value", ""))))
            return true;
    }
    return text_equal(json_text_at(taint, "effect"), "PreferNoSchedule");
}

static int room_on(const json_t *machine, const json_t *description) {
    JSON_EACH (taint, json_at(machine, "taints"))
        if (!is_tolerated(taint, json_at(description, "tolerations")))
            return 0;
    const json_t *allocatable = json_at(machine, "allocatable");
    double room = json_true_at(description, "apart") ? 1 : amount_of(json_at(allocatable, "pods"));
    const char *name;
    json_t *amount;
    json_object_foreach (json_at(description, "requests"), name, amount)
        room = MIN(room, amount_of(json_object_get(allocatable, name)) / json_number_value(amount) + 1e-9);
    return (int)MIN(room, 10000);
}

Demand *demand_new(const char *text, const json_t *machines) {
    g_autoptr(json_t) description = json_parse(text, strlen(text), NULL);
    Demand demand = {json_incref(json_at(description, "requests")), g_byte_array_new()};
    const json_t *terms = json_at(description, "terms");
    const char *name;
    json_t *machine;
    json_object_foreach ((json_t *)machines, name, machine) {
        bool selected =
            labels_match(description, json_at(machine, "labels")) && (!terms || machine_matches(terms, name, machine));
        int room = selected ? room_on(machine, description) : 0;
        g_byte_array_append(demand.suits, &(guint8){room > 0}, 1);
        demand.room += room;
        if (room || (selected && !json_true_at(machine, "ready")))
            demand.grew_at = MAX(demand.grew_at, json_int_or(machine, "createdAt", 0));
    }
    return g_memdup2(&demand, sizeof demand);
}

void demand_free(Demand *demand) {
    json_decref(demand->requests);
    g_byte_array_unref(demand->suits);
    g_free(demand);
}

bool demand_shares_resources(const Demand *first, const Demand *other) {
    bool has_devices = false, shares_devices = false;
    const char *name;
    json_t *amount;
    json_object_foreach (first->requests, name, amount) {
        has_devices |= strchr(name, '/') != NULL;
        shares_devices |= strchr(name, '/') && json_object_get(other->requests, name);
    }
    return shares_devices || !has_devices;
}

bool demand_shares_machines(const Demand *first, const Demand *other) {
    for (guint i = 0; i < first->suits->len; i++)
        if (first->suits->data[i] && other->suits->data[i])
            return true;
    /* Both wait for an autoscaler to bring the same machines. */
    return first == other;
}
