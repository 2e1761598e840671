"""`mlt import`, on the manifests in tests/imports."""

import json

import pytest
import yaml

from tests.harness.tools import MLT, ROOT, run

SAMPLES = ROOT / "tests/imports"


def imported(name):
    done = run(MLT, "import", SAMPLES / f"{name}.yaml")
    run(MLT, "validate", "--cluster", "-", input=done.stdout)
    return yaml.safe_load(done.stdout), done.stderr


def test_a_pytorch_job():
    job, notes = imported("pytorchjob")
    assert job["metadata"] == {"name": "resnet", "namespace": "vision", "labels": {"project": "cats"}}
    trainer = {
        "name": "trainer",
        "env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}}],
        "resources": {"limits": {"cpu": 8}, "requests": {"cpu": 4}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "images"}}]
    assert job["spec"] == {
        "image": "resnet:2",
        "command": ["torchrun", "train.py", "--lr", "$(LR)", "--nnodes", "7"],
        "hyperparameters": {"LR": "0.10"},
        "env": {"LR": "$(LR)"},
        "secrets": ["tracking"],
        "nodes": 3,
        "processesPerNode": 4,
        "resources": {"gpu": 4, "memory": "64Gi"},
        "recovery": {"maxRestarts": 5, "gracePeriod": "60s"},
        "queue": "team-a",
        "deadline": "3600s",
        "nodeSelector": {"pool": "gpu"},
        "imagePullSecrets": ["registry"],
        "podTemplate": {"spec": {"containers": [trainer], "volumes": volumes}},
    }
    for dropped in ("cleanPodPolicy", "resnet:1", "--nnodes 3", "--master_addr", "MASTER_PORT", "suspend"):
        assert dropped in notes


def test_a_tf_job():
    job, notes = imported("tfjob")
    assert job["metadata"] == {"name": "mnist"}
    assert job["spec"] == {
        "image": "mnist:1",
        "command": ["python", "train.py"],
        "framework": "tensorflow",
        "nodes": 3,
        "resources": {"gpu": 2},
    }
    assert "Evaluator is not carried over" in notes


def test_a_train_job_with_its_runtime():
    job, notes = imported("trainjob")
    assert job["spec"] == {
        "image": "torch:1",
        "command": ["torchrun", "train.py"],
        "env": {"MODE": "job", "HF_HOME": "/hf"},
        "nodes": 2,
        "processesPerNode": 3,
        "resources": {"cpu": "3"},
        "inputs": [{"name": "dataset", "uri": "s3://bucket/corpus"}],
        "nodeSelector": {"pool": "cpu"},
        "serviceAccountName": "trainer",
        "podTemplate": {"spec": {"tolerations": [{"key": "spot", "operator": "Exists"}]}},
    }
    assert "hf://org/model" in notes


def test_a_stateful_set():
    job, notes = imported("statefulset")
    assert job["spec"]["volumes"] == [
        {"name": "scratch", "size": "10Gi", "storageClass": "fast", "mountPath": "/scratch"}
    ]
    assert [container["name"] for container in job["spec"]["podTemplate"]["spec"]["containers"]] == [
        "trainer",
        "exporter",
    ]
    assert "finds the other pods in a way of its own" in notes
    assert "Service trainer (v1) is no training job" in notes


def test_an_indexed_job_runs_as_it_did(workspace):
    output = workspace.run(**imported("job")[0]["spec"]).stdout
    assert sorted(output.splitlines()) == ["[rank 0] node 0=0 of 2", "[rank 1] node 1=1 of 2"]


def mappings(value):
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from mappings(member)


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "trainjob", "job", "statefulset"])
def test_an_unknown_field_anywhere_in_a_spec_is_carried_or_listed(name):
    documents = json.loads(json.dumps(list(yaml.safe_load_all((SAMPLES / f"{name}.yaml").read_text()))))
    specs = [item.get("spec") for document in documents for item in document.get("items", [document])]
    for mapping in list(mappings(specs)):
        # What mlt replaces goes as a whole.
        if "MASTER_PORT" in mapping.values() or "fieldPath" in str(
            mapping.get("valueFrom", mapping.get("fieldRef", mapping.keys()))
        ):
            continue
        mapping["unheardOf"] = "1"
        done = run(MLT, "import", "-", input=yaml.safe_dump_all(documents), check=False)
        assert "unheardOf" in done.stdout, mapping
        del mapping["unheardOf"]


def test_a_manifest_that_needs_editing_is_printed_and_fails():
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "bare"}}
    job["spec"] = {"template": {"spec": {"containers": [{"image": "train:1", "args": ["--fast"]}]}}}
    done = run(MLT, "import", "-", input=json.dumps(job), check=False)
    assert (done.returncode, yaml.safe_load(done.stdout)["spec"]["command"]) == (1, ["", "--fast"])
    assert "image's entry point" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"), [("kind: Pod", "has no PyTorchJob"), ("a: [", "<stdin>:"), ("", "has no")]
)
def test_a_file_without_a_job_is_bad_input(text, message):
    done = run(MLT, "import", "-", input=text, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
