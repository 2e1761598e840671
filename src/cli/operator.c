#include "operator/operator.h"

#include "cli/command.h"

bool operator_command(Invocation *call, GError **error) {
    g_autofree char *image = NULL, *address = NULL, *overrides = NULL;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("agent-image", 0, &image, "REF", "The image that brings the agent to jobs' pods"),
                TEXT_OPTION("address", 0, &address, "IP:PORT", "Where agents reach it, in place of its Service"),
                TEXT_OPTION("runtime-overrides", 0, &overrides, "JSON",
                            "An image and a podTemplate for the built-in runtimes"));
    if (!command_parse(call, options, error))
        return false;
    if (!image)
        return FAIL(error, ERROR_INPUT, "--agent-image is required; `mlt install` sets the operator up");
    g_autoptr(json_t) runtime_overrides = overrides ? json_parse(overrides, strlen(overrides), error) : json_object();
    return runtime_overrides &&
           operator_run(&(OperatorOptions){call->kube, g_get_host_name(), image, address, runtime_overrides}, error);
}
