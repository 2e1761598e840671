#include "agent/agent.h"

#include "agent/pod_layout.h"
#include "cli/command.h"

bool agent_command(Invocation *call, GError **error) {
    g_autofree char *install = NULL, *work = NULL, *keep = NULL;
    int stream_fd = -1;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("install", 0, &install, "DIR", "Only copy the program and its libraries there"),
                TEXT_OPTION("work", 0, &work, "DIR", "Where its folders go"),
                TEXT_OPTION("keep", 0, &keep, "DIR", "Where checkpoints, logs and output go instead"),
                NUMBER_OPTION("stream-fd", &stream_fd, "A socket to `mlt run`"));
    if (!command_parse(call, options, error))
        return false;
    if (!install && !work)
        return FAIL(error, ERROR_INPUT, "the agent runs in a job's pod or under `mlt run`, not by hand");
    bool terminated = false;
    bool ok =
        install ? agent_install(install, error) : agent_run(&(AgentOptions){work, keep, stream_fd}, &terminated, error);
    if (terminated)
        exit(AGENT_TERMINATED);
    return ok;
}
