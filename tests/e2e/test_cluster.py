"""Jobs on real kubelets: the usual way, the pod's fields, and the commands."""

import json
import re

import pytest
import yaml

from tests.harness.images import NO_LIBC, PYTHON_POD, WITH_LIBC
from tests.harness.local import digest_under_torchrun, digests, shell
from tests.harness.tools import MLT, manifest, run, wait_for

SMALLEST = """
apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {{name: example-training-job}}
spec:
  modelType: Neural Network
  trainingData: {data}
  hyperparameters: {{learningRate: 0.01, batchSize: 100}}
"""


def script_job(script, name="job", **spec):
    return manifest(name, image=NO_LIBC, command=shell(script), **spec)


def trainer(**fields):
    return {"name": "trainer", **fields}


def test_the_smallest_manifest_puts_a_model_in_the_bucket(cluster, team, digits_csv):
    cluster.minio.put(digits_csv, f"{team.bucket}/dataset/digits.csv")
    team.apply(SMALLEST.format(data=f"{team.bucket}/dataset"))
    team.kubectl("wait", "mlt/example-training-job", "--for=condition=Succeeded", "--timeout=90s")
    output = team.status("example-training-job")["output"]
    assert output.startswith(f"{team.bucket}/mlt/{team.name}/example-training-job/")
    assert cluster.minio.keys(output) == ["model.json", "model.pt"]
    assert json.loads(cluster.minio.read(f"{output}/model.json"))["heldOut"]["accuracy"] >= 0.95
    for table in (team.kubectl("get", "mlt").stdout, team.mlt("list").stdout):
        heading, row = (line.split() for line in table.splitlines())
        assert heading == ["NAME", "PHASE", "NODES", "STEP", "RESTARTS", "AGE"]
        assert row[:5] == ["example-training-job", "Succeeded", "1", "300", "0"]


def test_ddp_across_two_nodes_through_mlts_own_commands(cluster, team):
    followed = team.submit_python("ddp", "regression.py", "--steps", 150, "--pause", 0, nodes=2, flags=["--follow"])
    assert digests(followed.stdout) == [digest_under_torchrun(150)] * 2
    assert len({pod["spec"]["nodeName"] for pod in team.pods("ddp").values()}) == 2
    assert team.mlt("wait", "ddp").returncode == 0
    assert re.search(r"Phase: +Succeeded\n(.*\n)*Progress: +step 150, loss", team.mlt("status", "ddp").stdout)
    assert {line[:8] for line in team.logs("ddp", "--rank=1").splitlines()} == {"[rank 1]"}
    assert f"{team.name}   ddp" in re.sub(" {3,}", "   ", run(MLT, "list", "-A").stdout)

    stored = cluster.minio.keys(team.bucket)
    team.mlt("delete", "ddp", "--wait")
    assert team.pods("ddp") == {}
    wait_for(lambda: "ddp-code" not in team.kubectl("get", "configmaps").stdout, "the code to be collected")
    assert cluster.minio.keys(team.bucket) == stored
    assert len(team.mlt("checkpoints", "ddp").stdout.splitlines()) > 1
    assert 'there is no job "ddp"' in team.mlt("status", "ddp", check=False).stderr


def test_submit_sends_code_without_what_git_ignores_and_replace_starts_the_edit(team, tmp_path):
    for name, text in {
        ".gitignore": "*.bin\n",
        "big.bin": "x",
        ".env": "x",
        "lib/a.py": "",
        "go": "#!/bin/sh\nfind . -type f",
    }.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(text)
    (tmp_path / "code/go").chmod(0o755)
    (tmp_path / "job.json").write_text(json.dumps(manifest("job", image=NO_LIBC, code="code", command=["./go"])))
    output = team.mlt("submit", tmp_path / "job.json", "--follow").stdout
    assert sorted(re.findall(r"\] \./(.*)", output)) == [".gitignore", "go", "lib/a.py"]

    (tmp_path / "code/go").write_text("#!/bin/sh\necho edited")
    assert "exists already" in team.mlt("submit", tmp_path / "job.json", check=False).stderr
    assert "[rank 0] edited" in team.mlt("submit", tmp_path / "job.json", "--replace", "--follow").stdout
    objects = list(yaml.safe_load_all(team.mlt("submit", tmp_path / "job.json", "--dry-run").stdout))
    assert objects[1]["spec"]["code"] == f"configmap://{objects[0]['metadata']['name']}"


def test_values_survive_the_api_server(team):
    job = """
apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: %s}
spec:
  image: mlt.test/busybox:1
  command: [sh, -c, 'echo "$@" $N $MLT_HYPERPARAMETERS', sh, 3, 0.5, %s]
  env: {"N": 8}
  hyperparameters: {%s}
"""
    team.mlt(
        "submit",
        "-",
        input=job % ("by-mlt", "$(a), $(b), $(c), $(d)", "a: 1e-4, b: 1.10, c: 123456789012345678901, d: no"),
    )
    team.apply(job % ("by-kubectl", "$(a)", "a: 0.25"))
    team.mlt("wait", "by-mlt")
    team.mlt("wait", "by-kubectl")
    as_json = '{"a":1e-4,"b":1.10,"c":123456789012345678901,"d":"no"}'
    assert team.logs("by-mlt") == f"[rank 0] 3 0.5 1e-4 1.10 123456789012345678901 no 8 {as_json}\n"
    assert team.logs("by-kubectl") == '[rank 0] 3 0.5 0.25 8 {"a":0.25}\n'


def test_setup_secrets_and_the_pod_fields(cluster, team):
    team.kubectl("create", "secret", "generic", "token", "--from-literal=HF_TOKEN=hunter2")
    team.kubectl("create", "serviceaccount", "trainer")
    team.kubectl("create", "priorityclass", team.name, "--value=10")
    fields = {
        "nodeSelector": {"kubernetes.io/hostname": "node3"},
        "serviceAccountName": "trainer",
        "priorityClassName": team.name,
    }
    template = {
        "metadata": {"labels": {"team": "a", "mlt.dev/training": "other"}},
        "spec": {"restartPolicy": "Always", "containers": [trainer(env=[{"name": "EXTRA", "value": "extra"}])]},
    }
    job = script_job(
        "echo $HF_TOKEN $EXTRA $(cat /tmp/prepared) $(hostname)",
        setup=shell("echo once >>/tmp/prepared"),
        processesPerNode=2,
        secrets=["token"],
        imagePullSecrets=["registry"],
        resources={"cpu": 0.5, "memory": "256Mi", "disk": "1Gi"},
        podTemplate=template,
        **fields,
    )
    team.apply(job)
    status = team.wait("job", "Succeeded")
    assert team.logs("job").count("hunter2 extra once job-0\n") == 2
    pod = team.pods("job")[0]
    assert {name: pod["spec"][name] for name in fields} == fields
    assert (pod["spec"]["imagePullSecrets"], pod["metadata"]["labels"]["team"]) == ([{"name": "registry"}], "a")
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {
        "cpu": "500m",
        "memory": "256Mi",
        "ephemeral-storage": "1Gi",
    }
    assert pod["status"]["qosClass"] == "Guaranteed"
    assert "hunter2" not in json.dumps([status, pod])
    assert cluster.minio.password not in json.dumps([status, pod])


def test_no_libc_no_root_and_a_read_only_root_under_the_restricted_level(cluster, team):
    team.kubectl("label", "namespace", team.name, "pod-security.kubernetes.io/enforce=restricted")
    cluster.minio.write(f"{team.bucket}/data/file", "payload")
    locked = {
        "runAsUser": 4321,
        "runAsNonRoot": True,
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
    }
    locked |= {"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}
    preload = [{"name": "LD_PRELOAD", "value": "/bin/busybox"}]
    script = "id -u; env; mktemp; ls /lib; cp $(dataDir)/file $(outputDir)"
    template = {"spec": {"containers": [trainer(securityContext=locked, env=preload)]}}
    team.apply(script_job(script, trainingData=f"{team.bucket}/data", podTemplate=template))
    assert cluster.minio.read(team.wait("job", "Succeeded")["output"] + "/file") == "payload"
    log = team.logs("job")
    assert all(
        line in log for line in ("] 4321\n", "] LD_PRELOAD=/bin/busybox\n", "/mlt/work/tmp/tmp.", "/lib: No such file")
    )
    assert not re.search("MLT_AGENT|LD_LIBRARY|AWS_(ACCESS|SECRET|ENDPOINT)|SSL_|ld.so", log)


def test_the_store_is_reached_by_its_dns_name_with_the_jobs_own_credentials(cluster, team_without_store):
    team = team_without_store
    host, port = cluster.minio.address.split(":")
    team.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s3"}, "spec": {"ports": [{"port": int(port)}]}}
    )
    slice_name = {"name": "s3", "labels": {"kubernetes.io/service-name": "s3"}}
    endpoints = {
        "addressType": "IPv4",
        "endpoints": [{"addresses": [host]}],
        "ports": [{"port": int(port), "name": ""}],
    }
    team.apply({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": slice_name} | endpoints)
    variables = cluster.minio.variables | {"AWS_ENDPOINT_URL": f"http://s3:{port}"}
    team.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine"}, "stringData": variables})
    team.apply(script_job("echo model >$(outputDir)/m", storeCredentials="mine", output=f"{team.bucket}/models"))
    team.wait("job", "Succeeded")
    assert cluster.minio.read(f"{team.bucket}/models/m") == "model\n"


def test_a_data_loader_gets_more_than_64_mib_of_shared_memory(team):
    script = """
import torch
batches = list(torch.utils.data.DataLoader(range(8), num_workers=2, collate_fn=lambda _: torch.ones(8_000_000)))
print("shared", sum(batch.nbytes for batch in batches if batch.is_shared()))
"""
    team.apply(manifest("job", image=WITH_LIBC, command=["python", "-c", script], podTemplate=PYTHON_POD))
    team.wait("job", "Succeeded")
    assert "shared 256000000" in team.logs("job")


@pytest.fixture
def gpus(cluster):
    """Two GPUs on node2, for scheduling only, behind the taint that clouds put on GPU nodes."""

    cluster.advertise_gpus("node2", 2)
    cluster.kubectl("taint", "node", "node2", "nvidia.com/gpu=present:NoSchedule")
    yield
    cluster.kubectl("taint", "node", "node2", "nvidia.com/gpu-")
    cluster.advertise_gpus("node2", 0)


@pytest.mark.usefixtures("gpus")
@pytest.mark.parametrize("sidecar", ["exec sleep 100000", "trap '' TERM; sleep 100000"], ids=["plain", "deaf"])
def test_a_sidecar_that_never_exits_holds_no_gpu(team, sidecar):
    template = {
        "spec": {"containers": [{"name": "proxy", "image": NO_LIBC, "command": shell(sidecar)}], "tolerations": []}
    }
    team.apply(script_job("true", name="first", resources={"gpu": 2}, podTemplate=template))
    team.wait("first", "Succeeded")
    team.apply(script_job("echo $WORLD_SIZE", name="second", resources={"gpu": 2}))
    team.wait("second", "Succeeded", timeout=60)
    assert team.logs("second").count("] 2\n") == 2
    assert team.pods("second")[0]["spec"]["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": "2"}


def test_the_longest_name_works_and_a_longer_one_is_refused(team):
    name = "7." + "a" * 61
    team.apply(script_job("true", name=name))
    team.wait(name, "Succeeded")
    assert "63" in team.apply(script_job("true", name=name + "a"), check=False).stderr


def test_a_started_job_keeps_its_spec(team):
    team.apply(script_job("sleep 600"))
    team.wait("job", "Running")
    assert (
        "spec.command cannot change once the job has started" in team.apply(script_job("sleep 60"), check=False).stderr
    )
    team.apply(script_job("sleep 600", deadline="1s"))
    assert team.wait("job", "Failed")["lastFailure"]["reason"] == "DeadlineExceeded"


def test_wait_gives_up_in_time_and_says_where_the_job_is(team):
    team.apply(script_job("true", resources={"gpu": 8}))
    assert "Insufficient nvidia.com/gpu" in team.wait("job", "Queued")["message"]
    waited = team.mlt("wait", "job", "--timeout=200ms", check=False)
    assert waited.returncode == 1
    assert "cannot be scheduled" in waited.stderr


def test_the_operator_can_do_no_more_than_it_needs(cluster):
    def may(*action):
        return (
            cluster.kubectl(
                "auth", "can-i", *action, "--as=system:serviceaccount:mlt-system:mlt-operator", check=False
            ).returncode
            == 0
        )

    assert may("create", "pods", "-n", "default")
    forbidden = [
        "get secrets",
        "list secrets",
        "list configmaps",
        "create pods --subresource=exec",
        "update mltrainings",
        "update nodes",
        "delete persistentvolumeclaims",
    ]
    assert [action for action in forbidden if may(*action.split(), "-n", "default")] == []
    assert not may("list", "secrets", "-n", "mlt-system")
