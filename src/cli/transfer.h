/* Runs a transfer with a progress bar, so that Ctrl-C ends it tidily. */
#pragma once

#include "agent/background.h"

/* Returns what `work` does. It gets no arguments. */
json_t *transfer_run(const char *label, BackgroundFn work, void *context, GError **error);
