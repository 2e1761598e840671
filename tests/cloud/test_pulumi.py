"""examples/pulumi, type-checked and run under Pulumi's mocks."""

import json
import re
import shutil
from pathlib import Path

import yaml

from tests.harness.cloud import User
from tests.harness.tools import MLT, ROOT, run

OUTPUTS = {
    "endpoint": "https://cluster.test",
    "store": "s3://bucket",
    "addons": ["ebs"],
    "kubeconfig": "{}",
    "registry": {"repository": "registry.test/lab/mlt", "user": "AWS", "password_command": ["echo", "secret"]},
}
SKOPEO = """case $1 in
login) [ "$(cat) $*" = "secret login --username AWS --password-stdin registry.test" ] ;;
copy) echo sha256:0123 >"$4" ;;
esac"""


def test_the_example_makes_the_cluster_installs_mlt_and_creates_a_job(pulumi_example, tmp_path):
    run("npx", "--no", "--", "tsc", cwd=pulumi_example, timeout=600)
    shutil.copy(Path(__file__).with_name("pulumi_mocks.js"), pulumi_example)
    user = User(tmp_path, {})
    user.add_program("skopeo", SKOPEO)
    (user.folder / "bin/mlt").symlink_to(MLT)
    settings = {
        "mlt-cluster:clusterFile": str(ROOT / "examples/clusters/eks.yaml"),
        "mlt-cluster:imageArchive": str(ROOT / "build/mlt-image.tar"),
        "mlt-cluster:trainingData": "s3://datasets/digits",
    }
    env = user.env | {"PULUMI_CONFIG": json.dumps(settings), "MODULE_OUTPUTS": json.dumps(OUTPUTS)}
    output = run("node", "pulumi_mocks.js", cwd=pulumi_example, env=env).stdout
    resources = {item["type"]: item["inputs"] for item in json.loads(output)}

    module = resources["hcl:index:Module"]
    source = Path(module["source"])
    assert (source / "nodes.tf").read_text() == (ROOT / "deploy/cloud/eks/nodes.tf").read_text()
    assert module["inputs"]["node_groups"]["gpu"]["instance_type"] == "g6.xlarge"
    for cloud in ("eks", "gke"):
        declared = re.findall(r'^output "(\w+)"', (ROOT / f"deploy/cloud/{cloud}/outputs.tf").read_text(), re.M)
        assert OUTPUTS.keys() <= set(declared)

    objects = list(yaml.safe_load_all(resources["kubernetes:yaml/v2:ConfigGroup"]["yaml"]))
    by_name = {(item["kind"], item["metadata"]["name"]): item for item in objects}
    operator = by_name["Deployment", "mlt-operator"]["spec"]["template"]["spec"]["containers"][0]
    assert operator["image"] == "registry.test/lab/mlt@sha256:0123"
    assert by_name["ConfigMap", "mlt-store"]["data"]["uri"] == "s3://bucket"
    assert ("StorageClass", "gp3") in by_name
    run(MLT, "validate", "--cluster", "-", input=json.dumps(resources["kubernetes:mlt.dev/v1alpha1:MLTraining"]))
