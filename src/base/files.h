#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* How the name of a file that is still being written starts. */
#define PARTIAL_PREFIX ".mlt-partial-"

/* A descriptor that closes at the end of its scope: `g_auto(Fd) fd = open(...)`. */
typedef int Fd;
void fd_close(Fd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_close)
bool fd_write_all(int fd, const void *bytes, size_t length);
/* Hands a range to `take` in pieces, or all from `offset` on for a negative length. False, with errno set, if it cannot
 * be read or `take` says so; ENODATA means that the file is shorter. */
bool fd_read_range(int fd, int64_t offset, int64_t length, bool (*take)(void *data, const char *bytes, size_t length),
                   void *data);

/* Nanoseconds since 1970. */
int64_t file_modified(const struct stat *status);
/* Changes whenever the file is written or replaced, even if its time is then set back. */
typedef struct {
    char text[17];
} FileVersion;
FileVersion file_version(const struct stat *status);
bool file_is_at_version(int fd, const char *version);

/* Reads a file, or standard input for "-". A larger one than `limit` is refused without being read to its end. */
GString *file_read(const char *path, size_t limit, GError **error);
GString *fd_read(int fd, const char *name, size_t limit, GError **error);
/* A short file's text without surrounding white space, or NULL. */
char *file_read_value(const char *path);
/* These two create the parent folders, and the file appears whole or not at all. */
bool file_write(const char *path, const void *bytes, size_t length, int mode, GError **error);
bool file_copy(const char *from, const char *to, GError **error);

/* Opens a new file beside `path`, to be renamed to it when complete. Creates the parent folders. */
int file_open_partial(const char *path, char **partial, GError **error);
/* The same name every time, for a partial file that a later process may continue. */
char *file_resumable_partial(const char *path);

bool folder_create(const char *path, GError **error);
bool folder_create_parent(const char *path, GError **error);
/* Removes a tree without following links. A missing one is no error. */
bool folder_remove(const char *path, GError **error);
/* Removes the folders between `root` and `path`, which lies below it, as far as they are empty. */
void folder_remove_empty_parents(const char *root, const char *path);
/* Visits what is below `root` by its relative path, in any order: files, and empty folders with a closing slash.
 * Links are followed or, without `follow`, visited. What vanishes meanwhile is no error. */
typedef void (*FolderVisitor)(void *data, const char *name, const struct stat *status);
bool folder_walk(const char *root, bool follow, FolderVisitor visit, void *data, GError **error);
/* The relative paths of all regular files below `root`, sorted. Follows links. */
GStrv folder_list(const char *root, GError **error);

/* Whether a relative path stays below the folder that it is joined to. */
bool path_is_contained(const char *path);
