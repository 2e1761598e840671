#include "cli/command.h"

bool top_command(Invocation *call, GError **error) {
    return FAIL(error, ERROR_FAILED, "%s is not built yet", call->command->name);
}
