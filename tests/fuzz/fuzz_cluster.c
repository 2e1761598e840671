/* An MLCluster's text, as far as the module's variables. No cloud is asked. */
#include "fuzz.h"

#include "cluster/catalog.h"
#include "cluster/file.h"

void fuzz(const char *text, size_t length) {
    static json_t *catalogs;
    if (!catalogs)
        catalogs = catalogs_load(NULL, NULL);
    g_autoptr(GString) source = g_string_new_len(text, (gssize)length);
    g_autoptr(GError) error = NULL, removal_error = NULL;
    g_autoptr(ClusterFile) file = cluster_file_parse("cluster.yaml", source, catalogs, false, &error),
                           to_remove = cluster_file_parse("cluster.yaml", source, catalogs, true, &removal_error);
    assert_either(file != NULL, error);
    assert_either(to_remove != NULL, removal_error);
    if (!file) {
        g_assert(error_is(error, ERROR_INPUT));
        return;
    }
    /* Whatever can be created can be removed, and its name is safe in a path. */
    g_assert(to_remove && text_equal(to_remove->name, file->name) && json_object_size(file->variables));
    g_assert(text_matches(file->name, "\\A[-a-z0-9]+\\z") && text_matches(file->region, "\\A[-a-z0-9]+\\z"));
}
