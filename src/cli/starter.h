/* A first manifest for a Python script, from what the script's text shows. Pure. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *file;   /* the manifest's */
    const char *folder; /* the code's absolute path, which names the job */
    const char *code;   /* the same, as the manifest should say it */
    const char *script, *source;
    bool has_requirements;
} Starter;

/* Adds to `unfilled` the script's required arguments that the command lacks. */
char *starter_manifest(const Starter *starter, GPtrArray *unfilled);
