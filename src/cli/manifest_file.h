/* A manifest from a file or from standard input, with what the command line adds to it. */
#pragma once

#include "cli/command.h"

typedef struct {
    GStrv assignments, runtime_files;
} ManifestOptions;

void manifest_options_clear(ManifestOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ManifestOptions, manifest_options_clear)

#define SET_OPTION(options)                                                                                            \
    LIST_OPTION("set", &(options)->assignments, "FIELD=VALUE", "Override a field of the manifest; may be repeated")
#define RUNTIME_OPTION(options)                                                                                        \
    LIST_OPTION("runtime", &(options)->runtime_files, "FILE", "MLRuntimes that modelType may name; may be repeated")

Manifest *manifest_file_read(const char *file, const ManifestOptions *options, Target target, GError **error);
/* Its first half: the YAML with the assignments made, not yet checked. */
YamlNode *manifest_file_load(const char *file, const ManifestOptions *options, GError **error);
/* What messages call the file. */
const char *manifest_file_name(const char *file);
