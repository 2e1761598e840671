"""A store that runs inside the cluster, uploads from `mlt submit`, and warm volumes."""

import json
import os
import re

import pytest

from tests.e2e.test_cluster import script_job
from tests.harness.images import WITH_LIBC
from tests.harness.tools import CLUSTER_TOOLS, MLT, run, wait_for
from tests.harness.web import forward, serving


def has_ready_endpoint(team):
    return "true" in team.kubectl("get", "endpointslices", "-ojsonpath={..conditions.ready}").stdout


@pytest.fixture
def team_with_own_store(team_without_store):
    """MinIO as a pod behind a Service, whose name resolves only inside the cluster."""
    team = team_without_store
    account = {"MINIO_ROOT_USER": "inside", "MINIO_ROOT_PASSWORD": "inside-password", "MINIO_UPDATE": "off"}
    container = {
        "name": "minio",
        "image": WITH_LIBC,
        "env": [{"name": name, "value": value} for name, value in account.items()],
    }
    container |= {"command": ["sh", "-c", "mkdir -p /tmp/data/bucket; exec /tools/minio server /tmp/data"]}
    container |= {"volumeMounts": [{"name": "tools", "mountPath": "/tools"}]}
    container |= {"readinessProbe": {"httpGet": {"path": "/minio/health/cluster", "port": 9000}, "periodSeconds": 1}}
    pod = {"containers": [container], "volumes": [{"name": "tools", "hostPath": {"path": str(CLUSTER_TOOLS)}}]}
    team.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "minio", "labels": {"app": "minio"}}, "spec": pod}
    )
    team.kubectl("expose", "pod/minio", "--port=80", "--target-port=9000")
    keys = (
        "AWS_ACCESS_KEY_ID=inside",
        "AWS_SECRET_ACCESS_KEY=inside-password",
        f"AWS_ENDPOINT_URL=http://minio.{team.name}.svc",
    )
    team.kubectl("create", "secret", "generic", "mlt-store", *(f"--from-literal={pair}" for pair in keys))
    team.kubectl("create", "configmap", "mlt-store", "--from-literal=uri=s3://bucket/mlt")
    wait_for(lambda: has_ready_endpoint(team), "the Service to have its pod")
    return team


def test_the_cli_tunnels_to_a_store_inside_the_cluster(team_with_own_store, tmp_path):
    team = team_with_own_store
    (tmp_path / "data").mkdir()
    (tmp_path / "data/large").write_bytes(os.urandom(40_000_000))
    (tmp_path / "data/small").write_text("text")
    script = "cp $(dataDir)/* $(outputDir); echo x >$(checkpointDir)/state; echo trained"
    team.mlt("submit", "-", input=json.dumps(script_job(script, trainingData=str(tmp_path / "data"))))
    team.mlt("cp", team.wait("job", "Succeeded")["output"], tmp_path / "back")
    run("diff", "-r", tmp_path / "data", tmp_path / "back")
    assert len(team.mlt("checkpoints", "job").stdout.splitlines()) == 2
    assert team.logs("job", "--stored") == "[rank 0] trained\n"

    team.kubectl("delete", "pod/minio")
    wait_for(lambda: not has_ready_endpoint(team), "the Service to lose its pod")
    assert "it has no ready pod" in team.mlt("cp", tmp_path / "data", "s3://bucket", check=False).stderr


def test_large_code_and_local_data_are_sent_once_and_pinned(cluster, team, tmp_path):
    for name, size in {"code/weights": 2_000_000, "code/copy": 0, "code/.env": 1, "table.csv": 10}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(os.urandom(size))
    (tmp_path / "code/copy").write_bytes((tmp_path / "code/weights").read_bytes())
    (tmp_path / "code/go").write_text('#!/bin/sh\necho first $(ls -A . "$MLT_DATA_DIR")')
    (tmp_path / "code/go").chmod(0o755)
    job = script_job("", code="code", trainingData="table.csv")
    job["spec"]["command"] = ["./go"]
    (tmp_path / "job.json").write_text(json.dumps(job))

    def dry_run():
        """With the user's own settings, which a Secret that may not be read leaves in force."""
        config = json.loads(cluster.kubeconfig.read_text())
        config["users"][0]["user"]["as"] = "researcher"
        (cluster.folder / "researcher").write_text(json.dumps(config))
        with serving(lambda request: forward(request, cluster.minio)) as (url, seen):
            variables = cluster.minio.variables | {
                "AWS_ENDPOINT_URL": url,
                "KUBECONFIG": str(cluster.folder / "researcher"),
            }
            pinned = team.mlt("submit", tmp_path / "job.json", "--dry-run", env=variables).stdout
        return pinned, sorted(len(request.body) for request in seen if "/blobs/" in request.path)

    team.kubectl("create", "role", "reader", "--verb=get", "--resource=configmaps")
    team.kubectl("create", "rolebinding", "reader", "--role=reader", "--user=researcher")
    pinned, sent = dry_run()
    assert sent == [10, (tmp_path / "code/go").stat().st_size, 2_000_000]
    assert dry_run() == (pinned, [])
    (tmp_path / "code/go").write_text("#!/bin/sh\necho second")
    assert dry_run()[1] == [len("#!/bin/sh\necho second")]

    team.apply(pinned)
    team.wait("job", "Succeeded")
    assert team.logs("job") == "[rank 0] first .: copy go weights /mlt/work/data: table.csv\n"
    assert "[rank 0] second" in team.mlt("submit", tmp_path / "job.json", "--replace", "--follow").stdout


def test_many_small_files_of_code_travel_in_packs_of_which_an_edit_changes_one(cluster, team, tmp_path):
    for number in range(1500):
        (tmp_path / f"file-{number}").write_bytes(os.urandom(1500))
    (tmp_path / "file-large").write_bytes(os.urandom(100_000))
    job = json.dumps(script_job("ls -A | wc -l; cat file-* | md5sum", code=str(tmp_path)))
    team.mlt("submit", "-", "--dry-run", input=job)
    before = cluster.minio.keys(f"{team.bucket}/mlt/{team.name}/_uploads/blobs")
    (tmp_path / "file-700").write_bytes(os.urandom(1500))
    output = team.mlt("submit", "-", "--follow", input=job).stdout
    assert (
        len(before) < 30 and len(cluster.minio.keys(f"{team.bucket}/mlt/{team.name}/_uploads/blobs")) == len(before) + 1
    )
    assert (
        "] 1501\n" in output
        and run("sh", "-c", "cat file-* | md5sum", cwd=tmp_path, env={"LC_ALL": "C"}).stdout in output
    )


def test_local_data_with_no_store_to_take_it_is_refused(team_without_store, tmp_path):
    (tmp_path / "file").touch()
    done = team_without_store.mlt(
        "submit", "-", input=json.dumps(script_job("true", trainingData=str(tmp_path))), check=False
    )
    assert (done.returncode, team_without_store.mlt("list").stdout) == (2, "")
    assert "has no s3:// or gs:// store to upload it to" in done.stderr


@pytest.mark.usefixtures("default_class")
def test_a_replaced_job_finds_its_data_on_its_volume(cluster, team):
    for name in ("same", "edited"):
        cluster.minio.write(f"{team.bucket}/data/{name}", "old")
    job = script_job(
        "cd $(dataDir); pwd; stat -c %i same; cat edited",
        trainingData=f"{team.bucket}/data",
        volumes=[{"name": "disk", "size": "1Gi"}],
    )
    first = team.mlt("submit", "-", "--follow", input=json.dumps(job)).stdout
    cluster.minio.write(f"{team.bucket}/data/edited", "new")
    second = team.mlt("submit", "-", "--follow", "--replace", input=json.dumps(job)).stdout
    assert "/disk/mlt/data" in first
    assert second == first.replace("] old", "] new")


def test_staging_shows_its_progress_in_the_status(cluster, team, tmp_path):
    (tmp_path / "large").write_bytes(os.urandom(40_000_000))
    run(MLT, "cp", tmp_path / "large", f"{team.bucket}/data/", env=cluster.minio.variables)

    def stall_first_part(request):
        reply = forward(request, cluster.minio)
        if request.headers.get("range", "").startswith("bytes=0-"):
            reply.cut_after, reply.stall = 1000, True
        return reply

    with serving(stall_first_part, cluster.minio.host) as (url, _):
        team.kubectl("patch", "secret/mlt-store", "--patch", json.dumps({"stringData": {"AWS_ENDPOINT_URL": url}}))
        team.apply(script_job("true", trainingData=f"{team.bucket}/data"))
        team.wait(
            "job",
            lambda status: re.search(r"staging its data: 23.2.MB of 40.0.MB at .*/s, \d+s left", status["message"]),
        )
