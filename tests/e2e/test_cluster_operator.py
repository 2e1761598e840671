"""The operator in production."""

import base64
import contextlib
import datetime
import json
import os
import signal
import socket
import urllib.request

from tests.e2e.test_cluster import script_job
from tests.e2e.test_cluster_recovery import resumed_from, start_counter, uids
from tests.harness.images import NO_LIBC
from tests.harness.tools import manifest, process_file, wait_for


def replace_leader(cluster, kill=False):
    old = cluster.leader()["metadata"]["name"]
    for pid in cluster.operator_pids() if kill else ():
        if f"HOSTNAME={old}" in process_file(pid, "environ"):
            os.kill(pid, signal.SIGKILL)
    with cluster.only_node1():
        cluster.kubectl("-n", "mlt-system", "delete", "pod", old)
        cluster.kubectl("-n", "mlt-system", "rollout", "status", "deployment/mlt-operator")
    wait_for(lambda: (leader := cluster.leader()) and leader["metadata"]["name"] != old, "another leader")


def metrics(cluster):
    with urllib.request.urlopen(f"http://{cluster.leader()['status']['podIP']}:8080/metrics") as reply:
        lines = [line.rsplit(" ", 1) for line in reply.read().decode().splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in lines}


def test_killing_the_leader_amid_a_burst_makes_no_pod_twice(cluster, team):
    start_counter(team)
    before = uids(team)
    jobs = [script_job("true", name=f"burst-{index}", nodes=4, nodeSelector={"absent": "yes"}) for index in range(30)]
    team.kubectl("create", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs}))
    replace_leader(cluster, kill=True)
    team.wait("burst-29", lambda status: "node affinity/selector" in status["message"])

    def names():
        return [name for name in team.kubectl("get", "pods", "-oname").stdout.split() if "burst" in name]

    wait_for(lambda: len(names()) >= 120, "all pods")
    assert len(names()) == 120 and all(name.endswith("0") for name in names())
    step = team.status("job")["checkpoint"]["step"]
    status = team.wait("job", lambda status: status["checkpoint"]["step"] > step)
    assert (status["attempt"], uids(team)) == (0, before)


def test_the_certificate_is_renewed_and_agents_follow(cluster, team):
    def secret():
        return cluster.get("-n", "mlt-system", "secret", "mlt-operator-tls")["data"]

    def age(days_left):
        end = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days_left)).strftime("%FT%TZ")
        cluster.kubectl(
            "-n", "mlt-system", "patch", "secret/mlt-operator-tls", "-p", json.dumps({"stringData": {"tls.end": end}})
        )
        replace_leader(cluster)

    first = secret()
    age(1000)
    second = wait_for(lambda: secret().get("next.crt"), "the next certificate")
    assert secret()["tls.crt"] == first["tls.crt"]
    start_counter(team)
    age(10)
    wait_for(lambda: secret()["tls.crt"] == second, "it to be served")
    os.kill(team.worker_pid(0), signal.SIGKILL)
    assert team.wait("job", "Failed")["lastFailure"]["reason"] == "Signal"
    assert base64.b64decode(secret()["peers"]) == base64.b64decode(first["peers"])


def test_events_metrics_and_logs_tell_of_a_restart_that_idle_visitors_do_not_delay(cluster, team):
    start_counter(team, recovery={"maxRestarts": 1})
    before = metrics(cluster)
    with contextlib.ExitStack() as stack:
        address = (cluster.leader()["status"]["podIP"], 7443)
        visitors = [stack.enter_context(socket.create_connection(address, timeout=30)) for _ in range(300)]
        assert visitors[-1].recv(1) == b""
        os.kill(team.worker_pid(1), signal.SIGKILL)
        assert resumed_from(team, 1) >= 3
        assert visitors[0].recv(1) == b""

    status = team.wait("job", lambda status: status["history"][-1].get("trainingAt"))
    assert [run.get("reason") for run in status["history"]] == ["Signal", None]
    assert status["history"][0]["trainingAt"] < status["history"][0]["keptUntil"] <= status["history"][0]["endedAt"]
    after = metrics(cluster)
    assert after["mlt_recovery_seconds_count"] == before["mlt_recovery_seconds_count"] + 1
    assert after['mlt_jobs{phase="Running"}'] >= 1 and after["mlt_queue_wait_seconds_count"] >= 1
    assert 0 < after[f'mlt_job_goodput_ratio{{namespace="{team.name}",name="job"}}'] <= 1
    assert "Restarting because rank 1 on node 1 was killed" in team.kubectl("events", "--for=mlt/job").stdout
    log = cluster.kubectl("-n", "mlt-system", "logs", cluster.leader()["metadata"]["name"]).stdout
    assert {entry["level"] for entry in map(json.loads, log.splitlines()) if entry.get("namespace") == team.name} == {
        "info",
        "warning",
    }


def test_an_idle_job_is_not_written_and_a_finished_one_expires(cluster, team):
    team.apply(script_job("echo step=1; exec sleep 600", name="idle"))
    team.wait("idle", lambda status: "progress" in status)
    version = cluster.get("-n", team.name, "mlt", "idle")["metadata"]["resourceVersion"]
    team.apply(script_job("true", ttlAfterFinished="3s"))
    team.wait("job", "Succeeded")
    wait_for(lambda: not cluster.get("-n", team.name, "mlt", "job"), "the job to expire", pause=0.5)
    assert cluster.get("-n", team.name, "mlt", "idle")["metadata"]["resourceVersion"] == version


def test_a_running_job_keeps_the_runtime_that_it_started_with(cluster, team):
    def runtime(word):
        spec = {
            "image": NO_LIBC,
            "command": ["sh", "-c", f"echo {word} $(rate) $(depth) $WHO; exec sleep 600"],
            "hyperparameters": {"rate": 1, "depth": 2},
        }
        spec["podTemplate"] = {"spec": {"containers": [{"name": "trainer", "env": [{"name": "WHO", "value": word}]}]}}
        return {"apiVersion": "mlt.dev/v1alpha1", "kind": "MLRuntime", "metadata": {"name": team.name}, "spec": spec}

    team.apply(manifest("job", modelType=team.name, hyperparameters={"rate": 5}))
    assert "unknown runtime" in team.wait("job", "Failed")["message"]
    team.apply(runtime("old"))
    wait_for(lambda: "old 5 2 old" in team.logs("job"), lambda: team.describe("job"), pause=0.3)
    team.apply(runtime("new"))
    team.apply(manifest("later", modelType=team.name))
    team.kubectl("delete", "pods", "--selector=mlt.dev/training=job")
    team.wait("job", lambda status: status["attempt"] == 1)
    wait_for(lambda: "old 5 2 old" in team.logs("job") and "new 1 2 new" in team.logs("later"), "both", pause=0.3)
    team.kubectl("delete", "mlruntime", team.name)


def test_a_jobs_policy_opens_egress_only_where_the_namespace_denies_it(cluster, team):
    def policy():
        return cluster.get("-n", team.name, "networkpolicies", "--selector=mlt.dev/training=job")["items"][0]["spec"]

    team.kubectl("label", "namespace", team.name, "pod-security.kubernetes.io/enforce=restricted")
    team.apply(script_job("id -u; touch $HOME/file; exec sleep 600"))
    team.wait("job", "Running")
    own = {"matchLabels": {"mlt.dev/training": "job"}}
    assert policy() == {"podSelector": own, "policyTypes": ["Ingress"], "ingress": [{"from": [{"podSelector": own}]}]}
    denial = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    team.apply(
        {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}, "spec": denial}
    )
    rules = wait_for(lambda: policy().get("egress"), "rules for egress")
    assert [[port["port"] for port in rule.get("ports", [])] for rule in rules] == [[], [7443], [9000], [53, 53]]
    wait_for(lambda: team.logs("job") == "[rank 0] 65532\n", lambda: team.describe("job"))
