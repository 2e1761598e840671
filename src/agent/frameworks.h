/* What each framework expects from its launcher. Pure. */
#pragma once

#include "agent/environment.h"

/* The variables that tell a worker its place in the gang. A null one must be unset. */
json_t *framework_variables(const Setting *setting, int local_rank);
/* Those that hold only where the user has not set them. */
json_t *framework_defaults(const Setting *setting, int local_rank);
/* Whether the variable may differ from one attempt to the next although the worker's rank stays. */
bool framework_variable_is_passing(const char *name);

/* Gives a launcher that reads no variables, `accelerate launch`, the same as flags. Takes over `command`. */
GStrv framework_command(const Setting *setting, GStrv command);
