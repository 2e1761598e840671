"""The examples of each framework, on two nodes of this machine."""

from __future__ import annotations

import json
import os
import signal
import time

from bench.report import Samples, Settings, report
from tests.frameworks.examples import ENDLESS, copy_example, environment, successors_of, wait_for_step, worker_of
from tests.harness.local import Background
from tests.harness.tools import MLT, manifest


def kills_to_next_step(settings: Settings, name: str, warm: bool) -> Samples:
    folder = settings.new_folder()
    spec = copy_example(f"{name}/job", folder, ENDLESS[name].argument) | {"recovery": {"warmStart": warm}}
    (folder / "job.json").write_text(json.dumps(manifest("job", **spec)))
    samples: Samples = []
    # A job for each kill, since one that fails again without a new checkpoint waits before it restarts.
    for run in range(settings.runs // 2 or 1):
        command = [MLT, "run", "job.json", "--state-dir", settings.new_folder()]
        job = Background(command, folder / "output", environment(folder), cwd=folder)
        try:
            wait_for_step(job, name)
            if warm:
                successors_of(job)
            victim = worker_of(job, run % 2)
            killed_at = time.monotonic()
            os.kill(victim, signal.SIGKILL)
            wait_for_step(job, name, restarts=1)
            samples.append(time.monotonic() - killed_at)
        finally:
            job.kill()
    return samples


def recovery(settings: Settings) -> None:
    for name in ENDLESS:
        samples = {
            "mlt run, warmStart: false": kills_to_next_step(settings, name, warm=False),
            "mlt run": kills_to_next_step(settings, name, warm=True),
        }
        report(f"Worker killed to next printed step, examples/frameworks/{name}", samples)
