/* Who may ask the dashboard. Pure. A header that is absent is NULL. */
#pragma once

#include <stdbool.h>

/* The request was meant for this machine by name, and comes from no other site's page.
 * Any port will do, since `ssh -L` may give it another. */
bool guard_trusts_source(const char *host, const char *origin);
bool guard_accepts_token(const char *authorization, const char *token);
