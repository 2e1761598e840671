"""The built-in Gradient Boosting runtime."""

import json
import os
import random
import shutil
import signal

from tests.frameworks.examples import environment, model_digest, worker_of
from tests.harness.tools import FRAMEWORKS_PREFIX, run


def description(workspace):
    return json.loads((workspace.state / "output/model.json").read_text())


def test_a_killed_worker_changes_nothing(workspace, digits_csv):
    settings = {"rounds": 150, "subsample": 0.8}
    spec = {"modelType": "Gradient Boosting", "trainingData": str(digits_csv), "nodes": 2, "hyperparameters": settings}
    workspace.run(environment(workspace.folder), **spec)
    undisturbed = model_digest(workspace.state / "output")
    assert description(workspace)["heldOut"]["accuracy"] >= 0.93
    shutil.rmtree(workspace.state)

    job = workspace.start(environment(workspace.folder), **spec)
    job.wait_for(lambda _: workspace.stored())
    os.kill(worker_of(job, 1), signal.SIGKILL)
    assert job.finish() == 0
    assert "Resuming from checkpoint" in job.output
    assert model_digest(workspace.state / "output") == undisturbed

    again = workspace.run(environment(workspace.folder), **spec)
    assert "step=" not in again.stdout
    assert model_digest(workspace.state / "output") == undisturbed


PREDICT = """import numpy, xgboost
print(*xgboost.Booster(model_file="model.ubj").inplace_predict(numpy.array([[90, 1, 0], [numpy.nan, 0, 1]])))"""


def test_a_spreadsheets_file_with_text_labels(workspace):
    numbers = random.Random(1)
    rows = [(numbers.uniform(0, 100), numbers.choice("ab")) for _ in range(300)]
    lines = [f"{x:.2f};{kind};{'groß' if x > 50 else 'klein'}".replace(".", ",") for x, kind in rows]
    gaps = [";b;klein"] * 20
    workspace.write("data.csv", "\ufeff" + "\r\n".join(["size [cm];kind;label", ";;", *lines, *gaps, ""]))
    workspace.run(environment(workspace.folder), modelType="gradient-boosting", trainingData="data.csv", nodes=2)
    model = description(workspace)
    assert (model["features"], model["classes"]) == (["size [cm]", "kind=a", "kind=b"], ["groß", "klein"])
    predicted = run(FRAMEWORKS_PREFIX / "bin/python", "-c", PREDICT, cwd=workspace.state / "output").stdout
    assert [round(float(chance)) for chance in predicted.split()] == [0, 1]


def test_regression_with_fewer_held_out_rows_than_ranks(workspace):
    workspace.write("data.csv", "x,y\n" + "".join(f"{x},{x * 1.5}\n" for x in range(9)))
    workspace.run(environment(workspace.folder), modelType="Gradient Boosting", trainingData="data.csv", nodes=2)
    assert description(workspace)["task"] == "regression"
    assert description(workspace)["heldOut"]["rmse"] < 3
