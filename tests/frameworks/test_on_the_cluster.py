"""The frameworks whose ranks find each other in a way of their own, with each pod on another node."""

import json
import shutil

import pytest

from tests.frameworks.examples import MORTAL_SITE, VARIABLES, copy_example, doom
from tests.harness.images import PYTHON_POD, WITH_LIBC
from tests.harness.namespace import one_pod_a_node
from tests.harness.tools import FRAMEWORKS_PREFIX, PYTHON_PREFIX, manifest

FRAMEWORKS_POD = json.loads(json.dumps(PYTHON_POD).replace(str(PYTHON_PREFIX), str(FRAMEWORKS_PREFIX)))


def submit(team, name, **spec):
    fields = spec | {"image": WITH_LIBC, "podTemplate": one_pod_a_node(name, FRAMEWORKS_POD), "nodes": 2}
    team.mlt("submit", "-", input=json.dumps(manifest(name, **fields)))


def submit_example(team, name, *arguments):
    code = team.folder / name
    spec = copy_example(f"{name}/job", code, *arguments)
    shutil.copytree(MORTAL_SITE, code / "site")
    spec.pop("setup", None)
    submit(team, name, **spec | {"code": str(code), "env": VARIABLES | {"PYTHONPATH": "site"}})


def assert_resumes_after_dying_in_a_save(team, name, steps, cause):
    team.wait(name, lambda status: status.get("checkpoint"), 300)
    doom(team.worker_pid(0))
    status = team.wait(name, "Succeeded", 300)
    assert (status["restarts"], status["progress"]["step"]) == (1, steps)
    assert status["lastFailure"]["rank"] == 0
    assert cause in status["lastFailure"]["message"]
    assert len({pod["spec"]["nodeName"] for pod in team.pods(name).values()}) == 2
    return team.logs(name)


@pytest.mark.parametrize(("name", "steps"), [("jax", 3000), ("tensorflow", 1500)])
def test_an_example_resumes(team, name, steps):
    submit_example(team, name, f"--steps={steps}")
    assert assert_resumes_after_dying_in_a_save(team, name, steps, "SIGXFSZ").count("step=10/") == 1


def test_the_xgboost_example_trains(team):
    submit_example(team, "xgboost")
    assert team.wait("xgboost", "Succeeded", 300)["progress"]["step"] == 200


def test_gradient_boosting_resumes(team, digits_csv):
    submit(team, "trees", modelType="Gradient Boosting", trainingData=str(digits_csv), hyperparameters={"rounds": 600})
    assert assert_resumes_after_dying_in_a_save(team, "trees", 600, "File too large").count("step=1/") == 1
