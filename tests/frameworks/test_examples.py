"""Each example on two nodes of `mlt run`."""

import json
import os
import re
import shutil
import signal

import pytest

from tests.frameworks.examples import (
    ENDLESS,
    EXAMPLES,
    copy_example,
    doom,
    environment,
    model_digest,
    successors_of,
    wait_for_step,
    worker_of,
)
from tests.harness.tools import MLT, process_file, run


def start(workspace, name, *arguments):
    spec = copy_example(name, workspace.folder, *arguments)
    return workspace.start(environment(workspace.folder), **spec)


def finish(workspace, job):
    assert job.finish(300) == 0, job.output[-3000:]
    return model_digest(workspace.state / "output")


def progress(workspace):
    return json.loads((workspace.state / "run.json").read_text())["status"]["progress"]


# The example, the rank that dies, and its last step.
CASES = [
    ("pytorch/job", 1, 400),
    ("pytorch/torchrun", 0, 400),
    ("pytorch/shell", 3, 400),
    ("lightning/job", 0, 6 * 256),
    ("transformers/job", 0, 200),
    ("transformers/accelerate", 1, 200),
    ("jax/job", 0, 2000),
    ("tensorflow/job", 0, 600),
    ("xgboost/job", 0, None),
]


@pytest.mark.parametrize(("name", "rank", "steps"), CASES, ids=[case[0] for case in CASES])
def test_a_worker_that_dies_in_a_save_changes_nothing(workspace, name, rank, steps):
    undisturbed = finish(workspace, start(workspace, name))
    shutil.rmtree(workspace.state)

    job = start(workspace, name)
    job.wait_for(lambda _: workspace.stored(), 300)
    doom(worker_of(job, rank))

    assert finish(workspace, job) == undisturbed
    before, after = job.output.split("Restarting because")
    assert "SIGXFSZ" in before + after
    assert "Resuming from checkpoint" in after
    shown = progress(workspace)
    assert steps is None or (shown["step"], shown["total"]) == (steps, steps)
    assert {"loss", "train-rmse"} & set(shown["metrics"])


@pytest.mark.parametrize("name", ENDLESS)
def test_an_exception_is_blamed_on_its_rank_and_the_restart_is_warm(workspace, name):
    job = start(workspace, f"{name}/job", ENDLESS[name].argument)
    wait_for_step(job, name)
    successors = successors_of(job)
    parked_with = [process_file(pid, "environ") for pid in successors]
    os.kill(worker_of(job, 1), signal.SIGINT)
    wait_for_step(job, name, restarts=1)
    assert "Restarting because rank 1 on node 1 " in job.output
    assert {worker_of(job, 0), worker_of(job, 1)} == set(successors)
    assert [process_file(pid, "environ") for pid in successors] == parked_with, "a successor started over, cold"


def test_jax_saves_when_it_is_asked_to_stop(workspace):
    job = start(workspace, "jax/job", "--steps=100000000")
    job.wait_for("step=", 300)
    job.process.send_signal(signal.SIGINT)
    assert job.finish() == 1
    assert workspace.stored()[-1]["step"] == max(map(int, re.findall(r"step=(\d+)", job.output)))


KERAS = """import keras, numpy
model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse")
rows = numpy.ones((640, 2))
model.fit(rows, rows[:, 0], epochs=3, validation_data=(rows, rows[:, 0]), verbose={verbose})
model.predict(rows)
"""


@pytest.mark.parametrize("verbose", [1, 2])
def test_keras_bars_give_the_step_over_all_epochs(workspace, verbose):
    workspace.write("train.py", KERAS.format(verbose=verbose))
    done = workspace.run(environment(workspace.folder), command=["python", "train.py"], framework="tensorflow")
    shown = progress(workspace)
    assert (shown["step"], shown["total"], set(shown["metrics"])) == (60, 60, {"loss", "val_loss"})
    assert "\b" not in done.stdout


def test_lightnings_tqdm_bar_gives_the_step_over_all_epochs(workspace):
    spec = copy_example("lightning/job", workspace.folder, "--epochs=2")
    script = (workspace.folder / "train.py").read_text()
    workspace.write(
        "train.py", script.replace("callbacks=[", "callbacks=[lightning.pytorch.callbacks.TQDMProgressBar(), ")
    )
    workspace.run(environment(workspace.folder), **spec)
    assert progress(workspace)["step"] == 2 * 256


def test_every_example_is_run_and_is_fit_for_a_cluster():
    manifests = sorted(EXAMPLES.glob("*/*.yaml"))
    assert manifests == sorted(EXAMPLES / f"{case[0]}.yaml" for case in CASES)
    run(MLT, "validate", "--cluster", *manifests)
