/* Sets a cluster up. Whatever a request leaves out stays as an earlier one set it.
 *
 * A request may have:
 *   image, runtimeImage, runtimePodTemplate, gangPatience
 *   namespaces  the only ones to serve; an empty list means all
 *   addons      each as "NAME" or "NAME:key=value,..."
 *   teams       namespaces to prepare; with a store and none of these, the current one
 *   store       their store, as a URI that workload identity reaches
 *   versions    a file over deploy/versions.yaml
 *   timeout     a duration
 *   keysOnly    only make the Secrets that `setup_print` leaves out */
#pragma once

#include "kube/client.h"

bool setup_install(const json_t *request, const KubeFlags *flags, GError **error);
/* The same objects as YAML, with no Secret. It asks no cluster, so a request always gives the same. */
char *setup_print(const json_t *request, const KubeFlags *flags, GError **error);
bool setup_write_chart(const json_t *request, const char *folder, GError **error);
bool setup_check_addon(const char *text, GError **error);
/* Those in force, or an empty object. */
json_t *setup_read_settings(Kube *kube, GError **error);
