/* Runs OpenTofu in a folder. */
#pragma once

#include "base/json.h"

/* For a short command: its output. Its errors go straight to standard error. */
GString *tofu_output(const char *folder, const char *const *arguments, GError **error);

/* For plan and apply, with -json among the arguments: prints each resource's progress, and adds the errors, as
 * {address, summary, detail}, to `errors`. A signal, or the end of this process, makes OpenTofu save its state and
 * stop; the error is then ERROR_TRANSIENT. */
bool tofu_run(const char *folder, const char *const *arguments, json_t *errors, GError **error);
