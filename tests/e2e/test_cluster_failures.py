"""A job that waits or fails says why, and harms no other."""

import json
import socket
import ssl

import pytest

from tests.e2e.test_cluster import SMALLEST, script_job, trainer
from tests.harness.images import NO_LIBC
from tests.harness.local import shell
from tests.harness.tools import manifest, wait_for

ONCE = {"maxRestarts": 0}
FAILURES = {
    "exit code": (
        script_job("[ $RANK = 1 ] || sleep 600; echo last words; exit 3", nodes=2, recovery=ONCE),
        {"reason": "ExitCode", "rank": 1, "node": 1, "exitCode": 3, "output": "last words"},
        "rank 1 on node 1 exited with code 3",
    ),
    "out of memory": (
        script_job(
            "echo growing; exec dd if=/dev/zero of=/dev/null bs=300M", resources={"memory": "64Mi"}, recovery=ONCE
        ),
        {"reason": "OutOfMemory", "exitCode": 137},
        "ran out of memory; the limit is 64",
    ),
    "missing command": (
        manifest("job", image=NO_LIBC, command=["python", "train.py"]),
        {"reason": "CommandNotFound", "rank": 0},
        'the command "python" was not found',
    ),
    "setup": (
        script_job("true", setup=shell("echo no such package; exit 1"), recovery=ONCE),
        {"reason": "SetupFailed", "output": "no such package"},
        "setup on node 0 exited with code 1",
    ),
    "image": (
        script_job(
            "true", podTemplate={"spec": {"containers": [trainer(image="mlt.test/absent:1", imagePullPolicy="Never")]}}
        ),
        {"reason": "ImagePull"},
        "cannot pull the image mlt.test/absent:1",
    ),
    "refused pod": (
        script_job("true", podTemplate={"spec": {"hostNetwrk": True}}),
        {"reason": "PodRefused"},
        'unknown field "spec.hostNetwrk"',
    ),
    "missing account": (
        script_job("true", serviceAccountName="absent"),
        {"reason": "PodRefused"},
        '"absent" not found',
    ),
    "init container": (
        script_job(
            "true",
            recovery=ONCE,
            podTemplate={"spec": {"initContainers": [{"name": "mine", "image": NO_LIBC, "command": ["false"]}]}},
        ),
        {"reason": "ContainerFailed", "exitCode": 1},
        "container mine of pod job-0-",
    ),
    "missing data": (
        script_job("true", trainingData="s3://absent-bucket/x"),
        {"reason": "StagingFailed"},
        "does not exist",
    ),
    "local path": (script_job("true", code="."), {"reason": "InvalidSpec"}, "send the job with `mlt submit`"),
    "unknown runtime": (manifest("job", modelType="Forest"), {"reason": "InvalidSpec"}, "neural-network"),
}


@pytest.mark.parametrize(("job", "expected", "message"), FAILURES.values(), ids=FAILURES.keys())
def test_a_failed_job_names_the_cause_and_frees_its_pods(team, job, expected, message):
    team.apply(job)
    status = team.wait("job", "Failed")
    assert {key: status["lastFailure"].get(key) for key in expected} == expected
    assert message in status["message"]
    assert team.mlt("wait", "job", check=False).returncode == 1
    wait_for(
        lambda: all(pod["status"]["phase"] == "Succeeded" for pod in team.pods("job").values()),
        lambda: team.describe("job"),
    )


def test_a_pull_that_may_yet_work_is_explained_and_a_mended_job_starts_over(team):
    team.apply(manifest("job", image="10.88.0.1:9/absent:1", command=["true"]))
    team.wait("job", lambda status: "cannot pull the image 10.88.0.1:9/absent:1" in status["message"])
    team.apply(manifest("job", image=NO_LIBC, command=["true"]))
    team.wait("job", "Succeeded")


def test_a_missing_secret_is_named_until_it_is_there(team):
    team.apply(script_job("true", secrets=["late"]))
    team.wait("job", lambda status: 'secret "late" not found' in status["message"])


def test_a_full_quota_makes_a_job_wait(team):
    team.kubectl("create", "quota", "small", "--hard=pods=0")
    team.apply(script_job("true"))
    assert "quota" in team.wait("job", "Queued")["message"]
    team.kubectl("delete", "quota", "small")
    team.wait("job", "Succeeded")


@pytest.mark.parametrize("spec", [{"nodes": 0}, {"nodse": 2}, {"deadline": "soon"}, {"launch": "perPod"}])
def test_the_crd_refuses_what_it_can_see(team, spec):
    assert next(iter(spec)) in team.apply(script_job("true", **spec), check=False).stderr


def test_odd_jobs_harm_no_other(cluster, team):
    operator = cluster.operator_pids()
    nested = '{"a":' * 3000 + "1" + "}" * 3000
    odd = {"big": '{"seed": 12345678901234567890}', "nul": '{"a\\u0000": "\\u0000"}', "deep": nested}
    for name, hyperparameters in odd.items():
        text = json.dumps(script_job("true", name=name, hyperparameters="HERE")).replace('"HERE"', hyperparameters)
        team.kubectl("create", "--raw", f"/apis/mlt.dev/v1alpha1/namespaces/{team.name}/mltrainings", "-f-", input=text)
    templates = [
        {"spec": {"containers": None, "initContainers": None}},
        {"spec": {"$patch": "replace", "volumes": [1]}},
    ]
    for index, template in enumerate(templates):
        team.kubectl(
            "create", "-f-", input=json.dumps(script_job("true", name=f"template-{index}", podTemplate=template))
        )
    team.apply(script_job("true"))
    team.wait("job", "Succeeded")
    assert "nested deeper" in team.wait("deep", "Failed")["message"]
    assert cluster.operator_pids() == operator


def test_jobs_in_the_operators_namespace_are_refused(cluster):
    cluster.kubectl("-n", "mlt-system", "create", "-f-", input=json.dumps(script_job("true")))
    cluster.kubectl("-n", "mlt-system", "wait", "mlt/job", "--for=condition=Failed")
    assert "operator's own namespace" in cluster.get("-n", "mlt-system", "mlt", "job")["status"]["message"]
    cluster.kubectl("-n", "mlt-system", "delete", "mlt/job")


def test_only_a_jobs_own_pod_is_let_in(cluster, team):
    team.apply(script_job("sleep 600"))
    team.wait("job", "Running")
    pod = team.pods("job")[0]["metadata"]["name"]
    address = cluster.leader()["status"]["podIP"]

    def answer(hello):
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        with context.wrap_socket(socket.create_connection((address, 7443), timeout=10)) as stream:
            try:
                stream.sendall(hello.encode() + b"\n")
                return stream.recv(100)
            except (ConnectionError, ssl.SSLError):
                return b""

    def with_token(*flags):
        token = team.kubectl("create", "token", "default", *flags).stdout
        return answer(json.dumps({"hello": {"protocol": 1, "token": token.strip()}}))

    bound, audience = ("--bound-object-kind=Pod", f"--bound-object-name={pod}"), "--audience=mlt.dev/operator"
    assert (answer("not json"), answer("x" * 100_000), with_token(audience), with_token(*bound)) == (b"",) * 4
    assert with_token(audience, *bound).startswith(b'{"welcome"')


def test_a_built_in_job_with_no_place_for_its_model_waits_without_pods(cluster, team_without_store, digits_csv):
    team = team_without_store
    cluster.minio.put(digits_csv, f"{team.bucket}/dataset/digits.csv")
    team.apply(SMALLEST.format(data=f"{team.bucket}/dataset"))
    assert "give the namespace a store" in team.wait("example-training-job", "Queued")["message"]
    assert team.pods("example-training-job") == {}
    team.add_store()
    team.wait("example-training-job", "Running")


def test_a_job_whose_output_has_no_place_has_not_succeeded(team_without_store):
    team_without_store.apply(script_job("echo model >$(outputDir)/model"))
    status = team_without_store.wait("job", lambda status: "has no place for them" in status["message"])
    assert status["phase"] == "Running"
    assert [condition["status"] for condition in status["conditions"] if condition["type"] == "Durable"] == ["False"]
