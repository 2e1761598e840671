#include "checkpoint/scan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "checkpoint/layout.h"

json_t *scan_stamp(const struct stat *status) {
    return json_format("%ju:%jd:%" PRId64, (uintmax_t)status->st_ino, (intmax_t)status->st_size, file_modified(status));
}

/* A launcher's rank that dies, or a worker that raises, closes its file well before the agent hears of it. */
static FileForm read_form(const char *path, off_t size) {
    if (!layout_shows_its_end(path))
        return FORM_UNKNOWN;
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autofree FileEnds *ends = g_new0(FileEnds, 1);
    ssize_t length = pread(fd, ends->start, sizeof ends->start, 0) < 0
                         ? -1
                         : pread(fd, ends->end, sizeof ends->end, MAX(size - LAYOUT_END_BYTES, 0));
    ends->end_length = (size_t)length;
    return length < 0 ? FORM_UNKNOWN : layout_form(path, ends);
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
        json_object_set_new(files, *name,
                            json_pack("{s:O, s:I, s:s, s:i}", "stamp", stamp, "modified",
                                      (json_int_t)file_modified(&status), "unit", unit, "form",
                                      read_form(path, status.st_size)));
    }
    return files;
}
