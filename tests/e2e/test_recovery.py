"""Crashes, hangs and warm starts, under `mlt run`."""

import json
import os
import re
import signal
import time

import pytest

from tests.harness.local import COMMIT, digest_under_torchrun, digests, shell, steps
from tests.harness.tools import descendants, is_alive, wait_until_parked


def parked(job, count):
    return wait_until_parked(lambda: job.family, count)


@pytest.mark.parametrize("layout", ["rename", "in-place", "folders", "shards"])
def test_kills_in_the_middle_of_saves_change_nothing(workspace, layout):
    command = ["python", "regression.py", "--steps", 150, "--pause", 0.02, "--layout", layout, "--save-seconds", 0.06]
    job = workspace.start(command=command, nodes=2)
    for rank, step in ((0, 40), (1, 100)):
        victim = job.wait_for_step(step, rank, pause=0.005)
        time.sleep(0.02)
        os.kill(victim.pid, signal.SIGKILL)
    assert job.finish() == 0
    assert digests(job.output) == [digest_under_torchrun(150)] * 2
    assert job.output.count("Restarting") == 2 and "Resuming from" in job.output


def test_a_restart_takes_the_parked_successors(workspace):
    job = workspace.start(command=["python", "regression.py", "--steps", 10**6], processesPerNode=2)
    successors = parked(job, 2)
    killed_at = time.time()
    os.kill(job.wait_for_step(1).pid, signal.SIGKILL)
    job.wait_for(lambda output: {step.pid for step in steps(output) if step.time > killed_at} >= set(successors))


SEES = """\"\"\"A docstring.\"\"\"
import json, os, sys, time
{imports}
print(json.dumps(dict(file=__file__, name=__name__, argv=sys.argv, path=sys.path, variables=dict(os.environ),
                      site=getattr(sys, "users_site", None), fds=sorted(os.listdir("/proc/self/fd")), pid=os.getpid())))
open(os.environ["MLT_CHECKPOINT_DIR"] + "/state", "w").write("x")
open(os.environ["MLT_CHECKPOINT_DIR"] + "/.mlt-commit", "w").close()
print("step=1")
time.sleep(600)
"""


def test_a_warm_start_changes_nothing_but_the_attempt_and_the_resume_path(workspace):
    workspace.write("site/sitecustomize.py", "import sys; sys.users_site = 'ran'")
    workspace.write("mine.py", "open('imports', 'a').write('x')")
    workspace.write("train.py", SEES.format(imports="import mine"))
    job = workspace.start(command=["python", "train.py", "--resume=$(resumeFrom)"], env={"PYTHONPATH": "site"})
    (successor,) = parked(job, 1)
    job.wait_for(lambda _: workspace.stored())
    assert (workspace.folder / "imports").read_text() == "x", "a parked successor ran the user's module"

    def seen(output):
        return [json.loads(text) for text in re.findall(r"\] (\{.*)", output)]

    os.kill(seen(job.output)[0]["pid"], signal.SIGKILL)
    cold, warm = job.wait_for(lambda output: len(seen(output)) == 2 and seen(output))
    resume = f"{cold['variables']['MLT_CHECKPOINT_DIR']}/state"
    assert (warm["pid"], warm["argv"], cold["argv"]) == (successor, ["train.py", f"--resume={resume}"], ["train.py"])
    assert (warm["site"], warm["fds"], warm["variables"]["MLT_RESUME_FROM"]) == ("ran", ["0", "1", "2", "3"], resume)
    assert all(warm[key] == cold[key] for key in ("file", "name", "path", "site", "fds"))
    changed = {name for name, value in warm["variables"].items() if cold["variables"].get(name) != value}
    assert changed == {"MASTER_PORT", "MLT_ATTEMPT", "TORCHELASTIC_RESTART_COUNT", "MLT_RESUME_FROM"}


def test_imports_after_another_statement_are_not_run_early(workspace):
    workspace.write("lib/site-packages/library.py", "import os; print('setting', os.environ.get('SETTING'))")
    workspace.write("train.py", "import os\nos.environ['SETTING'] = 'set'\nimport library\n")
    output = workspace.run(command=["python", "train.py"], env={"PYTHONPATH": "lib/site-packages"}).stdout
    assert output == "[rank 0] setting set\n"


@pytest.mark.parametrize("spec", [{"command": ["python", "-I", "train.py"]}, {"recovery": {"warmStart": False}}])
def test_no_successor_is_started_where_it_could_not_or_should_not_park(workspace, spec):
    workspace.write(
        "train.py",
        "import time\nprint('step=1', flush=True)\ntime.sleep(1)\nprint('over', flush=True)\ntime.sleep(600)",
    )
    job = workspace.start(**{"command": ["python", "train.py"]} | spec)
    job.wait_for("over")
    assert len(descendants(job.process.pid)) == 2


def test_descendants_and_deaf_peers_are_gone_before_the_next_attempt(workspace):
    script = """
if [ $MLT_ATTEMPT = 1 ]; then
  for pid in $(cat pids); do [ ! -e /proc/$pid ] || echo survivor $pid; done; echo checked; exit
fi
trap '' TERM; setsid sleep 600 & echo $! $$ >>pids
[ $RANK = 0 ] || { sleep 0.3; exit 1; }
wait
"""
    output = workspace.run(command=shell(script), nodes=2).stdout
    assert output.count("checked") == 2
    assert "survivor" not in output


def test_the_restart_budget_runs_out(workspace):
    done = workspace.run(command=shell("echo attempt $MLT_ATTEMPT; exit 7"), recovery={"maxRestarts": 2}, check=False)
    assert re.findall(r"attempt (\d)", done.stdout) == ["0", "1", "2"]
    assert "Failed after 2 restarts: rank 0 on node 0 exited with code 7" in done.stderr


def test_a_new_checkpoint_earns_the_restarts_back(workspace):
    script = f"cd $MLT_CHECKPOINT_DIR; echo $MLT_ATTEMPT >state; {COMMIT}; [ $MLT_ATTEMPT = 4 ]"
    assert workspace.run(command=shell(script), recovery={"maxRestarts": 1}).stderr.count("Restarting") == 4


def test_a_frozen_rank_is_found_and_its_stack_recorded(workspace):
    job = workspace.start(command=["python", "regression.py", "--steps", 150], nodes=2, recovery={"hangTimeout": "5s"})
    victim = job.wait_for_step(30, rank=1)
    os.kill(victim.pid, signal.SIGSTOP)
    assert job.finish() == 0
    assert "rank 1 on node 1 froze" in job.output
    assert all(
        re.search(rf'\[rank {rank}\] +File ".*regression.py", line \d+ in <module>', job.output) for rank in (0, 1)
    )
    assert digests(job.output) == [digest_under_torchrun(150)] * 2
    assert not is_alive(victim.pid)


def test_activity_on_any_rank_or_in_files_is_no_hang(workspace):
    script = """
[ $RANK = 1 ] || exec sleep 7.5
for i in 1 2 3 4 5; do echo working; sleep 0.5; done
for i in 1 2 3 4 5; do echo >>$MLT_CHECKPOINT_DIR/train.log; sleep 0.5; done
for i in 1 2 3 4 5; do echo >>$MLT_OUTPUT_DIR/result; sleep 0.5; done
"""
    workspace.run(command=shell(script), nodes=2, recovery={"hangTimeout": "1200ms", "maxRestarts": 0})


def test_the_deadline_ends_a_job_after_it_has_saved(workspace):
    script = "trap 'echo last >$MLT_CHECKPOINT_DIR/state; exit 0' TERM; while :; do sleep 0.1; done"
    done = workspace.run(command=shell(script), deadline="1s", check=False)
    assert "the job reached its deadline of 1s" in done.stderr
    assert [manifest["files"][0]["path"] for manifest in workspace.stored()] == ["state"]


def test_a_killed_agent_is_replaced(workspace):
    job = workspace.start(command=shell("echo attempt $MLT_ATTEMPT; [ $MLT_ATTEMPT = 1 ] || sleep 600"), nodes=2)
    job.wait_for(lambda output: output.count("attempt 0") == 2)
    os.kill(descendants(job.process.pid)[0], signal.SIGKILL)
    assert job.finish() == 0
    assert job.output.count("attempt 1") == 2
