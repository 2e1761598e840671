"""Stateful training, on volumes that are really local to their nodes."""

import json
import re

import pytest

from tests.e2e.test_cluster import script_job
from tests.e2e.test_cluster_recovery import resumed_from, start_counter
from tests.harness.tools import wait_for


def storage_class(name, mode="WaitForFirstConsumer", provisioner="kubernetes.io/no-provisioner"):
    fields = {"provisioner": provisioner, "volumeBindingMode": mode}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}} | fields


@pytest.fixture
def local_disks(team):
    """A volume of a class that is named after the namespace."""
    team.apply(storage_class(team.name))
    yield [{"name": "data", "size": "1Gi", "storageClass": team.name}]
    team.kubectl("delete", "storageclass", team.name)


def claims(team):
    return sorted(team.kubectl("get", "pvc", "--output=jsonpath={.items[*].metadata.name}").stdout.split())


def claim_of(pod):
    return next(
        volume["persistentVolumeClaim"]["claimName"] for volume in pod["spec"]["volumes"] if volume["name"] == "data"
    )


def test_a_job_on_local_volumes_survives_losing_a_pod_and_a_node(cluster, team, local_disks):
    disks = {node: cluster.add_local_volume(team.name, node) for node in ("node2", "node3")}
    start_counter(team, volumes=local_disks, dns=True)
    first = team.pods("job")[0]
    node = first["spec"]["nodeName"]
    (disks[node] / "mine").write_text("kept")

    team.kubectl("delete", "pod", first["metadata"]["name"])
    assert resumed_from(team, 1) >= 3
    second = team.pods("job")[0]
    look = f"hostname; cat /data/mine; nslookup -type=a job-0.job.{team.name}.svc.cluster.local"
    seen = team.kubectl("exec", second["metadata"]["name"], "--", "sh", "-c", look).stdout
    assert seen.startswith("job-0\nkept") and second["status"]["podIP"] in seen
    assert claim_of(second) == claim_of(first) == "job.data-0"

    spare = cluster.add_local_volume(team.name, "node1")
    cluster.nodes[node].crash()
    try:
        assert resumed_from(team, 2) >= 3
    finally:
        cluster.nodes[node].start()
        cluster.wait_until_ready(node)
    assert claim_of(team.pods("job")[0]) == "job.data-0-r1"
    assert (spare / "mlt/checkpoints/count").exists() and (disks[node] / "mine").exists()
    team.mlt("delete", "job", "--wait")
    assert claims(team) == ["job.data-0", "job.data-0-r1", "job.data-1"]


def test_a_node_with_no_volume_to_get_is_explained_and_its_peers_let_go(cluster, team, local_disks):
    cluster.add_local_volume(team.name, "node2")
    local_disks[0]["deleteWithJob"] = True
    team.apply(script_job("true", nodes=2, volumes=local_disks))
    team.wait("job", lambda status: re.search(r"job.data-. is not bound: no free PersistentVolume", status["message"]))
    wait_for(lambda: ["nodeName" in pod["spec"] for pod in team.pods("job").values()] == [False], "the other to go")
    cluster.add_local_volume(team.name, "node3")
    team.wait("job", "Succeeded")
    team.mlt("delete", "job", "--wait")
    wait_for(lambda: not claims(team), "the claims to go with the job")


def test_volumes_that_cannot_work_are_explained_before_any_pod(team, local_disks):
    team.apply(storage_class(f"{team.name}-at-once", "Immediate", "example.test/absent"))
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": team.name,
        "resources": {"requests": {"storage": "1Gi"}},
    }
    team.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "once"}, "spec": claim})
    sized = {"name": "data", "size": "1Gi"}
    cases = {
        "shared": ({"name": "data", "claim": "once"}, "once is ReadWriteOnce, so 2 nodes cannot share it"),
        "absent": ({"name": "data", "claim": "absent"}, "there is no claim absent"),
        "misspelt": (sized | {"storageClass": team.name + "x"}, f'did you mean "{team.name}"?'),
        "classless": (sized, "the cluster has no default"),
        "unbound": (sized | {"storageClass": f"{team.name}-at-once"}, "example.test/absent, the provisioner"),
    }
    jobs = [script_job("true", name=name, nodes=2, volumes=[volume]) for name, (volume, _) in cases.items()]
    team.apply(json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs}))
    for name, (_, words) in cases.items():
        assert team.wait(name, lambda status, words=words: words in status["message"])["phase"] == "Queued"
    assert (team.kubectl("get", "pods").stdout, claims(team)) == ("", ["once", "unbound.data-0", "unbound.data-1"])
    team.kubectl("delete", "storageclass", f"{team.name}-at-once")
