"""`mlt run`: what workers get, what the user sees, and how it stops."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest

from tests.harness.local import digest_under_torchrun, digests, shell
from tests.harness.tools import MLT, ROOT, descendants, is_alive, resident_megabytes, run, wait_for

NO_RESTARTS = {"maxRestarts": 0}
PRINT_ENVIRONMENT = "import json, os, sys; print(json.dumps({**os.environ, 'argv': sys.argv[1:], 'cwd': os.getcwd()}))"


def printed_json(output):
    return {int(rank): json.loads(text) for rank, text in re.findall(r"^\[rank (\d+)\] (\{.*)$", output, re.MULTILINE)}


@pytest.mark.parametrize("shape", [{"processesPerNode": 2}, {"nodes": 2}], ids=["1x2", "2x1"])
def test_ddp_ends_with_the_digest_of_torchrun(workspace, shape):
    output = workspace.run(command=["python", "regression.py", "--steps", 150, "--pause", 0], **shape).stdout
    assert digests(output) == [digest_under_torchrun(150)] * 2
    assert len(re.findall(r"^\[rank (\d)\] rank=\1 .* loss=[\d.]+$", output, re.MULTILINE)) == 300


def test_torchrun_as_the_command_is_started_once_a_node(workspace):
    command = ["torchrun", "regression.py", "--steps", 150, "--pause", 0]
    assert digests(workspace.run(command=command, processesPerNode=2).stdout) == [digest_under_torchrun(150)] * 2


def test_workers_get_the_variables_of_torchrun(workspace):
    workspace.write("show.py", PRINT_ENVIRONMENT)
    done = workspace.run({"PYTHONPATH": "/mine"}, command=["python", "show.py"], nodes=2, processesPerNode=2)
    ranks = printed_json(done.stdout)
    assert sorted(ranks) == [0, 1, 2, 3]
    expected = {"RANK": "3", "WORLD_SIZE": "4", "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2", "GROUP_RANK": "1"}
    expected |= {"MLT_ATTEMPT": "0", "OMP_NUM_THREADS": "1", "PYTHONPATH": "/mine", "cwd": str(workspace.folder)}
    assert {name: ranks[3][name] for name in expected} == expected
    assert len({(rank["MASTER_ADDR"], rank["MASTER_PORT"]) for rank in ranks.values()}) == 1
    assert not [name for name in ranks[0] if name.startswith(("MLT_HOOK", "MLT_AGENT", "MLT_RESUME"))]


def test_values_reach_the_script_as_they_were_typed(workspace):
    workspace.write("show.py", PRINT_ENVIRONMENT)
    workspace.manifest.write_text("""
apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: 010}
spec:
  command: [python, show.py, $(rate), $(id), $(version), $(answer), $(big), $(layers), 1.50, no, '; rm $HOME `x`',
            $$(rate), $(whoami), --resume=$(resumeFrom), --from, $(resumeFrom), last]
  hyperparameters: {rate: 1e-4, id: 010, version: 1.10, answer: no, big: 123456789012345678901234,
                    layers: [[1, 2.0], []]}
  env: {THREADS: 010, FLAG: true, EMPTY: , MIXED: v$(version)}
""")
    seen = printed_json(run(MLT, "run", workspace.manifest).stdout)[0]
    assert seen["argv"] == [
        *("1e-4", "010", "1.10", "no", "123456789012345678901234", "[[1,2.0],[]]", "1.50", "no", "; rm $HOME `x`"),
        *("$(rate)", "$(whoami)", "last"),
    ]
    assert [seen[name] for name in ("THREADS", "FLAG", "EMPTY", "MIXED")] == ["010", "true", "", "v1.10"]
    assert json.loads(seen["MLT_HYPERPARAMETERS"]) == {
        "rate": 1e-4,
        "id": "010",
        "version": 1.1,
        "answer": "no",
        "big": 123456789012345678901234,
        "layers": [[1, 2.0], []],
    }


def test_lines_stay_whole_however_they_are_written(workspace):
    script = """
import os
letter = "abcd"[int(os.environ["RANK"])].encode()
for _ in range(50):
    for _ in range(20):
        os.write(1, letter * 5000)
    os.write(2, b"aside\\n")
    os.write(1, b"\\n")
os.write(1, b"\\xff no end")
"""
    done = workspace.run(command=["python", "-c", script], nodes=2, processesPerNode=2)
    for rank, letter in enumerate("abcd"):
        lines = [line for line in done.stdout.splitlines() if line.startswith(f"[rank {rank}] ")]
        assert lines.count(f"[rank {rank}] {letter * 100000}") == lines.count(f"[rank {rank}] aside") == 50
        assert len(lines) == 101


def test_a_terminal_gets_a_live_progress_bar(workspace):
    workspace.describe(command=shell("for i in 1 2 3 4; do echo step=$i/4 loss=0.$i; sleep 0.4; done"))
    terminal, other_end = pty.openpty()
    subprocess.run(
        [MLT, "run", workspace.manifest], stdout=other_end, stderr=other_end, env=os.environ | {"TERM": "xterm"}
    )
    assert " 50%  step 2/4, loss 0.2" in os.read(terminal, 65536).decode()


STUBBORN = "setsid sleep 600 & (trap '' TERM INT; sleep 600) & echo ready; wait"


@pytest.mark.parametrize(
    "how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda how: how.name
)
def test_stopping_leaves_no_process_behind(workspace, how):
    job = workspace.start(command=shell(STUBBORN), nodes=2, recovery={"gracePeriod": "500ms"})
    job.wait_for(lambda output: output.count("ready") == 2)
    family = descendants(job.process.pid)
    os.killpg(job.process.pid, how)
    assert job.finish() == (1 if how in (signal.SIGINT, signal.SIGTERM) else -how)
    wait_for(lambda: not any(map(is_alive, family)), "the processes to end", timeout=10)


def test_a_second_ctrl_c_does_not_wait_for_the_grace_period(workspace):
    job = workspace.start(command=shell(STUBBORN), recovery={"gracePeriod": "1h"})
    job.wait_for("ready")
    family = descendants(job.process.pid)
    job.process.send_signal(signal.SIGINT)
    job.wait_for("Press Ctrl-C again")
    job.process.send_signal(signal.SIGINT)
    assert job.finish() == 1
    assert not any(map(is_alive, family))


def test_workers_that_exit_0_when_asked_to_stop_have_not_succeeded(workspace):
    job = workspace.start(command=shell("trap 'exit 0' TERM; echo ready; while :; do sleep 0.1; done"))
    job.wait_for("ready")
    job.process.send_signal(signal.SIGINT)
    assert job.finish() == 1
    assert "Succeeded" not in job.output


def test_two_runs_cannot_share_a_state_folder(workspace):
    workspace.start(command=shell("echo ready; sleep 600")).wait_for("ready")
    assert "another `mlt run`" in run(MLT, "run", workspace.manifest, check=False).stderr


def test_the_rank_that_failed_is_blamed_and_not_its_peer(workspace):
    script = """
import os, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.barrier()
if dist.get_rank() == 1:
    dist.destroy_process_group()  # the peer fails, and exits, a second before the culprit does
    time.sleep(1)
    raise ValueError("bad batch")
dist.all_reduce(torch.ones(1))
"""
    done = workspace.run(command=["python", "-c", script], nodes=2, recovery=NO_RESTARTS, check=False)
    assert done.returncode == 1
    assert "by peer" in done.stdout
    assert "rank 1 on node 1 exited with code 1 (ValueError: bad batch)" in done.stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program"], 'the command "no-such-program" was not found'),
        (["python", "absent.py"], "could not find its command or script"),
        (shell("no-such-program"), "could not find its command or script"),
    ],
)
def test_a_missing_command_fails_at_once(workspace, command, cause):
    done = workspace.run(command=command, check=False)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Restarting" not in done.stderr


def test_a_signal_is_named(workspace):
    done = workspace.run(command=shell("echo last words; kill -SEGV $$"), recovery=NO_RESTARTS, check=False)
    assert "rank 0 on node 0 was killed by SIGSEGV" in done.stderr
    assert "| last words" in done.stderr


def test_every_nodes_output_is_kept_even_under_the_same_name(workspace):
    workspace.run(command=shell("cd $(outputDir); echo $RANK >same; echo x >own-$RANK"), nodes=2, output="results")
    files = {
        str(path.relative_to(workspace.folder / "results")): path.read_text()
        for path in (workspace.folder / "results").rglob("*")
        if path.is_file()
    }
    assert files == {"same": "0\n", "node-1/same": "1\n", "own-0": "x\n", "own-1": "x\n"}


def test_the_agent_does_not_grow_with_its_workers_output(workspace):
    job = workspace.start(command=shell("head -c 300000000 /dev/zero | tr '\\0' x; echo; echo over; sleep 600"))
    agent = wait_for(lambda: descendants(job.process.pid), "the agent")[0]
    wait_for(lambda: job.log.stat().st_size > 300_000_000, "the output")
    assert resident_megabytes(agent) < 30
    job.log.unlink()


def test_the_example_script_trains(tmp_path):
    done = run(MLT, "run", ROOT / "examples/own-script/job.yaml", "--state-dir", tmp_path)
    assert float(re.search(r"step=500/500 loss=(\S+)", done.stdout)[1]) < 1e-6
    assert (tmp_path / "output/model.pt").exists()
