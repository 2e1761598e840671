"""Losing workers, pods, nodes and the control plane."""

import json
import os
import re
import signal
import time

from tests.e2e.test_cluster import script_job
from tests.harness.local import digest_under_torchrun, digests, steps
from tests.harness.namespace import one_pod_a_node
from tests.harness.tools import process_file, stop, wait_for

# Node 0 alone saves, and both nodes say what they were given.
COUNTER = """
cd $MLT_CHECKPOINT_DIR; n=$(cat count 2>/dev/null || echo 0); echo attempt $MLT_ATTEMPT from $n
while :; do n=$((n + 1)); echo step=$n; [ $RANK = 1 ] || { echo $n >count; touch .mlt-commit; }; sleep 0.2; done
"""
NO_OWN_FAILURES = {"maxRestarts": 0}


def start_counter(team, **spec):
    team.apply(
        script_job(
            COUNTER,
            **{"nodes": 2, "recovery": NO_OWN_FAILURES, "podTemplate": one_pod_a_node("job", {"spec": {}})} | spec,
        )
    )
    return team.wait("job", lambda status: status.get("checkpoint", {}).get("step", 0) >= 3)


def resumed_from(team, attempt, ranks=2):
    """The count that every rank of that attempt began with."""

    def find():
        counts = re.findall(rf"attempt {attempt} from (\d+)", team.logs("job"))
        return counts if len(counts) == ranks else None

    (count,) = set(wait_for(find, lambda: team.describe("job"), pause=0.2))
    return int(count)


def is_listening(pid):
    """On the agents' port, 7443."""
    return re.search(r":1D13 0+:0000 0A", process_file(pid, "net/tcp6") + process_file(pid, "net/tcp"))


def uids(team):
    return {node: pod["metadata"]["uid"] for node, pod in team.pods("job").items()}


def test_a_killed_worker_restarts_in_the_same_pods_from_its_peers_checkpoint(team_without_store):
    team = team_without_store
    team.submit_python("job", "regression.py", "--steps", 150, "--pause", 0.04, nodes=2)
    team.wait("job", lambda status: "checkpoint" in status)
    before = uids(team)
    os.kill(team.worker_pid(1), signal.SIGKILL)
    status = team.wait("job", "Succeeded")
    assert (status["restarts"], status["lastFailure"]["rank"], uids(team)) == (1, 1, before)
    assert digests(team.logs("job")) == [digest_under_torchrun(150)] * 2
    assert [step.step for step in steps(team.logs("job", "--rank=1"))].count(1) == 1


def test_an_evicted_pod_saves_and_only_it_is_replaced(team):
    options = ("--steps", 150, "--pause", 0.04, "--save-every", 1000, "--save-on-term", "--save-seconds", 1.5)
    team.submit_python("job", "regression.py", *options, nodes=2, recovery=NO_OWN_FAILURES)
    team.wait("job", lambda status: "progress" in status)
    before, pod = uids(team), team.pods("job")[0]["metadata"]["name"]
    eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
    team.kubectl("create", "--raw", f"/api/v1/namespaces/{team.name}/pods/{pod}/eviction", "-f-", input=eviction)
    status = team.wait("job", "Succeeded")
    assert (status["lastFailure"]["reason"], status["lastFailure"]["node"]) == ("Evicted", 0)
    assert uids(team)[0] != before[0] and uids(team)[1] == before[1]
    assert [step.step for step in steps(team.logs("job", "--rank=1"))] == list(range(1, 151))
    assert digests(team.logs("job")) == [digest_under_torchrun(150)] * 2
    assert "[rank 0] saved on request" in team.logs("job", "--attempt=0")


def test_no_attempt_starts_in_an_evicted_pod_whose_kubelet_is_slow(cluster, team):
    start_counter(team)
    pod = team.pods("job")[1]
    name = pod["metadata"]["name"]
    (kubelet,) = cluster.find_processes(lambda pid: process_file(pid, "comm") == "kubelet\n", [pod["spec"]["nodeName"]])
    os.kill(kubelet, signal.SIGSTOP)
    try:
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        team.kubectl("create", "--raw", f"/api/v1/namespaces/{team.name}/pods/{name}/eviction", "-f-", input=eviction)
        team.wait("job", lambda status: status["attempt"] == 1)
    finally:
        os.kill(kubelet, signal.SIGCONT)
    wait_for(lambda: not cluster.get("-n", team.name, "pod", name), "the pod to go")
    status = team.wait("job", "Running")
    assert (status["attempt"], status["lastFailure"]["reason"]) == (1, "Evicted")


def test_a_node_that_is_cut_off_is_replaced_and_its_worker_cannot_come_back(cluster, team_without_store):
    """Without a store, so the checkpoint has to come from the node that mirrors the lost one."""
    team = team_without_store
    cluster.kubectl("cordon", "node1")
    try:
        start_counter(team)
    finally:
        cluster.kubectl("uncordon", "node1")
    name, old_worker = team.pods("job")[0]["spec"]["nodeName"], team.worker_pid(0)
    cluster.nodes[name].set_connected(False)
    try:
        status = team.wait("job", lambda status: status["attempt"] == 1)
        assert {
            condition["type"]: condition["status"] for condition in cluster.get("node", name)["status"]["conditions"]
        }["Ready"] == "True"
    finally:
        cluster.nodes[name].set_connected(True)
    assert (status["lastFailure"]["reason"], team.pods("job")[0]["spec"]["nodeName"]) == ("NodeLost", "node1")
    assert resumed_from(team, 1) >= 2
    wait_for(lambda: old_worker not in cluster.nodes[name].processes(), "the old worker to be ended")
    assert team.status("job")["attempt"] == 1


def test_losing_the_operator_and_the_api_server_restarts_nothing(cluster, team):
    start_counter(team)
    worker = team.worker_pid(0)
    stop(cluster.servers["kube-apiserver"])
    try:
        wait_for(lambda: not any(map(is_listening, cluster.operator_pids())), "the operator to give up its lease")
    finally:
        cluster.start_api_server()
    step = team.status("job")["checkpoint"]["step"]
    status = team.wait("job", lambda status: status["checkpoint"]["step"] > step + 40 and status["nodes"] == "2/2")
    assert (status["attempt"], team.worker_pid(0)) == (0, worker)


def test_a_killed_agent_comes_back_in_its_pod(team):
    start_counter(team, recovery={"maxRestarts": 1})
    before = uids(team)
    team.kill_agent(0)
    assert resumed_from(team, 1) >= 3
    assert (team.status("job")["lastFailure"]["exitCode"], uids(team)) == (137, before)


def test_suspend_frees_the_pods_and_resume_goes_on(team):
    start_counter(team)
    team.mlt("suspend", "job")
    team.mlt("wait", "job", "--for=Suspended")
    wait_for(lambda: "job-" not in team.kubectl("get", "pods").stdout, "the pods to go")
    step = team.status("job")["checkpoint"]["step"]
    assert f"step={step}\n" in team.logs("job")
    team.mlt("resume", "job")
    assert abs(resumed_from(team, 1) - step) <= 1
    assert team.status("job")["restarts"] == 0


def test_a_resubmitted_job_resumes_only_the_same_experiment(team):
    start_counter(team)
    team.mlt("delete", "job", "--wait")
    start_counter(team)
    assert resumed_from(team, 0) >= 2
    team.mlt("delete", "job", "--wait")
    team.apply(script_job(COUNTER, hyperparameters={"rate": 2}))
    assert "hyperparameters.rate was not set and is now 2" in team.wait("job", "Failed")["message"]


def test_two_jobs_that_name_one_store_keep_apart(cluster, team):
    for name in ("a", "b"):
        team.apply(
            script_job(
                f"echo {name} >$(checkpointDir)/state", name=name, checkpoints={"store": f"{team.bucket}/shared"}
            )
        )
    for name in ("a", "b"):
        assert cluster.minio.read(team.wait(name, "Succeeded")["checkpoint"]["uri"] + "/state") == f"{name}\n"


def test_hold_on_failure_keeps_the_pod_for_a_look(team):
    team.apply(script_job("echo clue >/tmp/clue; exit 1", recovery={"maxRestarts": 0, "holdOnFailure": "6s"}))
    team.wait("job", "Failed")
    wait_for(lambda: team.pods("job")[0]["status"]["phase"] == "Running", "the pod")
    time.sleep(1)
    assert team.kubectl("exec", team.pods("job")[0]["metadata"]["name"], "--", "cat", "/tmp/clue").stdout == "clue\n"
    wait_for(lambda: team.pods("job")[0]["status"]["phase"] == "Succeeded", "the pod to end")


def test_outgrowing_the_disk_counts_against_the_job(team):
    script = "head -c 80000000 /dev/zero >/mlt/work/big; exec sleep 600"
    team.apply(script_job(script, resources={"disk": "60Mi"}, recovery=NO_OWN_FAILURES))
    status = team.wait("job", "Failed")
    assert (status["lastFailure"]["reason"], status["restarts"]) == ("OutOfDisk", 0)


def test_with_no_store_a_claim_of_the_default_class_keeps_everything(team_without_store, default_class):
    team = team_without_store
    start_counter(team, nodes=1)
    team.kubectl("delete", "pod", "--all")
    assert resumed_from(team, 1, ranks=1) >= 3
    team.mlt("delete", "job", "--wait")
    team.apply(script_job("cp $(checkpointDir)/count $(outputDir)", checkpoints={"resume": "always"}))
    status = team.wait("job", "Succeeded")
    assert [condition["status"] for condition in status["conditions"] if condition["type"] == "Durable"] == ["True"]
    assert [int(path.read_text()) >= 3 for path in default_class.glob("output/*/count")] == [True]


def test_a_claim_holds_data_checkpoints_and_output(team, default_class):
    (default_class / "set").mkdir(parents=True)
    (default_class / "set/file").write_text("payload")
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    team.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "disk"}, "spec": claim})
    places = {
        "trainingData": "pvc://disk/set",
        "output": "pvc://disk/out",
        "checkpoints": {"store": "pvc://disk/saves"},
    }
    script = "cp $(dataDir)/file $(checkpointDir); cp /shared/set/file $(outputDir)"
    team.apply(script_job(script, volumes=[{"name": "shared", "claim": "disk"}], **places))
    team.wait("job", "Succeeded")
    assert (default_class / "out/file").read_text() == "payload"
    assert [path.read_text() for path in default_class.glob(f"saves/{team.name}/job/checkpoints/*/file")] == ["payload"]


def test_running_out_of_memory_is_charged_once_and_the_job_goes_on_in_its_pod(team):
    """On cgroup v2 the kernel kills the agent along with the worker."""
    script = "[ $MLT_ATTEMPT = 1 ] || exec dd if=/dev/zero of=/dev/null bs=300M"
    team.apply(script_job(script, resources={"memory": "64Mi"}, recovery={"maxRestarts": 1}))
    status = team.wait("job", "Succeeded")
    assert (status["restarts"], status["lastFailure"]["reason"]) == (1, "OutOfMemory")
    assert team.pods("job")[0]["metadata"]["name"].endswith("0")
