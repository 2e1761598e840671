#include "spec/runtime.h"

#include "base/embedded.h"

static json_t *all_runtimes(void) {
    static json_t *runtimes;
    if (runtimes)
        return runtimes;
    runtimes = json_object();
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        g_auto(GStrv) parts = g_strsplit(file->path, "/", 0);
        if (g_str_has_suffix(file->path, "/runtime.yaml"))
            json_object_set_new(runtimes, parts[1], embedded_document(file->path));
    }
    return runtimes;
}

GStrv runtime_names(void) {
    return json_to_strv(all_runtimes());
}

char *runtime_name_of(const char *model_type) {
    return g_strdelimit(g_strstrip(g_ascii_strdown(model_type, -1)), " _", '-');
}

const json_t *runtime_find(const char *name) {
    return json_object_get(all_runtimes(), name);
}
