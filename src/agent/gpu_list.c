#include "agent/gpu_list.h"

#include "base/text.h"

json_t *gpu_parse(const char *line) {
    if (!text_matches(line, "^[0-9]+, GPU-[-\\w]+(, [^,]+){3}$"))
        return NULL;
    g_auto(GStrv) cells = g_strsplit(line, ", ", 0);
    json_t *gpu = json_pack("{s:s, s:s}", "index", cells[0], "uuid", cells[1]);
    GStrv cell = cells + 2;
    guint64 number = 0;
    for (const char *const *name = WORDS("utilization", "memoryMiB", "totalMiB"); *name; name++)
        if (g_ascii_string_to_unsigned(*cell++, 10, 0, INT32_MAX, &number, NULL))
            json_put(gpu, *name, json_integer((json_int_t)number));
    return gpu;
}

/* CUDA takes an index, or the start of a UUID. */
static json_t *find_gpu(const json_t *gpus, const char *name) {
    JSON_EACH (gpu, (json_t *)gpus)
        if (text_equal(json_text_at(gpu, "index"), name) ||
            (g_str_has_prefix(name, "GPU-") && g_str_has_prefix(json_text_at(gpu, "uuid"), name)))
            return gpu;
    return NULL;
}

json_t *gpus_visible(const json_t *gpus, const char *visible) {
    json_t *names = json_array();
    if (!visible) {
        JSON_EACH (gpu, (json_t *)gpus)
            json_array_append(names, json_at(gpu, "index"));
        return names;
    }
    /* As for CUDA, the list ends at its first unknown name. */
    g_auto(GStrv) given = g_strsplit(visible, ",", 0);
    for (GStrv name = given; *name && (find_gpu(gpus, g_strstrip(*name)) || g_str_has_prefix(*name, "MIG-")); name++)
        json_array_append_new(names, json_text(*name));
    return names;
}

json_t *gpus_share(const json_t *names, int wanted, int node, int nodes) {
    size_t each = MIN(json_array_size(names) / (size_t)nodes, wanted ? (size_t)wanted : SIZE_MAX);
    json_t *share = json_array();
    for (size_t i = 0; i < each; i++)
        json_array_append(share, json_array_get(names, (size_t)node * each + i));
    return share;
}

json_t *gpus_usage(const json_t *gpus, const json_t *names) {
    json_t *usage = json_array();
    JSON_EACH (name, (json_t *)names) {
        json_t *gpu = json_copy(find_gpu(gpus, json_string_value(name)));
        json_object_del(gpu, "index");
        json_object_del(gpu, "uuid");
        json_array_append_new(usage, gpu);
    }
    return usage;
}

int64_t gpus_growth(const json_t *before, const json_t *now) {
    int64_t growth = 0;
    for (size_t i = 0; i < json_array_size(now); i++) {
        int64_t held = json_int_or(json_array_get(now, i), "memoryMiB", 0);
        growth = MAX(growth, held - json_int_or(json_array_get(before, i), "memoryMiB", held));
    }
    return growth;
}
