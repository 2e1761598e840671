#include "check.h"

#include <signal.h>
#include <sys/wait.h>

#include "agent/diagnose.h"
#include "agent/environment.h"

static void assert_diagnosis(Ending ending, const char *reason, bool secondary, const char *message) {
    g_autoptr(Failure) failure = diagnose_exit(&ending);
    assert_string_equal(failure->reason, reason);
    assert_int_equal(failure->secondary, secondary);
    assert_contains(failure->message, message);
}

TEST(endings_are_explained) {
    assert_diagnosis((Ending){1, 3, SIGKILL, true, 1 << 30, ""}, "OutOfMemory", false,
                     "rank 3 on node 1 ran out of memory; the limit is 1.0");
    assert_diagnosis((Ending){0, 0, SIGKILL, false, 1 << 30, ""}, "Signal", false, "killed by SIGKILL");
    assert_diagnosis((Ending){0, 0, W_EXITCODE(1, 0), false, 0, "[rank0]: KeyError: 'x'\nWarning: leak\n"}, "ExitCode",
                     false, "code 1 (KeyError: 'x')");
    assert_diagnosis((Ending){0, 0, W_EXITCODE(1, 0), true, 0, "RuntimeError: Connection closed by peer\n"}, "ExitCode",
                     true, "code 1");
    assert_diagnosis((Ending){0, 0, W_EXITCODE(127, 0), false, 0, ""}, "ExitCode", false, "code 127");
}

TEST(the_spec_wins_over_the_shell_and_the_shell_over_defaults) {
    g_autoptr(Manifest) manifest =
        manifest_with("command: [x], nodes: 2, processesPerNode: 4, env: {A: spec, FROM: $(resumeFrom)}");
    const char *const *inherited = WORDS("A=shell", "OMP_NUM_THREADS=8", "RANK=99", "FROM=old",
                                         "MLT_AGENT_LD_PRELOAD=x.so", "MLT_AGENT_POD_IP=1", "RAW=\xff");
    g_auto(GStrv) environment = environment_for(&(Setting){manifest->spec, "uid", 1, inherited, .master_host = "h"}, 2);
    for (const char *const *wanted =
             WORDS("A=spec", "OMP_NUM_THREADS=8", "RANK=6", "WORLD_SIZE=8", "LD_PRELOAD=x.so", "RAW=\xff");
         *wanted; wanted++)
        assert_true(g_strv_contains((const char *const *)environment, *wanted));
    assert_null(g_environ_getenv(environment, "FROM"));
    assert_null(g_environ_getenv(environment, "MLT_AGENT_POD_IP"));
}

TEST(a_successor_is_discarded_if_more_than_the_attempt_changed) {
    g_autoptr(Manifest) manifest = manifest_with("command: [x]");
    g_autoptr(json_t) changes = environment_changes(
        manifest->spec, WORDS("RANK=1", "MASTER_PORT=1", "MLT_RESUME_FROM=a"), WORDS("RANK=1", "MASTER_PORT=2"));
    assert_json(changes, "{MASTER_PORT: '2', MLT_RESUME_FROM: ~}");
    assert_null(environment_changes(manifest->spec, WORDS("RANK=1"), WORDS("RANK=2")));
}

RUN(CASE(endings_are_explained), CASE(the_spec_wins_over_the_shell_and_the_shell_over_defaults),
    CASE(a_successor_is_discarded_if_more_than_the_attempt_changed))
