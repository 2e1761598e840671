#include <stdio.h>

#include "cli/manifest_file.h"

bool validate_command(Invocation *call, GError **error) {
    gboolean for_cluster = false;
    g_auto(ManifestOptions) changes = {0};
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("cluster", 0, &for_cluster, "Also check what only a cluster needs, such as an image"),
                SET_OPTION(&changes), RUNTIME_OPTION(&changes));
    if (!command_parse(call, options, error))
        return false;
    g_autoptr(GString) problems = g_string_new(NULL);
    for (GStrv file = call->words + 1; *file; file++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Manifest) manifest =
            manifest_file_read(*file, &changes, for_cluster ? TARGET_SUBMIT : TARGET_ANY, &problem);
        if (manifest)
            printf("%s is valid\n", manifest->file);
        else
            g_string_append_printf(problems, "%s%s", problems->len ? "\n" : "", problem->message);
    }
    return !problems->len || FAIL(error, ERROR_INPUT, "%s", problems->str);
}
