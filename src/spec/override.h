/* `--set PATH=VALUE`: a change to a manifest before it is typed and checked, as if the file had been edited. */
#pragma once

#include "base/yaml.h"

/* The changed copy of `source`. PATH starts below `spec` unless its first word is `spec` or `metadata`. */
YamlNode *override_apply(const YamlNode *source, const char *assignment, GError **error);
