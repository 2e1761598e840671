#include "operator/operator.h"

#include <unistd.h>

#include "base/files.h"
#include "cli/command.h"

/* As a new process, without the growing wait that the kubelet imposes on a container that exits. */
static bool stand_again(GError **error) {
    g_autoptr(GString) line = file_read("/proc/self/cmdline", MANIFEST_MAX_BYTES, error);
    if (!line)
        return false;
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, NULL, true);
    for (char *word = line->str; word < line->str + line->len; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    closefrom(STDERR_FILENO + 1);
    execv("/proc/self/exe", (char **)words->pdata);
    return FAIL_ERRNO(error, "the lease was lost, and the operator cannot start again");
}

bool operator_command(Invocation *call, GError **error) {
    g_autofree char *image = NULL, *address = NULL, *overrides = NULL, *namespaces = NULL, *patience = NULL,
                    *lifetime = NULL;
    OperatorOptions settings = {
        .identity = g_get_host_name(), .gang_patience = MINUTES(15), .certificate_lifetime = MINUTES(60) * 24 * 3650};
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("agent-image", 0, &image, "REF", "The image that brings the agent to jobs' pods"),
        TEXT_OPTION("address", 0, &address, "IP:PORT", "Where agents reach it, in place of its Service"),
        TEXT_OPTION("runtime-overrides", 0, &overrides, "JSON", "An image and a podTemplate for the built-in runtimes"),
        TEXT_OPTION("namespaces", 0, &namespaces, "A,B", "Serve only these"),
        TEXT_OPTION("gang-patience", 0, &patience, "DURATION",
                    "How long a job may hold some of its nodes (default 15m)"),
        TEXT_OPTION("certificate-lifetime", 0, &lifetime, "DURATION", "Of its certificates (default 3650d)"));
    if (!command_parse(call, options, error) ||
        !command_parse_duration("--gang-patience", patience, &settings.gang_patience, error) ||
        !command_parse_duration("--certificate-lifetime", lifetime, &settings.certificate_lifetime, error))
        return false;
    if (!image)
        return FAIL(error, ERROR_INPUT, "--agent-image is required; `mlt install` sets the operator up");
    g_autoptr(json_t) runtime_overrides = overrides ? json_parse(overrides, strlen(overrides), error) : json_object();
    g_auto(GStrv) served = namespaces && *namespaces ? g_strsplit(namespaces, ",", 0) : NULL;
    settings.kube = call->kube;
    settings.agent_image = image;
    settings.address = address;
    settings.runtime_overrides = runtime_overrides;
    settings.namespaces = (const char *const *)served;
    bool deposed = false;
    return runtime_overrides && operator_run(&settings, &deposed, error) && (!deposed || stand_again(error));
}
