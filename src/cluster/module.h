/* The files that OpenTofu gets for a cluster. */
#pragma once

#include "cluster/file.h"

#define VARIABLES_FILE "terraform.tfvars.json"

/* Texts by file name: the module, the variables and, if the cluster names one, the backend. */
json_t *module_files(const ClusterFile *file);
bool module_write(const json_t *files, const char *folder, GError **error);
/* Without `overwrite`, writes nothing if the folder has one of the files with other contents. */
bool module_export(const ClusterFile *file, const char *folder, bool overwrite, GError **error);
