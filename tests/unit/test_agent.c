#include "check.h"

#include <signal.h>
#include <sys/wait.h>

#include "agent/diagnose.h"
#include "agent/environment.h"
#include "agent/gpu_list.h"
#include "checkpoint/layout.h"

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

static void assert_variables(const char *spec, bool per_node, const char *const *wanted, const char *unwanted) {
    g_autoptr(Manifest) manifest = manifest_with(spec);
    Setting setting = {manifest->spec,       "uid",    1, WORDS(NULL), .master_host = "fd00::1", .master_port = 7,
                       .per_node = per_node, .gpus = 8};
    g_auto(GStrv) environment = environment_for(&setting, !per_node);
    for (; *wanted; wanted++)
        if (!g_strv_contains((const char *const *)environment, *wanted))
            fail_msg("%s lacks %s", spec, *wanted);
    assert_null(g_environ_getenv(environment, unwanted));
}

TEST(each_framework_gets_its_own_variables) {
    assert_variables("command: [x], nodes: 2, processesPerNode: 2, framework: jax", false,
                     WORDS("JAX_COORDINATOR_ADDRESS=[fd00::1]:7", "JAX_PROCESS_ID=3", "OMPI_COMM_WORLD_SIZE=4",
                           "JAX_LOCAL_DEVICE_IDS=4,5,6,7"),
                     "TORCHELASTIC_RUN_ID");
    assert_variables("command: [x], nodes: 2, resources: {gpu: 8}, framework: xgboost", false,
                     WORDS("DMLC_TRACKER_URI=fd00::1", "DMLC_TRACKER_PORT=7", "DMLC_TASK_ID=9", "DMLC_NUM_WORKER=16"),
                     "JAX_PROCESS_ID");
    assert_variables("command: [torchrun], nodes: 2, resources: {gpu: 8}", true,
                     WORDS("PET_NPROC_PER_NODE=8", "RANK=1", "WORLD_SIZE=2"), "LOCAL_RANK");
}

TEST(accelerate_gets_as_flags_what_torchrun_reads_from_variables) {
    g_autoptr(Manifest) manifest = manifest_with("command: [accelerate, launch, a.py], nodes: 2, resources: {gpu: 8}");
    g_auto(GStrv) command =
        command_for(&(Setting){manifest->spec, "uid", 1, .master_host = "h", .master_port = 7, .per_node = true}, 0);
    assert_text(g_strjoinv(" ", command), "accelerate launch --num_machines=2 --machine_rank=1 --num_processes=16 "
                                          "--main_process_ip=h --main_process_port=7 --same_network a.py");
}

TEST(a_launcher_is_found_only_where_a_command_begins) {
    for (const char *const *script =
             WORDS("torchrun a.py", "set -e\r\n  exec /opt/torchrun \\\n a.py", "cd x && A=1 accelerate launch a.py",
                   "if x; then python3 -u -m torch.distributed.run a.py; fi");
         *script; script++)
        assert_true(shell_starts_ranks(*script));
    for (const char *const *script = WORDS("# torchrun a.py", "pip install deepspeed torch",
                                           "python a.py # ; torchrun x", "python torchrun.py");
         *script; script++)
        assert_false(shell_starts_ranks(*script));
}

TEST(a_launcher_that_would_leave_each_node_alone_is_refused) {
    for (const char *const *command = WORDS("torchrun, --standalone, a.py", "torchrun, --nnodes, 1, a.py",
                                            "deepspeed, a.py", "torchrun, a.py, --standalone");
         *command; command++) {
        g_autofree char *text = g_strdup_printf("{spec: {nodes: 2, command: [%s]}}", *command);
        g_autoptr(json_t) object = value_of(text);
        g_autoptr(Problems) problems = problems_new();
        g_autoptr(JobSpec) spec = job_spec_resolve(object, NULL, TARGET_ANY, problems);
        assert_int_equal(spec != NULL, !command[1]);
    }
}

TEST(a_gpu_shows_the_numbers_that_its_driver_knows) {
    g_autoptr(json_t) gpus =
        json_pack("[oo]", gpu_parse("0, GPU-a1, 93, 1024, 81559"), gpu_parse("1, GPU-b2, [N/A], [N/A], 10"));
    g_autoptr(json_t) names = gpus_visible(gpus, "GPU-b, MIG-c3,0"), usage = gpus_usage(gpus, names);
    assert_json(names, "[GPU-b, MIG-c3, '0']");
    assert_json(usage, "[{totalMiB: 10}, {utilization: 93, memoryMiB: 1024, totalMiB: 81559}]");
    assert_null(gpu_parse("No devices were found"));
}

TEST(one_ranks_random_state_is_no_save_of_the_trainer) {
    g_autoptr(json_t) needs = json_object();
    layout_add_needs("checkpoint-50/rng_state_1.pth", 2, needs);
    assert_non_null(json_object_get(needs, "checkpoint-50/trainer_state.json"));
}

RUN(CASE(each_framework_gets_its_own_variables), CASE(accelerate_gets_as_flags_what_torchrun_reads_from_variables),
    CASE(a_launcher_is_found_only_where_a_command_begins), CASE(a_launcher_that_would_leave_each_node_alone_is_refused),
    CASE(a_gpu_shows_the_numbers_that_its_driver_knows), CASE(one_ranks_random_state_is_no_save_of_the_trainer),
    CASE(endings_are_explained), CASE(the_spec_wins_over_the_shell_and_the_shell_over_defaults),
    CASE(a_successor_is_discarded_if_more_than_the_attempt_changed))
