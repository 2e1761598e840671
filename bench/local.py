"""Two ranks on this machine."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import time
from collections.abc import Iterator
from functools import partial

from bench.report import Samples, Settings, report, take_turns
from tests.harness.local import Background, steps
from tests.harness.tools import MLT, free_port, manifest, wait_until_parked

FOR_EVER = ("--steps", "100000000")
TWO_PROCESSES = 'for rank in 0 1; do RANK=$rank python "$@" & done; wait'


@contextlib.contextmanager
def launched(settings: Settings, launcher: str, *arguments: str) -> Iterator[Background]:
    folder = settings.new_folder()
    script = [str(settings.script), *arguments]
    variables = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "MLT_CHECKPOINT_DIR": str(folder)}
    if launcher == "torchrun":
        command = [
            "torchrun",
            "--standalone",
            "--local-addr=127.0.0.1",
            "--nproc-per-node=2",
            "--max-restarts=3",
            *script,
        ]
    elif launcher == "bare":
        command = ["sh", "-c", TWO_PROCESSES, "sh", *script]
        variables |= {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    else:
        spec = {"command": ["python", *script], "processesPerNode": 2, "recovery": {"warmStart": launcher == "warm"}}
        (folder / "job.json").write_text(json.dumps(manifest("job", **spec)))
        command = [str(MLT), "run", "job.json"]
    job = Background(command, folder / "output", variables, cwd=folder)
    try:
        yield job
    finally:
        job.kill()


def start(settings: Settings) -> None:
    def first_step(launcher: str) -> float:
        with launched(settings, launcher, *FOR_EVER) as job:
            return float(job.wait_for_step(1).time - job.started_at)

    contenders = {
        "torchrun": lambda: first_step("torchrun"),
        "mlt run": lambda: first_step("warm"),
        "two bare processes": lambda: first_step("bare"),
    }
    report("Start to first step, one machine", take_turns(contenders, settings.runs))


def kill_to_next_step(job: Background, rank: int) -> float | None:
    victim = job.wait_for_step(1, rank, after=time.time())
    killed_at = time.time()
    old = {step.pid for step in steps(job.output)}
    os.kill(victim.pid, signal.SIGKILL)
    try:
        later = job.wait_for(lambda output: [step for step in steps(output[-20000:]) if step.pid not in old], 20, 0.2)
    except (TimeoutError, AssertionError):
        return None
    return float(later[0].time - killed_at)


def recovery(settings: Settings) -> None:
    samples: dict[str, Samples] = {"torchrun --max-restarts 3": [], "mlt run": [], "mlt run, warmStart: false": []}
    for run in range(settings.runs):
        with launched(settings, "torchrun", *FOR_EVER) as job:
            job.wait_for_step(30)
            samples["torchrun --max-restarts 3"].append(kill_to_next_step(job, run % 2))
        with launched(settings, "cold", *FOR_EVER) as job:
            job.wait_for_step(30)
            samples["mlt run, warmStart: false"].append(kill_to_next_step(job, run % 2))
    with launched(settings, "warm", *FOR_EVER) as job:
        for run in range(10 * settings.runs):
            wait_until_parked(lambda: job.family, 2)
            samples["mlt run"].append(kill_to_next_step(job, run % 2))
    report("Worker killed to next step, one machine", samples)


def overhead(settings: Settings) -> None:
    def step_time(launcher: str, pause: str) -> float:
        with launched(settings, launcher, *FOR_EVER, "--pause", pause, "--save-every", "100000000") as job:
            job.wait_for_step(1)
            if launcher == "warm":
                wait_until_parked(lambda: job.family, 2)
            since = time.time()
            time.sleep(4)
            job.kill()
            seen = [step for step in steps(job.output) if step.rank == 0 and step.time > since]
            return float(1000 * (seen[-1].time - seen[0].time) / (seen[-1].step - seen[0].step))

    for pause in ("0.02", "0"):
        contenders = {
            "two bare processes": partial(step_time, "bare", pause),
            "mlt run": partial(step_time, "warm", pause),
        }
        report(f"Step time with --pause {pause}, saving nothing", take_turns(contenders, settings.runs // 2 or 1), "ms")
