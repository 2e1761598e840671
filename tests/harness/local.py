"""`mlt run` in a folder, in the foreground or beside the test."""

import contextlib
import functools
import json
import os
import re
import signal
import subprocess
import time
from typing import NamedTuple

from tests.harness.tools import MLT, WORKLOADS, descendants, manifest, run, wait_for


class Step(NamedTuple):
    rank: int
    pid: int
    time: float
    step: int


def steps(output):
    found = re.findall(r"rank=(\d+) pid=(\d+) time=([\d.]+) step=(\d+) ", output)
    return [Step(int(rank), int(pid), float(when), int(step)) for rank, pid, when, step in found]


def digests(output):
    return re.findall(r"digest=([0-9a-f]{16})", output)


@functools.cache
def digest_under_torchrun(last_step):
    """What regression.py ends with on two ranks, undisturbed and without mlt."""
    script = (WORKLOADS / "regression.py", "--steps", last_step, "--pause", 0, "--save-every", 10**9)
    (digest,) = set(digests(run("torchrun", "--nproc-per-node=2", *script, env={"GLOO_SOCKET_IFNAME": "lo"}).stdout))
    return digest


class Background:
    """A command whose output, both streams together, goes to a file."""

    def __init__(self, command, log, env=None, **options):
        self.log = log
        self.started_at = time.time()
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | (env or {}),
                start_new_session=True,
                **options,
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def family(self):
        return descendants(self.process.pid)

    def wait_for(self, find, timeout=60, pause=0.02):
        """Wait until `find`, a function of the output or a piece of text in it, turns something up."""

        def probe():
            running = self.process.poll() is None
            found = find in self.output if isinstance(find, str) else find(self.output)
            assert found or running, self.output[-3000:]
            return found

        return wait_for(probe, lambda: f"{find} in:\n{self.output[-3000:]}", timeout, pause)

    def wait_for_step(self, number, rank=0, after=0, **options):
        def find(output):
            matching = [
                step for step in steps(output) if step.rank == rank and step.step >= number and step.time > after
            ]
            return matching[0] if matching else None

        return self.wait_for(find, **options)

    def finish(self, timeout=90):
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(self.output[-3000:]) from None

    def kill(self):
        if self.process.poll() is None:
            for pid in [self.process.pid, *self.family]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.process.wait()


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = folder / "job.yaml"
        self.state = folder / ".mlt" / "job"
        self.started = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def describe(self, **spec):
        self.manifest.write_text(json.dumps(manifest("job", **spec)))

    def run(self, environment=None, check=True, **spec):
        self.describe(**spec)
        return run(MLT, "run", self.manifest, env=environment, check=check)

    def start(self, environment=None, **spec):
        self.describe(**spec)
        self.started.append(
            Background([MLT, "run", self.manifest], self.folder / f"run{len(self.started)}.out", environment)
        )
        return self.started[-1]

    def stored(self):
        """The manifests in the default store, oldest first."""
        return [json.loads(path.read_text()) for path in sorted(self.state.glob("checkpoints/*.json"))]

    def close(self):
        for started in self.started:
            started.kill()


# For a script that stands in its checkpoint folder, under `mlt run` with the default store.
COMMIT = """touch .mlt-commit
until find ../../../checkpoints -name '*.json' -newer .mlt-commit 2>/dev/null | grep -q .; do sleep 0.02; done"""


def shell(script):
    return ["sh", "-c", script]
