/* The files of deploy/, runtimes/ and src/agent/hook/, built into the program. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *path, *text;
} EmbeddedFile;

/* Ends with a NULL path. */
extern const EmbeddedFile embedded_files[];

const char *embedded_text(const char *path);
/* An array of the file's YAML documents. A missing or broken file is a bug in the build, and aborts. */
json_t *embedded_documents(const char *path);
/* The first of them. */
json_t *embedded_document(const char *path);
