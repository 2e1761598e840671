import json
import os
import shutil
import time

import pytest

from tests.harness.cluster import Cluster, enter_private_network, why_no_cluster
from tests.harness.local import Workspace
from tests.harness.stores import Minio, Seaweed
from tests.harness.tools import ROOT, WORKLOADS, isolate_environment, run

isolate_environment()
NO_CLUSTER = why_no_cluster()
if not NO_CLUSTER:
    enter_private_network()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two halves that take about as long, for scripts/e2e. The second gets a cluster of its own for these files."""
    for item in items:
        if "cluster" in item.fixturenames and item.path.stem not in ("test_cluster_install", "test_cluster_volumes"):
            item.add_marker("first_half")


def pytest_terminal_summary(terminalreporter):
    if NO_CLUSTER:
        terminalreporter.section("THE CLUSTER TESTS DID NOT RUN", red=True, bold=True)
        terminalreporter.line(f"The test cluster cannot start: {NO_CLUSTER}.")


@pytest.fixture
def workspace(tmp_path):
    shutil.copytree(WORKLOADS, tmp_path, dirs_exist_ok=True)
    space = Workspace(tmp_path)
    yield space
    space.close()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def cluster():
    if NO_CLUSTER:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the test cluster cannot start: {NO_CLUSTER}")
    with Cluster(nodes=3) as started:
        started.install()
        yield started


@pytest.fixture
def team(cluster):
    namespace = cluster.new_namespace()
    yield namespace
    namespace.delete()


@pytest.fixture
def team_without_store(cluster):
    namespace = cluster.new_namespace(with_store=False)
    yield namespace
    namespace.delete()


@pytest.fixture(scope="session")
def digits_csv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    run("python", ROOT / "examples/digits/write_data.py", folder)
    return folder / "digits.csv"


@pytest.fixture
def default_class(cluster):
    """One hostPath volume stands in for a provisioner."""
    name = f"disk-{time.time_ns()}"
    default = {"name": name, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    volume = {"storageClassName": name, "capacity": {"storage": "20Gi"}, "accessModes": ["ReadWriteOnce"]}
    volume["hostPath"] = {"path": str(cluster.folder / name), "type": "DirectoryOrCreate"}
    for item in (
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume},
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": default,
            "provisioner": "kubernetes.io/no-provisioner",
        },
    ):
        cluster.kubectl("create", "-f-", input=json.dumps(item))
    yield cluster.folder / name
    cluster.kubectl("delete", "storageclass", name)


@pytest.fixture(scope="module", params=["minio", "minio-tls", "seaweed", "seaweed-tls"])
def server(request, tmp_path_factory):
    kind = Minio if request.param.startswith("minio") else Seaweed
    started = kind(tmp_path_factory.mktemp("server"), tls=request.param.endswith("tls"))
    yield started
    started.stop()
    shutil.rmtree(started.folder)
