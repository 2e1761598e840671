/* A YAML file that one of the schemas in deploy/cloud/schema.yaml describes. */
#pragma once

#include "spec/manifest.h"

/* `schema` is "cluster" or "catalog". The result has no `spec`; manifest_accept adds lines to further problems. */
Manifest *document_parse(const char *schema, const char *file, const GString *text, GError **error);
