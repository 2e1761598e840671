#include "cluster/machine.h"

#include <inttypes.h>

#include "base/text.h"
#include "cluster/catalog.h"

static const json_t *attached_count(const json_t *catalog, const char *gpu, int64_t count) {
    g_autofree char *key = g_strdup_printf("%" PRId64, count);
    return json_object_get(json_at(catalog_gpu(catalog, gpu), "counts"), key);
}

static const char *find_machine(const json_t *catalog, const char *gpu, int64_t count, bool with_efa) {
    const char *type;
    json_t *machine;
    json_object_foreach (json_at(catalog, "machines"), type, machine)
        if (text_equal(json_text_at(machine, "gpu"), gpu) && json_int_or(machine, "gpuCount", 1) == count &&
            (!with_efa || json_at(machine, "efa")))
            return type;
    return with_efa ? NULL : json_text_at(attached_count(catalog, gpu, count), "instanceType");
}

const char *machine_with_efa(const json_t *catalog, const json_t *group) {
    return find_machine(catalog, json_text_at(group, "gpu"), json_int_or(group, "gpuCount", 1), true);
}

static bool refuse_count(const Review *review, const char *gpu, int64_t count) {
    enum { MOST_GPUS = 72 };
    g_autoptr(GString) counts = g_string_new(NULL);
    for (int possible = 1; possible <= MOST_GPUS; possible++)
        if (find_machine(review->catalog, gpu, possible, false))
            g_string_append_printf(counts, "%s%d", counts->len ? ", " : "", possible);
    return REPORT(review, problems, "gpuCount", "no machine has %" PRId64 " x %s; valid: %s", count, gpu, counts->str);
}

static bool refuse_gpu(const Review *review, const char *gpu) {
    g_auto(GStrv) names = json_to_strv(json_at(review->catalog, "gpus"));
    g_autofree char *hint = text_suggest(gpu, (const char *const *)names);
    return REPORT(review, problems, "gpu", "mlt knows no GPU \"%s\" on %s; %s. For a newer one, give its instanceType",
                  gpu, review->cloud->name, hint);
}

static bool choose_type(const Review *review, json_t *group) {
    const char *gpu = json_text_at(group, "gpu");
    int64_t count = json_int_or(group, "gpuCount", 1);
    if (!gpu)
        return REPORT(review, problems, "instanceType", "is required, unless the group names a gpu");
    if (!catalog_gpu(review->catalog, gpu))
        return refuse_gpu(review, gpu);
    const char *type = json_true_at(group, "efa") ? machine_with_efa(review->catalog, group) : NULL;
    type = type ? type : find_machine(review->catalog, gpu, count, false);
    json_put(group, "instanceType", json_text(type));
    return type || refuse_count(review, gpu, count);
}

/* The listed types that differ from this one only in their size. */
static GStrv siblings_of(const json_t *catalog, const char *type) {
    const char *separator = strchr(type, '.') ? strchr(type, '.') : strrchr(type, '-'), *listed;
    g_autoptr(GStrvBuilder) siblings = g_strv_builder_new();
    json_t *machine;
    json_object_foreach (json_at(catalog, "machines"), listed, machine)
        if (separator && json_at(machine, "gpu") && !strncmp(listed, type, (size_t)(separator + 1 - type)))
            g_strv_builder_add(siblings, listed);
    return g_strv_builder_end(siblings);
}

static bool check_type(const Review *review, const json_t *group) {
    const char *type = json_text_at(group, "instanceType");
    const json_t *refusal = catalog_refusal(review->catalog, type);
    if (catalog_machine(review->catalog, type))
        return true;
    if (refusal)
        return REPORT(review, problems, "instanceType", "%s cannot be used: %s; use %s", type,
                      json_text_or(refusal, "reason", "the catalog refuses it"),
                      json_text_or(refusal, "instead", "another type"));
    if (!text_matches(type, review->cloud->type_pattern)) {
        g_auto(GStrv) listed = json_to_strv(json_at(review->catalog, "machines"));
        const char *nearest = text_nearest(type, (const char *const *)listed);
        return REPORT(review, problems, "instanceType", "\"%s\" is no machine type of %s; did you mean \"%s\"?", type,
                      review->cloud->name, nearest ? nearest : review->cloud->type_example);
    }
    g_auto(GStrv) siblings = siblings_of(review->catalog, type);
    g_autofree char *sizes = g_strjoinv(", ", siblings);
    return !*siblings || (json_at(group, "gpu") && json_at(group, "gpuCount")) ||
           REPORT(review, problems, "instanceType",
                  "%s is not a size that mlt knows; valid: %s. If it is newer, give its gpu and gpuCount too", type,
                  sizes);
}

static bool refuse_pairing(const Review *review, const json_t *group, const char *field, const char *reason) {
    const char *gpu = json_text_at(group, "gpu");
    int64_t count = json_int_or(group, "gpuCount", 1);
    if (!catalog_gpu(review->catalog, gpu))
        return refuse_gpu(review, gpu);
    const char *fitting = find_machine(review->catalog, gpu, count, false);
    for (int any = 1; !fitting && !json_at(group, "gpuCount") && any <= 8; any++)
        fitting = find_machine(review->catalog, gpu, count = any, false);
    if (!fitting)
        return refuse_count(review, gpu, count);
    return REPORT(review, problems, field, "%s %s; for %" PRId64 " x %s, use %s", json_text_at(group, "instanceType"),
                  reason, count, gpu, fitting);
}

static bool take_built_in_gpus(const Review *review, json_t *group, const json_t *machine) {
    const char *gpu = json_text_at(machine, "gpu");
    int64_t count = json_int_or(machine, "gpuCount", 1);
    g_autofree char *reason = g_strdup_printf("has %" PRId64 " x %s", count, gpu);
    if (!json_at(group, "gpu"))
        json_put(group, "gpu", json_text(gpu));
    if (!text_equal(json_text_at(group, "gpu"), gpu))
        return refuse_pairing(review, group, "gpu", reason);
    if (json_int_or(group, "gpuCount", count) != count)
        return refuse_pairing(review, group, "gpuCount", reason);
    json_put(group, "gpuCount", json_integer(count));
    return true;
}

/* A GPU machine that is newer than the catalog. */
static bool take_unlisted_gpus(const Review *review, json_t *group) {
    if (json_at(group, "gpu") && !json_at(group, "gpuCount"))
        return REPORT(review, problems, "gpuCount", "is required with gpu, since mlt does not know %s",
                      json_text_at(group, "instanceType"));
    if (json_at(group, "gpu"))
        return true;
    json_put(group, "unknownGpus", json_true());
    REPORT(review, notes, "instanceType",
           "mlt does not know %s, and takes it for a machine with NVIDIA GPUs. Give gpu and gpuCount to count them",
           json_text_at(group, "instanceType"));
    return true;
}

static bool attach_gpus(const Review *review, json_t *group) {
    const char *type = json_text_at(group, "instanceType"), *gpu = json_text_at(group, "gpu");
    int64_t count = json_int_or(group, "gpuCount", 1);
    const json_t *attached = attached_count(review->catalog, gpu, count);
    if (!catalog_matches(json_at(catalog_gpu(review->catalog, gpu), "attachesTo"), type))
        return refuse_pairing(review, group, "gpu", "cannot have this GPU");
    if (!attached)
        return refuse_count(review, gpu, count);
    if (catalog_vcpus(review->catalog, type) > json_int_or(attached, "mostVcpus", INT64_MAX))
        return refuse_pairing(review, group, "gpuCount", "has too many vCPUs for so few GPUs");
    json_put(group, "gpuCount", json_integer(count));
    return true;
}

bool machine_resolve(const Review *review, json_t *group) {
    const char *gpu = json_text_at(group, "gpu");
    json_put(group, "gpu", json_text(gpu ? catalog_gpu_name(review->catalog, gpu) : NULL));
    if (!(json_at(group, "instanceType") ? check_type(review, group) : choose_type(review, group)))
        return false;
    const char *type = json_text_at(group, "instanceType");
    const json_t *machine = catalog_machine(review->catalog, type);
    if (json_at(machine, "gpu"))
        return take_built_in_gpus(review, group, machine);
    if (catalog_matches(json_at(review->catalog, "gpuTypes"), type))
        return take_unlisted_gpus(review, group);
    if (json_at(group, "gpu"))
        return attach_gpus(review, group);
    return !json_at(group, "gpuCount") || REPORT(review, problems, "gpuCount", "%s has no GPUs; name the gpu", type);
}
