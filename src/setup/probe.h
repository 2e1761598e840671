/* The worker of `mlt doctor`'s trial job. */
#pragma once

enum { PROBE_NO_PEER = 71, PROBE_NO_STORE = 72 };

/* `place` is a folder in the namespace's store, or empty. Returns the exit status, and prints only what is wrong. */
int probe_run(const char *place);
