#include "cluster/group.h"

#include "base/text.h"
#include "cluster/catalog.h"

#define LABEL_KEY "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"
#define RESERVED_KEY "(^|\\.)(kubernetes\\.io|k8s\\.io|eks\\.amazonaws\\.com|gke\\.io|cloud\\.google\\.com|mlt\\.dev)/"

enum { LONGEST_KEY = 63, SMALLEST_DISK_GIB = 50, LARGEST_DISK_GIB = 16384 };

static void resolve_sizes(const Review *review, json_t *group) {
    int64_t min = json_int_or(group, "min", 0), desired = json_int_or(group, "desired", min),
            max = json_int_or(group, "max", MAX(MAX(min, desired), 1));
    if (min > max)
        REPORT(review, problems, "min", "%d is above max, which is %d; lower it to %d, or raise max to %d", (int)min,
               (int)max, (int)max, (int)min);
    else if (desired < min || desired > max)
        REPORT(review, problems, "desired", "%d is not between min and max; use %d to %d", (int)desired, (int)min,
               (int)max);
    json_object_update_new(group, json_pack("{s:I, s:I, s:I}", "min", min, "desired", desired, "max", max));
}

static int64_t disk_gib(const json_t *group) {
    const char *size = json_text_or(group, "diskSize", "200Gi");
    return g_ascii_strtoll(size, NULL, 10) * (g_str_has_suffix(size, "Ti") ? 1024 : 1);
}

static void check_key(const Review *review, const char *field, const char *key) {
    if (strlen(key) > LONGEST_KEY || !text_matches(key, LABEL_KEY))
        REPORT(review, problems, field, "\"%.80s\" is not a key of up to %d characters, such as example.com/team", key,
               LONGEST_KEY);
    else if (text_matches(key, RESERVED_KEY))
        REPORT(review, problems, field, "the prefix of \"%s\" is reserved; use \"%s\"", key, strchr(key, '/') + 1);
}

static void check_keys(const Review *review, const json_t *group) {
    g_auto(GStrv) labels = json_to_strv(json_at(group, "labels"));
    for (GStrv key = labels; *key; key++)
        check_key(review, "labels", *key);
    JSON_EACH (taint, json_at(group, "taints")) {
        check_key(review, "taints", json_text_at(taint, "key"));
        if (text_equal(json_text_at(taint, "key"), "nvidia.com/gpu"))
            REPORT(review, problems, "taints", "nodes with GPUs get the taint nvidia.com/gpu anyway; leave it out");
    }
}

static void check_zone(const Review *review, const char *region, const char *zone) {
    g_autofree char *prefix = g_strconcat(region, review->cloud->zone_separator, NULL);
    if (zone && !(g_str_has_prefix(zone, prefix) && text_matches(zone + strlen(prefix), "^[a-z]$")))
        REPORT(review, problems, "zone", "\"%.80s\" is no zone of %s; did you mean \"%s%c\"?", zone, region, prefix,
               text_matches(zone, "(^|[-0-9])[a-z]$") ? zone[strlen(zone) - 1] : 'a');
}

static void check_hardware(const Review *review, const json_t *group) {
    const char *type = json_text_at(group, "instanceType"), *with_efa = machine_with_efa(review->catalog, group);
    const json_t *machine = catalog_machine(review->catalog, type);
    bool on_gke = review->cloud == &CLOUD_GKE;
    if (json_true_at(group, "efa") && on_gke)
        REPORT(review, problems, "efa", "is AWS's, and GKE has none; leave it out");
    else if (json_true_at(group, "efa") && machine && !json_at(machine, "efa"))
        REPORT(review, problems, "efa", "%s has no EFA; use %s", type, with_efa ? with_efa : "a larger type");
    if (json_true_at(group, "localNvme") && on_gke && !json_at(machine, "ssds"))
        REPORT(review, problems, "localNvme",
               "mlt does not know how many local SSDs %s takes; give its `ssds` with --catalog, or use n2-standard-8",
               type);
    if (json_true_at(machine, "mostlySpot") && !json_true_at(group, "spot"))
        REPORT(review, notes, "spot", "%s is not offered on demand without a reservation; consider `spot: true`", type);
}

static void check_system(const Review *review, const json_t *group) {
    const char *field = json_at(group, "gpu") || json_at(group, "unknownGpus") ? "instanceType"
                        : json_array_size(json_at(group, "taints"))            ? "taints"
                        : !json_int_or(group, "min", 0)                        ? "min"
                                                                               : NULL;
    if (field)
        REPORT(review, problems, field,
               "the group " SYSTEM_GROUP " runs the add-ons, so it needs at least one node, no GPUs and no taints");
}

json_t *group_resolve(const Review *review, const char *region, const json_t *given) {
    json_t *group = json_deep_copy(given);
    bool is_system = text_equal(json_text_at(group, "name"), SYSTEM_GROUP);
    if (is_system)
        json_object_update_missing(group, json_at(review->catalog, "system"));
    if (machine_resolve(review, group))
        check_hardware(review, group);
    resolve_sizes(review, group);
    check_keys(review, group);
    check_zone(review, region, json_text_at(group, "zone"));
    if (disk_gib(group) < SMALLEST_DISK_GIB || disk_gib(group) > LARGEST_DISK_GIB)
        REPORT(review, problems, "diskSize", "must be from %dGi, for the images, to 16Ti", SMALLEST_DISK_GIB);
    if (is_system)
        check_system(review, group);
    return group;
}

static json_t *accelerator_of(const json_t *catalog, const json_t *group) {
    const char *gpu = json_text_at(group, "gpu");
    if (!gpu)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(gpu, -1),
                    *guessed = g_strconcat(g_str_has_prefix(lower, "nvidia-") ? "" : "nvidia-", lower, NULL);
    return json_text(json_text_or(catalog_gpu(catalog, gpu), "accelerator", guessed));
}

static void add_for_eks(json_t *variable, const json_t *group, const json_t *machine) {
    /* It only picks the image and is a label's value. GKE works an unnamed GPU out for itself. */
    if (json_at(group, "unknownGpus"))
        json_put(variable, "accelerator", json_string("nvidia"));
    if (json_true_at(group, "localNvme")) {
        json_put(variable, "local_nvme", json_true());
        json_put(variable, "nvme_gb", json_incref(json_at(machine, "nvmeGb")));
    }
    for (int64_t card = 0; json_true_at(group, "efa") && card < json_int_or(machine, "efa", 1); card++)
        json_array_append_new(json_array_at(variable, "efa_cards"),
                              json_integer(json_int_or(machine, "firstEfaCard", 0) + card));
}

static void add_for_gke(json_t *variable, const json_t *group, const json_t *machine) {
    json_put(variable, "gpu_count", json_incref(json_at(group, "gpuCount")));
    if (json_true_at(group, "localNvme") || json_true_at(machine, "ssdsBuiltIn"))
        json_put(variable, "local_ssds", json_incref(json_at(machine, "ssds")));
}

json_t *group_variable(const Cloud *cloud, const json_t *catalog, const json_t *group) {
    const char *type = json_text_at(group, "instanceType");
    json_t *variable = json_pack("{s:s, s:o*, s:I}", "instance_type", type, "accelerator",
                                 accelerator_of(catalog, group), "disk_gib", disk_gib(group));
    for (const char *const *same = WORDS("min", "desired", "max", "labels", "taints", "spot", "zone"); *same; same++)
        json_put(variable, *same, json_incref(json_at(group, *same)));
    (cloud == &CLOUD_EKS ? add_for_eks : add_for_gke)(variable, group, catalog_machine(catalog, type));
    return variable;
}
