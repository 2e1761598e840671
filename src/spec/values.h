/* How a manifest's values reach a script as the user wrote them.
 *
 * The API server rewrites numbers: 1.10 becomes 1.1, and an integer past 64 bits loses digits. So mlt's commands list
 * the spellings in an annotation, and one is used for as long as the value it stands for is unchanged. */
#pragma once

#include "base/yaml.h"

#define SPELLINGS_ANNOTATION "mlt.dev/spellings"

/* A tree shaped like `node` that holds the text of each value that would not survive. NULL if there is none. */
json_t *spellings_of(const YamlNode *node);

/* As a command-line argument: a scalar as it was typed, a collection as JSON. */
char *value_as_argument(const json_t *value, const json_t *spelling);
char *value_as_json(const json_t *value, const json_t *spelling);
