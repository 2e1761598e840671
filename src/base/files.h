#pragma once

#include "base/error.h"

/* A descriptor that closes at the end of its scope: `g_auto(Fd) fd = open(...)`. */
typedef int Fd;
void fd_close(Fd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_close)
bool fd_write_all(int fd, const void *bytes, size_t length);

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

bool folder_create(const char *path, GError **error);
/* Removes a tree without following links. A missing one is no error. */
bool folder_remove(const char *path, GError **error);
/* The relative paths of all regular files below `root`, sorted. Follows links. */
GStrv folder_list(const char *root, GError **error);

/* Whether a relative path stays below the folder that it is joined to. */
bool path_is_contained(const char *path);
