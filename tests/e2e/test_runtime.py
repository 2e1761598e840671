"""The built-in Neural Network runtime, and the table reader that it shares with Gradient Boosting."""

import json
import os
import random
import shutil
import signal
import sys
import zipfile

import pandas as pd
import pytest

from tests.harness.tools import PYTHON_PREFIX, ROOT, run

RUNTIME = ROOT / "runtimes/common"
sys.path.insert(0, str(RUNTIME))
import tables  # noqa: E402


def description(workspace):
    return json.loads((workspace.state / "output/model.json").read_text())


def weights(workspace):
    with zipfile.ZipFile(workspace.state / "output/model.pt") as model:
        return [model.read(name) for name in sorted(model.namelist()) if "/data/" in name]


def test_the_demo_reaches_95_percent():
    output = run(
        "make", "--no-print-directory", "demo", cwd=ROOT, env={"MLT_TOOLS": str(PYTHON_PREFIX.parent)}, timeout=600
    ).stdout
    assert "step=690/690" in output
    assert json.loads((ROOT / "build/demo/state/output/model.json").read_text())["heldOut"]["accuracy"] >= 0.95


def test_a_resumed_job_ends_with_the_same_weights(workspace, digits_csv):
    spec = {
        "modelType": "Neural Network",
        "trainingData": str(digits_csv),
        "nodes": 2,
        "hyperparameters": {"epochs": 30},
    }
    workspace.run(**spec)
    undisturbed = weights(workspace)
    shutil.rmtree(workspace.state)

    job = workspace.start(**spec)
    job.wait_for(lambda _: workspace.stored())
    job.process.send_signal(signal.SIGINT)
    assert job.finish() == 1
    resumed = workspace.run(**spec)
    assert "Resuming from checkpoint" in resumed.stderr
    assert weights(workspace) == undisturbed


def test_regression_on_parquet_files(workspace):
    numbers = random.Random(1)
    rows = [(numbers.uniform(0, 100), numbers.choice("ab")) for _ in range(600)]
    frame = pd.DataFrame(
        [(3 * x + 500 * (kind == "a"), x, kind) for x, kind in rows], columns=["price", "size", "kind"]
    )
    (workspace.folder / "data").mkdir()
    frame[:300].to_parquet(workspace.folder / "data/part-0.parquet")
    frame[300:].to_parquet(workspace.folder / "data/part-1.parquet")
    settings = {"target": "price", "hiddenLayers": [16], "learningRate": 0.01, "seed": 3}
    workspace.run(modelType="neural-network", trainingData="data", hyperparameters=settings)
    model = description(workspace)
    assert (model["task"], model["layers"], model["features"]) == (
        "regression",
        [3, 16, 1],
        ["size", "kind=a", "kind=b"],
    )
    assert model["heldOut"]["rmse"] < frame["price"].std() / 20


def test_a_fault_in_the_data_is_the_jobs_message(workspace, digits_csv):
    settings = {"hyperparameters": {"target": "digit"}, "recovery": {"maxRestarts": 0}}
    done = workspace.run(modelType="Neural Network", trainingData=str(digits_csv), check=False, **settings)
    assert "exited with code 1 (TableError: there is no column 'digit'; the columns are pixel_0_0" in done.stderr


CLEAN = "size,colour,label\n1.5,red,yes\n2,red,no\n,blue,yes\n4.25,blue,no\n5,red,yes\n"
SAME_TABLE = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n2", "\n,,\n\n2") + ",,\n",
    "row index": "".join(f"{index - 1 if index else ''},{line}\n" for index, line in enumerate(CLEAN.splitlines())),
    "not available": CLEAN.replace("\n,", "\nN/A,"),
}
UNUSABLE = {
    "no header": ("1,2,3\n" * 6, "must name the columns"),
    "title": ("Sales in May\n" + CLEAN, "not a table with one header row"),
    "title in a spreadsheet": ("Sales in May,,\n" + CLEAN, "remove any title"),
    "stray text": (CLEAN.replace("4.25", "4.25 kg"), "holds numbers, but also '4.25 kg'"),
    "two spellings": (CLEAN.replace("red,no", "red,No"), "has both 'No' and 'no'"),
    "one label": (CLEAN.replace("yes", "no"), "the same value in every row"),
    "empty": ("", "data.csv is"),
}


def read(folder, text):
    (folder / "data.csv").write_bytes(text.encode())
    table = tables.read_table(folder, None, "auto")
    labels = [table.classes[code] for code in table.target]
    return list(table.features.columns), table.features.fillna(-1).to_numpy().tolist(), labels


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE.keys())
def test_a_table_means_the_same_however_it_was_saved(tmp_path, text):
    features = [[1.5, 0, 1], [2, 0, 1], [-1, 1, 0], [4.25, 1, 0], [5, 0, 1]]
    assert read(tmp_path, text) == (["size", "colour=blue", "colour=red"], features, ["yes", "no", "yes", "no", "yes"])


@pytest.mark.parametrize(("text", "message"), UNUSABLE.values(), ids=UNUSABLE.keys())
def test_an_unusable_table_says_why(tmp_path, text, message):
    with pytest.raises(tables.TableError, match=message):
        read(tmp_path, text)


def test_setup_installs_only_the_readers_that_are_missing(tmp_path):
    """With real pip in an empty environment; a wheel of the test's own stands in for the package index."""
    run("python", "-m", "venv", tmp_path / "image")
    (tmp_path / "runtime").mkdir()
    (tmp_path / "runtime/pyarrow.py").touch()
    script = shutil.copy(RUNTIME / "add_packages.py", tmp_path / "runtime")
    with zipfile.ZipFile(tmp_path / "pandas-2.3.3-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pandas/__init__.py", "")
        wheel.writestr("pandas-2.3.3.dist-info/METADATA", "Metadata-Version: 2.1\nName: pandas\nVersion: 2.3.3\n")
        wheel.writestr("pandas-2.3.3.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("pandas-2.3.3.dist-info/RECORD", "")
    setup = (tmp_path / "image/bin/python", script, "pandas==2.3.3", "pyarrow==22.0.0")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    assert "installed pandas-2.3.3" in run(*setup, env=offline).stdout
    assert os.path.exists(tmp_path / "runtime/pandas/__init__.py")
    assert run(*setup, env=offline).stdout == ""
