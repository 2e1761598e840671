"""The jobs of examples/frameworks, in the environment that has the frameworks."""

import hashlib
import os
import re
import resource
import shutil
import zipfile
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.harness.namespace import start_time
from tests.harness.tools import FRAMEWORKS_PREFIX, ROOT, process_file, wait_until_parked

EXAMPLES = ROOT / "examples/frameworks"
MORTAL_SITE = Path(__file__).parent / "site"
VARIABLES = {"HF_HUB_OFFLINE": "1", "PYTHONDONTWRITEBYTECODE": "1"}


class Endless(NamedTuple):
    argument: str  # that has the example train without end
    step: str  # how its output shows one


ENDLESS = {
    "pytorch": Endless("--steps=100000", r"step=\d"),
    "lightning": Endless("--epochs=100000", r" [1-9]\d*/256 "),
    "transformers": Endless("--steps=100000", r"\| [1-9]\d*/100000 "),
    "jax": Endless("--steps=100000000", r"step=\d"),
    "tensorflow": Endless("--steps=100000000", r"step=\d"),
    "xgboost": Endless("--rounds=100000", r"train-rmse:"),
}


def environment(folder):
    path = f"{FRAMEWORKS_PREFIX}/bin:{os.environ['PATH']}"
    return VARIABLES | {"PATH": path, "PYTHONPATH": str(MORTAL_SITE), "TMPDIR": str(folder)}


def copy_example(name, folder, *arguments):
    """Copy the code of FOLDER/MANIFEST, and return that manifest's spec with more arguments."""
    source = EXAMPLES / f"{name}.yaml"
    shutil.copytree(source.parent, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.yaml", ".*"))
    spec = yaml.safe_load(source.read_text())["spec"]
    return spec | {"command": [*spec["command"], *arguments]}


def worker_of(job, rank):
    """The oldest process of this rank, and so neither its child nor its successor. A launcher is no worker."""

    def is_worker(pid):
        variables = process_file(pid, "environ").split("\0")
        launches = any(word in process_file(pid, "cmdline") for word in ("torchrun", "accelerate\0launch"))
        return f"RANK={rank}" in variables and not launches

    return min(filter(is_worker, job.family), key=start_time)


def successors_of(job):
    workers = {worker_of(job, 0), worker_of(job, 1)}
    return wait_until_parked(lambda: set(job.family) - workers, 2)


def wait_for_step(job, name, restarts=0):
    def has_stepped(output):
        # Not from the word of the restart on: the peer's bar may still be drawn after that.
        attempts = output.split("[rank 0] a worker begins")[1:]
        return len(attempts) > restarts and re.search(ENDLESS[name].step, attempts[restarts])

    job.wait_for(has_stepped, 300, 0.01)


def model_digest(folder):
    """PyTorch's and NumPy's files are archives, which also hold times and random ids."""
    (path,) = [path for path in folder.glob("model.*") if path.suffix != ".json"]
    if not zipfile.is_zipfile(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()
    with zipfile.ZipFile(path) as archive:
        arrays = [archive.read(name) for name in sorted(archive.namelist()) if re.search(r"/data/|\.npy$", name)]
    assert arrays
    return hashlib.sha256(b"".join(arrays)).hexdigest()


def doom(pid):
    """Have the process die by SIGXFSZ once it has written 1000 bytes of any file."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1000, 1000))
