/* Other people's charts, through the helm program; and mlt's own. A `chart` is a Chart of deploy/addons.yaml. */
#pragma once

#include "base/clock.h"
#include "kube/config.h"

bool helm_check(GError **error);
/* Installs or upgrades it, and waits until it is ready. */
bool helm_install(const json_t *chart, const KubeFlags *flags, Millis timeout, GError **error);
/* Its objects, without hooks and Secrets. */
json_t *helm_render(const json_t *chart, GError **error);
/* Writes mlt's chart, with the objects that `mlt install` applies for these settings. */
bool helm_write_own_chart(const json_t *settings, const char *folder, GError **error);
