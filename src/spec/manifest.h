/* From a manifest's text to a checked job, with errors that name the file, line and field. */
#pragma once

#include "base/yaml.h"
#include "spec/job.h"

enum { MANIFEST_MAX_BYTES = 512 * 1024 };

typedef struct {
    char *file;
    YamlNode *source;
    json_t *object; /* the MLTraining, as it is sent to a cluster */
    JobSpec *spec;
} Manifest;

/* On failure the error has one line for each problem. `runtimes` is runtime.h's `custom`. */
Manifest *manifest_parse(const char *file, const char *text, size_t length, Target target, const json_t *runtimes,
                         GError **error);
Manifest *manifest_from_yaml(const char *file, YamlNode *source, Target target, const json_t *runtimes, GError **error);
void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

/* True if there are no problems; otherwise sets the error as manifest_parse does. */
bool manifest_accept(const Manifest *manifest, const Problems *problems, GError **error);

/* Types each value as its field wants it, so that `name: 010` is text and `suspend: no` is false. */
json_t *manifest_typed(const YamlNode *node, const json_t *schema);
