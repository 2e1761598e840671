#include "cli/command.h"

bool uninstall_command(Invocation *call, GError **error) {
    return FAIL(error, ERROR_FAILED, "%s is not built yet", call->command->name);
}
