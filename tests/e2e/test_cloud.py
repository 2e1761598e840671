"""`mlt cluster` as far as it goes without a cloud. tests/cloud has the life cycle."""

import fcntl
import json
import shutil
import threading
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from tests.harness.cloud import User, offline_tofu
from tests.harness.tools import MLT, ROOT, run

EKS = {"provider": "eks", "region": "us-west-2"}
GKE = {"provider": "gke", "region": "us-central1", "project": "my-project"}


@pytest.fixture
def user(tmp_path):
    """One whose tofu only records that it was called."""
    someone = User(tmp_path, {})
    someone.add_program("tofu", "touch ~/called; exit 1")
    return someone


class Refuse(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(403)


@pytest.fixture
def google_user(tmp_path):
    """One with real OpenTofu. In Google's place is a proxy that refuses at once, as the provider retries all else."""
    proxy = HTTPServer(("127.0.0.1", 0), Refuse)
    threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
    nowhere = {"GOOGLE_OAUTH_ACCESS_TOKEN": "none", "HTTPS_PROXY": f"http://127.0.0.1:{proxy.server_port}"}
    someone = User(tmp_path / "home", offline_tofu(tmp_path) | nowhere)
    shutil.copy(ROOT / "examples/clusters/gke.yaml", someone.file)
    yield someone
    proxy.shutdown()
    proxy.server_close()


def group(cloud, **fields):
    return cloud | {"nodeGroups": [{"name": "gpu"} | fields]}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (group(EKS, instanceType="p2.xlarge"), "no driver for its GPU; use g4dn.xlarge"),
        (EKS | {"version": "1.18"}, 'eks no longer offers Kubernetes 1.18; use "1.35"'),
        (GKE | {"version": "1.21"}, "gke no longer offers Kubernetes 1.21"),
        (EKS | {"version": "v1.35.2"}, "version of two parts"),
        (group(EKS, gpu="L4", min=5, max=2), "min: 5 is above max, which is 2; lower it to 2, or raise max to 5"),
        (group(EKS, gpu="L4", min=1, desired=5, max=2), "desired: 5 is not between min and max; use 1 to 2"),
        (group(EKS, instanceType="g6.xlarge", gpu="H100"), "g6.xlarge has 1 x L4; for 1 x H100, use p5.4xlarge"),
        (group(EKS, instanceType="g6.xlarge", gpuCount=4), "for 4 x L4, use g6.12xlarge"),
        (group(EKS, instanceType="m6i.large", gpu="A100"), "cannot have this GPU; for 8 x A100, use p4d.24xlarge"),
        (group(GKE, instanceType="n1-standard-8", gpu="L4"), "cannot have this GPU; for 1 x L4, use g2-standard-4"),
        (group(GKE, instanceType="n1-standard-96", gpu="T4"), "too many vCPUs"),
        (group(EKS, gpu="L4", gpuCount=2), "no machine has 2 x L4; valid: 1, 4, 8"),
        (group(GKE, gpu="A10G"), 'knows no GPU "A10G" on gke'),
        (group(EKS, gpu=4), "their number goes in gpuCount"),
        (group(EKS, instanceType="g6.xlarg"), 'did you mean "g6.xlarge"?'),
        (group(EKS, instanceType="g6.3xlarge"), "not a size that mlt knows; valid: g6.xlarge, g6.2xlarge"),
        (group(GKE, instanceType="g6.xlarge"), "is no machine type of gke"),
        (group(EKS, instanceType="m7g.large"), "Arm machine"),
        (group(EKS), "instanceType: is required, unless"),
        (group(EKS, instanceType="g6.xlarge", efa=True), "has no EFA; use g6.8xlarge"),
        (group(GKE, gpu="L4", efa=True), "GKE has none"),
        (group(GKE, instanceType="e2-standard-8", localNvme=True), "how many local SSDs"),
        (group(EKS, gpu="L4", zone="us-east-1b"), 'did you mean "us-west-2b"?'),
        (group(EKS, gpu="L4", labels={"node-role.kubernetes.io/gpu": "yes"}), 'is reserved; use "gpu"'),
        (group(EKS, gpu="L4", taints=[{"key": "a", "effect": "NO_SCHEDULE"}]), 'did you mean "NoSchedule"?'),
        (group(EKS, gpu="L4", diskSize="10Gi"), "must be from 50Gi"),
        (group(EKS, gpu="L4", instancetype="x"), 'did you mean "instanceType"?'),
        (EKS | {"nodeGroups": [{"name": "a", "gpu": "L4"}] * 2}, "another group is named a"),
        (EKS | {"nodeGroups": [{"name": "system", "min": 0}]}, "at least one node"),
        (EKS | {"region": "us-west-2a"}, 'did you mean "us-west-2"?'),
        (GKE | {"region": "europe-west4-b"}, 'did you mean "europe-west4"?'),
        ({"provider": "gke", "region": "us-central1"}, "project: is required on gke"),
        (EKS | {"addons": ["openesb"]}, 'did you mean "openebs"?'),
        (GKE | {"addons": ["nvidia"]}, "GKE, which has its own"),
        (EKS | {"addons": ["minio"]}, "the teams' store is the cluster's bucket"),
        (EKS | {"teams": ["mlt-system"]}, "the system's namespace"),
        (EKS | {"allowedNetworks": ["203.0.113.7/24"]}, 'did you mean "203.0.113.0/24"?'),
        (EKS | {"allowedNetworks": ["office"]}, "is no IPv4 range"),
        (GKE | {"tags": {"Team": "ML"}}, "lower-case"),
    ],
)
def test_bad_input_is_refused_before_any_call(user, spec, message):
    user.write(**spec)
    done = user.cluster("up", "--yes", check=False)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (user.folder / "called").exists()
    assert not user.states.exists()


def test_a_problem_names_its_line(user):
    text = (ROOT / "examples/clusters/eks.yaml").read_text()
    user.file.write_text(text.replace('"1.35"', "1.20").replace("g6.", "p2."))
    lines = user.cluster("plan", check=False).stderr.splitlines()
    assert "cluster.yaml:7: spec.version: eks no longer offers Kubernetes 1.20;" in lines[0]
    assert "cluster.yaml:9: spec.nodeGroups[0].instanceType: p2.xlarge" in lines[1]

    shutil.copy(ROOT / "examples/digits/job.yaml", user.file)
    assert user.cluster("plan", check=False).stderr.count("\n") == 1


def test_groups_become_the_modules_variables(user):
    shutil.copy(ROOT / "examples/clusters/eks-large.yaml", user.file)
    variables = user.export()
    assert variables["kubernetes_version"] == "1.35"
    assert variables["node_groups"]["h100"] == {
        "instance_type": "p5.48xlarge",
        "accelerator": "nvidia-h100",
        **{"min": 0, "desired": 0, "max": 4},
        **{"disk_gib": 200, "local_nvme": True, "nvme_gb": 30400},
        "efa_cards": list(range(32)),
    }
    assert variables["node_groups"]["system"]["min"] == 2

    user.write(**GKE, nodeGroups=[{"name": "a", "gpu": "t4", "gpuCount": 2}, {"name": "b", "gpu": "nvidia-a100-80gb"}])
    attached, built_in, _ = user.export()["node_groups"].values()
    assert (attached["instance_type"], attached["accelerator"]) == ("n1-standard-16", "nvidia-tesla-t4")
    assert (built_in["instance_type"], built_in["local_ssds"]) == ("a2-ultragpu-1g", 1)


def test_what_is_newer_than_the_catalog_is_usable(user):
    user.write(**group(EKS, instanceType="g9.xlarge"), version="1.50")
    notes = user.cluster("export", "first").stderr
    assert "does not know g9.xlarge" in notes
    assert "1.50 is newer" in notes
    assert user.export()["node_groups"]["gpu"]["accelerator"] == "nvidia"

    user.write(**group(GKE, instanceType="a4-highgpu-1g", gpu="nvidia-r100", gpuCount=1))
    assert user.export()["node_groups"]["gpu"]["accelerator"] == "nvidia-r100"

    catalog = user.folder / "catalog.yaml"
    catalog.write_text("eks:\n  gpus: {R100: {}}\n  machines: {g7.xlarge: {gpu: R100, gpuCount: 2}}\n")
    user.write(**group(EKS, gpu="R100", gpuCount=2))
    assert user.export("--catalog", catalog)["node_groups"]["gpu"]["instance_type"] == "g7.xlarge"
    catalog.write_text("eks:\n  versions: {oldest: old}\n")
    assert "catalog.yaml:2: eks.versions.oldest" in user.cluster("plan", "--catalog", catalog, check=False).stderr


def test_the_built_in_catalog_passes_its_own_schema_and_each_machine_has_a_quota(user):
    path = ROOT / "deploy/cloud/catalog.yaml"
    user.write(**EKS)
    assert user.export("--catalog", path) == user.export()
    for catalog in yaml.safe_load(path.read_text()).values():
        for name, machine in catalog["machines"].items():
            assert machine.get("gpu", "T4") in catalog["gpus"]
            quotas = [quota for quota in catalog["quotas"].values() if quota["types"] != ["*"]]
            assert any(fnmatch(name, pattern) for quota in quotas for pattern in quota["types"]), name


def test_export_overwrites_no_edit_unasked(user):
    user.write(**EKS, backend={"s3": {"bucket": "states", "key": "lab", "use_lockfile": True}})
    user.export()
    backend = json.loads((user.folder / "module/backend.tf.json").read_text())
    assert backend["terraform"]["backend"]["s3"]["use_lockfile"] is True
    edited = user.folder / "module/nodes.tf"
    edited.write_text("# mine\n")
    assert "--force" in user.cluster("export", "module", check=False).stderr
    assert edited.read_text() == "# mine\n"
    user.cluster("export", "module", "--force")
    assert edited.read_text() == (ROOT / "deploy/cloud/eks/nodes.tf").read_text()


def test_missing_programs_are_named_before_anything_is_made(user):
    user.write(**GKE)
    done = run(MLT, "cluster", "plan", user.file, env=user.env | {"PATH": "/nonexistent"}, check=False)
    assert "tofu is not on PATH" in done.stderr
    assert "opentofu.org/docs/intro/install" in done.stderr
    done = user.cluster("up", "--yes", env={"PATH": str(user.folder / "bin")}, check=False)
    assert "gcloud components install gke-gcloud-auth-plugin" in done.stderr
    assert not (user.folder / "called").exists()


def test_a_folder_or_a_file_that_is_not_mlts_is_left_alone(user):
    user.write(**GKE)
    (user.folder / "bin/main.tf").write_text("# mine\n")
    assert "holds other files" in user.cluster("plan", "--state-dir", "bin", check=False).stderr
    assert (user.folder / "bin/main.tf").exists()
    assert "is not a kubeconfig" in user.cluster("plan", "--kubeconfig", user.file, check=False).stderr

    (user.states / "gke-lab").mkdir(parents=True)
    with open(user.states / "gke-lab/mlt.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another `mlt cluster` is at work" in user.cluster("plan", check=False).stderr
    assert not (user.folder / "called").exists()


def test_the_gke_module_validates_and_passes_its_own_tests(google_user):
    google_user.export()
    (google_user.folder / "module/terraform.tfvars.json").unlink()
    shutil.copytree(ROOT / "deploy/cloud/gke/tests", google_user.folder / "module/tests")
    google_user.tofu("init")
    assert "Success" in google_user.tofu("validate").stdout
    assert "4 passed, 0 failed" in google_user.tofu("test").stdout


def test_up_shows_the_plan_and_the_quota_and_asks(google_user):
    for program in ("gcloud", "gke-gcloud-auth-plugin"):
        google_user.add_program(program, "exit 1")
    done = google_user.cluster("up", input="no\n", check=False)
    for line in (
        'create  google_container_node_pool.this["a100-spot"]',
        "The most GPUs that it can run: 8 x L4, 2 x A100",
        "8 GPUs   NVIDIA_L4_GPUS",
        "2 GPUs   PREEMPTIBLE_NVIDIA_A100_GPUS",
        "10 GPUs   GPUS_ALL_REGIONS",
        "12 vCPUs  CPUS",
    ):
        assert line in done.stdout, done.stdout + done.stderr
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "mlt: nothing was changed")
    folder = google_user.states / "gke-deep-learning"
    assert folder.stat().st_mode & 0o777 == 0o700
    assert not (folder / "terraform.tfstate").exists()

    done = google_user.cluster("up", input="yes\n", check=False)
    assert "google_storage_bucket.store: " in done.stderr
    assert (done.returncode, "Run `mlt cluster up` again" in done.stderr) == (1, True)
    google_user.file.write_text(google_user.file.read_text().replace("my-project", "other-project"))
    assert "project is my-project, not other-project" in google_user.cluster("down", check=False).stderr


def test_a_missing_state_is_never_taken_for_a_missing_cluster(google_user):
    done = google_user.cluster("down", "--yes", check=False)
    assert (done.returncode, "so nothing was removed" in done.stderr) == (1, True)

    google_user.kubeconfig.parent.mkdir()
    google_user.kubeconfig.write_text("contexts: [{name: mlt-deep-learning-us-central1}]")
    done = google_user.cluster("plan", check=False)
    assert (done.returncode, "has its context" in done.stderr) == (1, True)
