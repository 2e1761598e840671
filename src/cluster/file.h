/* From an MLCluster's text to the module's variables, with no cloud call. */
#pragma once

#include "cluster/cloud.h"
#include "spec/manifest.h"

typedef struct {
    Manifest *document;
    const Cloud *cloud;
    const char *name, *region;
    json_t *spec; /* the document's, with `teams` filled in */
    json_t *catalog;
    json_t *groups; /* as group_resolve returns them, the system's among them */
    json_t *variables;
    Problems *notes;
} ClusterFile;

/* With `to_remove`, only what names the cluster counts, so that one whose machines or version are refused by now can
 * still be taken down. */
ClusterFile *cluster_file_parse(const char *name, const GString *text, const json_t *catalogs, bool to_remove,
                                GError **error);
void cluster_file_free(ClusterFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClusterFile, cluster_file_free)
