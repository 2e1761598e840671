#include "checkpoint/scan.h"

#include <inttypes.h>

#include "base/files.h"
#include "checkpoint/layout.h"

json_t *scan_stamp(const struct stat *status) {
    return json_format("%ju:%jd:%" PRId64, (uintmax_t)status->st_ino, (intmax_t)status->st_size, file_modified(status));
}

json_t *scan_checkpoint(const char *folder, const json_t *ignore, const json_t *previous) {
    json_t *files = json_object();
    g_auto(GStrv) names = folder_list(folder, NULL);
    for (GStrv name = names; name && *name; name++) {
        json_t *known = json_object_get(previous, *name);
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        struct stat status;
        if ((!known && layout_role(*name, ignore) != FILE_CHECKPOINT) || stat(path, &status) < 0)
            continue;
        g_autoptr(json_t) stamp = scan_stamp(&status);
        if (json_equal(stamp, json_at(known, "stamp"))) {
            json_object_set(files, *name, known);
            continue;
        }
        g_autofree char *unit = layout_unit(*name);
        json_object_set_new(
            files, *name,
            json_pack("{s:O, s:I, s:s}", "stamp", stamp, "modified", (json_int_t)file_modified(&status), "unit", unit));
    }
    return files;
}
