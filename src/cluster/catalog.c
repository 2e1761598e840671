#include "cluster/catalog.h"

#include <fnmatch.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"
#include "cluster/document.h"

json_t *catalogs_load(const char *overrides, GError **error) {
    g_autoptr(json_t) catalogs = embedded_document("deploy/cloud/catalog.yaml");
    if (!overrides)
        return g_steal_pointer(&catalogs);
    g_autoptr(GString) text = file_read(overrides, MANIFEST_MAX_BYTES, error);
    g_autoptr(Manifest) document = text ? document_parse("catalog", overrides, text, error) : NULL;
    if (!document) {
        error_mark(error, ERROR_INPUT);
        return NULL;
    }
    json_object_update_recursive(catalogs, document->object);
    return g_steal_pointer(&catalogs);
}

const json_t *catalog_machine(const json_t *catalog, const char *type) {
    return json_object_get(json_at(catalog, "machines"), type);
}

const json_t *catalog_gpu(const json_t *catalog, const char *name) {
    return json_object_get(json_at(catalog, "gpus"), name);
}

const char *catalog_gpu_name(const json_t *catalog, const char *given) {
    const char *name;
    json_t *gpu;
    json_object_foreach (json_at(catalog, "gpus"), name, gpu)
        if (!g_ascii_strcasecmp(given, name) || !g_ascii_strcasecmp(given, json_text_or(gpu, "accelerator", "")))
            return name;
    return NULL;
}

const json_t *catalog_refusal(const json_t *catalog, const char *type) {
    const char *name;
    json_t *refusal;
    json_object_foreach (json_at(catalog, "refused"), name, refusal)
        if (catalog_matches(json_at(refusal, "types"), type))
            return catalog_machine(catalog, type) ? NULL : refusal;
    return NULL;
}

bool catalog_matches(const json_t *patterns, const char *type) {
    JSON_EACH (pattern, (json_t *)patterns)
        if (fnmatch(json_string_value(pattern), type, 0) == 0)
            return true;
    return false;
}

int64_t catalog_vcpus(const json_t *catalog, const char *type) {
    int64_t listed = json_int_or(catalog_machine(catalog, type), "vcpus", 0);
    if (listed)
        return listed;
    if (text_matches(type, "\\.[0-9]{0,3}xlarge$"))
        return 4 * MAX(g_ascii_strtoll(strchr(type, '.') + 1, NULL, 10), 1);
    if (text_matches(type, "^[a-z0-9]+-[a-z]+-[0-9]{1,4}(-|$)"))
        return g_ascii_strtoll(strchr(strchr(type, '-') + 1, '-') + 1, NULL, 10);
    return text_matches(type, "[-.](nano|micro|small|medium|large)$") ? 2 : 0;
}
