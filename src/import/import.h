/* Turns Kubeflow's jobs, Jobs and StatefulSets into MLTrainings. Pure. */
#pragma once

#include "base/json.h"

/* `text` is YAML or JSON: any number of objects, or kubectl's List of them. Returns
 *   {jobs: [{manifest: an MLTraining, notes: [what it does not carry over or changes]}], notes: [on other objects]}
 * A manifest may lack what only its source's image or cluster knows. Fails if the text has nothing to convert. */
json_t *import_jobs(const char *file, const char *text, size_t length, GError **error);
