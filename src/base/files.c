#include "base/files.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

void fd_close(Fd *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool fd_write_all(int fd, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

GString *file_read(const char *path, size_t limit, GError **error) {
    g_auto(Fd) fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    return fd_read(fd, path, limit, error);
}

GString *fd_read(int fd, const char *name, size_t limit, GError **error) {
    g_autoptr(GString) contents = g_string_new(NULL);
    char chunk[16384];
    ssize_t length = -1;
    while (fd >= 0 && contents->len <= limit && (length = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0)
        g_string_append_len(contents, chunk, length);
    if (length < 0) {
        FAIL_ERRNO(error, "cannot read %s", name);
        return NULL;
    }
    if (contents->len > limit) {
        g_autofree char *size = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
        FAIL(error, ERROR_INPUT, "%s is larger than the limit of %s", name, size);
        return NULL;
    }
    return g_steal_pointer(&contents);
}

char *file_read_value(const char *path) {
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static bool create_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return folder_create(parent, error);
}

bool file_write(const char *path, const void *bytes, size_t length, int mode, GError **error) {
    return create_parent(path, error) &&
           g_file_set_contents_full(path, bytes, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT, mode, error);
}

int file_open_partial(const char *path, char **partial, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_build_filename(parent, ".mlt-partial-XXXXXX", NULL);
    if (!folder_create(parent, error))
        return -1;
    int fd = g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        FAIL_ERRNO(error, "cannot write %s", path);
    else
        *partial = g_steal_pointer(&name);
    return fd;
}

bool file_copy(const char *from, const char *to, GError **error) {
    g_auto(Fd) source = open(from, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source < 0 || fstat(source, &status) < 0)
        return FAIL_ERRNO(error, "cannot read %s", from);
    g_autofree char *partial = NULL;
    g_auto(Fd) target = file_open_partial(to, &partial, error);
    if (target < 0)
        return false;
    ssize_t sent;
    while ((sent = TEMP_FAILURE_RETRY(sendfile(target, source, NULL, 1 << 30))) > 0)
        continue;
    if (sent == 0 && fchmod(target, status.st_mode & 0777) == 0 && rename(partial, to) == 0)
        return true;
    FAIL_ERRNO(error, "cannot copy %s to %s", from, to);
    unlink(partial);
    return false;
}

bool folder_create(const char *path, GError **error) {
    return g_mkdir_with_parents(path, 0777) == 0 || FAIL_ERRNO(error, "cannot create %s", path);
}

bool folder_remove(const char *path, GError **error) {
    g_autoptr(FTS) walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D && remove(entry->fts_path) < 0 && errno != ENOENT)
            return FAIL_ERRNO(error, "cannot remove %s", entry->fts_path);
    return true;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

GStrv folder_list(const char *root, GError **error) {
    g_autofree char *top = g_build_filename(root, ".", NULL);
    g_autoptr(FTS) walk = fts_open((char *[]){top, NULL}, FTS_LOGICAL, by_name);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F)
            g_strv_builder_add(paths, entry->fts_path + strlen(top) + 1);
        bool vanished = entry->fts_errno == ENOENT && entry->fts_level > FTS_ROOTLEVEL;
        if ((entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) && !vanished) {
            errno = entry->fts_errno;
            FAIL_ERRNO(error, "cannot read %s", entry->fts_level > FTS_ROOTLEVEL ? entry->fts_path : root);
            return NULL;
        }
    }
    return g_strv_builder_end(paths);
}

bool path_is_contained(const char *path) {
    g_autofree char *enclosed = g_strconcat("/", path, "/", NULL);
    return !text_contains_any(enclosed, WORDS("//", "/./", "/../"));
}
