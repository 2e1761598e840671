"""Building the packages, and using an installed mlt as a new user would."""

import json
import shutil

from tests.harness.tools import PYTHON_PREFIX, ROOT, run


def make(*arguments, folder=ROOT, timeout=180):
    """Return the last line that it prints, which for a package is its path."""
    settings = {"MLT_TOOLS": str(PYTHON_PREFIX.parent), "MAKEFLAGS": ""}
    output = run("make", "--silent", "--directory", folder, *arguments, env=settings, timeout=timeout).stdout
    return output.strip().rpartition("\n")[2]


def train_digits(program, folder, digits_csv):
    """The README's job, far from the checkout. Return its accuracy."""
    (folder / "data").mkdir(parents=True)
    shutil.copy(digits_csv, folder / "data")
    shutil.copy(ROOT / "examples/digits/job.yaml", folder)
    run(program, "run", "job.yaml", "--set", "hyperparameters.epochs=8", cwd=folder)
    return json.loads((folder / ".mlt/digits/output/model.json").read_text())["heldOut"]["accuracy"]
