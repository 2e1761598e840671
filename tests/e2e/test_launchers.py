"""What each framework and launcher is given, as far as that shows without the frameworks. tests/frameworks has them."""

import json
import os
import re
import signal
import zipfile

import pytest

from tests.harness.local import digest_under_torchrun, digests, shell
from tests.harness.tools import wait_until_parked


def variables_by_rank(workspace, environment=None, **spec):
    found = {}
    output = workspace.run(environment, command=["env"], **spec).stdout
    for rank, name, value in re.findall(r"^\[rank (\d+)\] (\w+)=(.*)", output, re.MULTILINE):
        found.setdefault(int(rank), {})[name] = value
    return found


def test_tensorflow_gets_one_cluster_and_a_lone_worker_none(workspace):
    configs = [
        json.loads(seen["TF_CONFIG"])
        for _, seen in sorted(variables_by_rank(workspace, framework="tensorflow", nodes=2).items())
    ]
    assert [config["task"] for config in configs] == [{"type": "worker", "index": index} for index in (0, 1)]
    assert configs[0]["cluster"] == configs[1]["cluster"]
    assert len(set(configs[0]["cluster"]["worker"])) == 2
    assert "TF_CONFIG" not in variables_by_rank(workspace, {"TF_CONFIG": "{}"}, framework="tensorflow")[0]


def test_a_command_can_refer_to_the_launchers_variables(workspace):
    output = workspace.run(
        command=shell("echo $(RANK) of $(WORLD_SIZE) $INDEX"), env={"INDEX": "$(GROUP_RANK)"}, nodes=2
    ).stdout
    assert sorted(output.splitlines()) == ["[rank 0] 0 of 2 0", "[rank 1] 1 of 2 1"]


def test_a_shell_script_that_calls_torchrun_is_started_once_a_node(workspace):
    workspace.write("train.sh", "echo started\nOMP_NUM_THREADS=1 torchrun \\\n regression.py --steps 150 --pause 0\n")
    output = workspace.run(command=["bash", "-e", "train.sh"], processesPerNode=2).stdout
    assert output.count("started") == 1
    assert digests(output) == [digest_under_torchrun(150)] * 2


def test_a_shell_script_without_a_launcher_is_started_for_each_rank(workspace):
    workspace.write("train.sh", "# was: torchrun train.py\necho pip install deepspeed $RANK\n")
    assert len(set(workspace.run(command=["sh", "train.sh"], processesPerNode=2).stdout.splitlines())) == 2


@pytest.mark.parametrize("launcher", ["torchrun", "python -m torch.distributed.run"])
def test_a_hidden_launcher_does_not_fan_out_again(workspace, launcher):
    workspace.write("train.sh", f'LAUNCH="{launcher}"\n$LAUNCH regression.py\n')
    done = workspace.run(command=["sh", "train.sh"], processesPerNode=2, recovery={"maxRestarts": 0}, check=False)
    assert "set launch: perNode" in done.stderr
    assert "step=" not in done.stdout


def test_a_library_that_read_the_attempt_at_import_is_imported_anew(workspace):
    workspace.write("lib/site-packages/library.py", "import os; attempt = os.environ['MLT_ATTEMPT']")
    workspace.write(
        "train.py", "import os, time, library\nprint('step=1', library.attempt, os.getpid())\ntime.sleep(600)"
    )
    job = workspace.start(command=["python", "train.py"], env={"PYTHONPATH": "lib/site-packages"})
    (successor,) = wait_until_parked(lambda: job.family, 1)
    os.kill(int(job.output.split()[-1]), signal.SIGKILL)
    job.wait_for(f" {successor}\n")
    assert f"step=1 1 {successor}\n" in job.output


@pytest.mark.parametrize("torn", ["rng_state.pth", "trainer_state.json"])
def test_a_marker_that_is_cut_short_commits_nothing(workspace, torn):
    """As when a launcher's rank dies in the write, and the launcher lives on."""
    for step in (1, 2):
        state = workspace.write(f"checkpoint-{step}/trainer_state.json", json.dumps({"log": [{"step": 1}]}, indent=2))
        with zipfile.ZipFile(state.with_name("rng_state.pth"), "w") as archive:
            archive.writestr("data", "x" * 1000)
    os.truncate(state.with_name(torn), state.with_name(torn).stat().st_size - 5)
    workspace.run(command=shell("mv checkpoint-1 checkpoint-2 $MLT_CHECKPOINT_DIR"))
    assert [stored["resume"] for stored in workspace.stored()] == ["checkpoint-1"]


BARS = r"""import os, sys, time
open(os.environ["MLT_CHECKPOINT_DIR"] + "/state", "w").write("half")
for step in range(1, 301):
    sys.stderr.write(f"\r{step // 3:3}%|#  | {step}/300 [00:01<00:01, 40.1it/s, step={step}]")
    print(f"\033[2K{{'loss': nan, 'epoch': {step}}}" if step > 298 else "", end="\n" * (step > 298))
    time.sleep(0.001)
print(file=sys.stderr)
time.sleep(0.5)
os._exit(1)
"""


def test_a_bar_is_shown_and_commits_nothing(workspace):
    workspace.write("train.py", BARS)
    done = workspace.run(command=["python", "train.py"], recovery={"maxRestarts": 0}, check=False)
    progress = json.loads((workspace.state / "run.json").read_text())["status"]["progress"]
    assert (progress["step"], progress["total"], progress["metrics"]) == (300, 300, {"loss": "nan", "epoch": "300"})
    assert (done.stdout.count("] {'loss'"), workspace.stored()) == (2, [])
    assert 2 <= done.stdout.count("/300") < 100


def test_a_launchers_rank_that_dies_in_a_save_leaves_no_checkpoint(workspace):
    """torchrun gives each rank a session, and outlives a dead one for as long as the others ignore SIGTERM."""
    rank = "exec 5>$MLT_CHECKPOINT_DIR/state; echo half >&5; sleep 1.5; kill -9 $$$$"
    launcher = ["sh", "-c", 'setsid sh -c "$0" & wait; sleep 6; exit 1', rank]
    done = workspace.run(command=launcher, launch="perNode", recovery={"maxRestarts": 0}, check=False)
    assert "exited with code 1" in done.stderr
    assert workspace.stored() == []
