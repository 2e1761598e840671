#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/digest.h"
#include "base/text.h"

enum { CHUNK_BYTES = 128 * 1024 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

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

bool fd_read_range(int fd, int64_t offset, int64_t length, bool (*take)(void *data, const char *bytes, size_t length),
                   void *data) {
    char chunk[CHUNK_BYTES];
    for (int64_t done = 0; done != length;) {
        errno = ENODATA;
        ssize_t got =
            pread(fd, chunk, length < 0 ? sizeof chunk : MIN(sizeof chunk, (size_t)(length - done)), offset + done);
        if (got <= 0)
            return got == 0 && length < 0;
        if (!take(data, chunk, (size_t)got))
            return false;
        done += got;
    }
    return true;
}

int64_t file_modified(const struct stat *status) {
    return status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

FileVersion file_version(const struct stat *status) {
    int64_t facts[] = {(int64_t)status->st_ino, status->st_size, file_modified(status), status->st_ctim.tv_sec,
                       status->st_ctim.tv_nsec};
    FileVersion version;
    hex_write(version.text, &(uint64_t){XXH3_64bits(facts, sizeof facts)}, sizeof(uint64_t));
    return version;
}

bool file_is_at_version(int fd, const char *version) {
    struct stat status;
    return fstat(fd, &status) == 0 && text_equal(file_version(&status).text, version);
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

bool folder_create_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return folder_create(parent, error);
}

bool file_write(const char *path, const void *bytes, size_t length, int mode, GError **error) {
    return folder_create_parent(path, error) &&
           g_file_set_contents_full(path, bytes, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT, mode, error);
}

int file_open_partial(const char *path, char **partial, GError **error) {
    static gint count;
    const char *slash = strrchr(path, '/');
    g_autofree char *name =
        g_strdup_printf("%.*s" PARTIAL_PREFIX "%" G_GINT64_MODIFIER "x-%x", slash ? (int)(slash + 1 - path) : 0, path,
                        g_get_real_time(), g_atomic_int_add(&count, 1));
    int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, fd = open(name, flags, 0666);
    if (fd < 0 && errno == ENOENT && folder_create_parent(path, NULL))
        fd = open(name, flags, 0666);
    if (fd < 0 && errno == EEXIST)
        return file_open_partial(path, partial, error);
    if (fd < 0)
        FAIL_ERRNO(error, "cannot write %s", path);
    else
        *partial = g_steal_pointer(&name);
    return fd;
}

char *file_resumable_partial(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path),
                    *digest = sha256_hex(name, strlen(name));
    return g_strdup_printf("%s/" PARTIAL_PREFIX "%.16s", folder, digest);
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

void folder_remove_empty_parents(const char *root, const char *path) {
    g_autofree char *parent = g_strdup(path);
    for (char *slash; (slash = strrchr(parent + strlen(root) + 1, '/')); rmdir(parent))
        *slash = '\0';
}

typedef struct Level {
    const struct Level *above;
    struct stat status;
} Level;

typedef struct {
    const char *root;
    GString *name;
    bool follow;
    FolderVisitor visit;
    void *data;
} Walk;

static bool is_among(const Level *level, const struct stat *status) {
    while (level && (level->status.st_ino != status->st_ino || level->status.st_dev != status->st_dev))
        level = level->above;
    return level != NULL;
}

/* Not fts, which holds a whole folder's entries at once, at 300 bytes each. */
static bool walk_level(Walk *walk, int parent, const char *name, const Level *level, GError **error) {
    g_autoptr(DIR) entries = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    size_t length = walk->name->len;
    struct stat status;
    if (!entries && length && fstatat(parent, name, &status, 0) < 0)
        return true;
    if (!entries) {
        errno = faccessat(parent, name, R_OK | X_OK, 0) < 0 ? errno : ENOTDIR;
        return FAIL_ERRNO(error, "cannot read %s/%s", walk->root, walk->name->str);
    }
    bool empty = true;
    for (const struct dirent *entry; (entry = readdir(entries)); g_string_truncate(walk->name, length)) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        g_string_append(walk->name, entry->d_name);
        if (fstatat(dirfd(entries), entry->d_name, &status, walk->follow ? 0 : AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT || errno == ELOOP)
                continue;
            return FAIL_ERRNO(error, "cannot read %s/%s", walk->root, walk->name->str);
        }
        empty = false;
        if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
            walk->visit(walk->data, walk->name->str, &status);
        g_string_append_c(walk->name, '/');
        if (S_ISDIR(status.st_mode) && !is_among(level, &status) &&
            !walk_level(walk, dirfd(entries), entry->d_name, &(Level){level, status}, error))
            return false;
    }
    if (empty && length)
        walk->visit(walk->data, walk->name->str, &level->status);
    return true;
}

bool folder_walk(const char *root, bool follow, FolderVisitor visit, void *data, GError **error) {
    g_autoptr(GString) name = g_string_new(NULL);
    Level top = {0};
    if (stat(root, &top.status) < 0)
        return FAIL_ERRNO(error, "cannot read %s", root);
    return walk_level(&(Walk){root, name, follow, visit, data}, AT_FDCWD, root, &top, error);
}

static void add_name(void *names, const char *name, const struct stat *status) {
    if (S_ISREG(status->st_mode))
        g_strv_builder_add(names, name);
}

GStrv folder_list(const char *root, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    GStrv names = folder_walk(root, true, add_name, builder, error) ? g_strv_builder_end(builder) : NULL;
    if (names)
        strings_sort(names);
    return names;
}

bool path_is_contained(const char *path) {
    g_autofree char *enclosed = g_strconcat("/", path, "/", NULL);
    return !text_contains_any(enclosed, WORDS("//", "/./", "/../"));
}
