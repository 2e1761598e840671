"""Jobs that want the same GPUs, with the real scheduler. node2 and node3 advertise one each."""

import json
import re

import pytest

from tests.e2e.test_cluster import script_job
from tests.harness.tools import wait_for

FOR_EVER = "exec sleep 600"
# Every rank keeps a shard, and says which ones it was given.
SHARDS = """
cd $MLT_CHECKPOINT_DIR; n=$(cat shard-0 2>/dev/null || echo 0)
parts=$(ls ${MLT_INPUT_PART:-/nothing} 2>/dev/null)
echo "attempt $MLT_ATTEMPT: rank $RANK of $WORLD_SIZE from $n with" $(ls) on $parts
while :; do n=$((n + 1)); echo step=$n; [ $((n % 5)) != 1 ] || echo $n >shard-$RANK; sleep 0.2; done
"""


@pytest.fixture(autouse=True, scope="module")
def gpus(cluster):
    for name in ("node2", "node3"):
        cluster.advertise_gpus(name, 1)
    yield
    for name in ("node2", "node3"):
        cluster.advertise_gpus(name, 0)


def gpu_job(name, nodes, script=FOR_EVER, **spec):
    return script_job(script, name=name, nodes=nodes, resources={"gpu": 1}, **spec)


def send(team, *jobs):
    team.apply(json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs}))


def message_has(words):
    return lambda status: words in status["message"]


def placed(team, name):
    return sum("nodeName" in pod["spec"] for pod in team.pods(name).values())


def attempt_of(team, name, attempt, ranks):
    """What each rank of that attempt said at its start."""

    def find():
        lines = sorted(set(re.findall(rf"attempt {attempt}: (.*)", team.logs(name))))
        return lines if len(lines) == ranks else None

    return wait_for(find, lambda: team.describe(name), pause=0.3)


def test_jobs_take_turns_by_priority_and_age_and_none_starves(cluster, team):
    team.kubectl("create", "priorityclass", team.name, "--value=10", "--preemption-policy=Never")
    send(team, gpu_job("huge", 3), gpu_job("first", 1))
    team.wait("first", "Running")
    team.kubectl("scale", "mlt/huge", "--replicas=1")
    team.wait("huge", "Running")
    team.mlt("delete", "huge")
    send(team, gpu_job("large", 2), gpu_job("small", 1, "true"), script_job("true", name="no-gpu"))
    team.wait("no-gpu", "Succeeded")
    status = team.wait("small", message_has("number 2 in the queue for its nodes, behind large"))
    assert (status["phase"], team.pods("small")) == ("Queued", {})
    assert "it needs 2 GPUs (2 x 1)" in team.wait("large", message_has("Insufficient nvidia.com/gpu"))["message"]
    wait_for(
        lambda: re.search(r"large +1 +1\n(.*\n)*GPUs: 0 of 2 free", team.mlt("top").stdout),
        lambda: team.mlt("top").stdout,
    )

    assert "Cluster GPUs: 0 of 2 free" in team.mlt("status", "large").stdout

    send(team, gpu_job("urgent", 2, "true", priorityClassName=team.name))
    team.wait("small", message_has("number 3 in the queue"))
    team.mlt("delete", "first")
    ended = team.wait("urgent", "Succeeded")["history"][0]["endedAt"]
    assert team.wait("large", "Running")["history"][0]["startedAt"] > ended
    assert placed(team, "small") == 0
    team.mlt("delete", "large")
    assert team.wait("small", "Succeeded")["restarts"] == 0


@pytest.mark.parametrize("limit", ["gpus", "quota"])
def test_jobs_that_each_need_everything_run_one_after_the_other(team, limit):
    make = gpu_job if limit == "gpus" else lambda name, nodes, script: script_job(script, name=name, nodes=nodes)
    if limit == "quota":
        team.kubectl("create", "quota", "two", "--hard=pods=2")
        wait_for(lambda: "0/2" in team.kubectl("get", "quota").stdout, "the quota")
    send(team, *(make(name, 2, "sleep 0.5") for name in "abc"))
    runs = sorted(
        (run["startedAt"], run["endedAt"]) for name in "abc" for run in team.wait(name, "Succeeded")["history"]
    )
    assert len(runs) == 3 and runs[0][1] < runs[1][0] and runs[1][1] < runs[2][0]


def test_a_preempted_job_saves_requeues_whole_and_resumes_uncharged(team):
    team.kubectl("create", "priorityclass", team.name, "--value=10")
    saver = "cd $(checkpointDir); echo attempt $MLT_ATTEMPT: $RANK with $(ls)"
    saver += "; trap 'echo >saved-$RANK; exit' TERM; sleep 600 & wait"
    send(team, gpu_job("low", 2, saver, recovery={"maxRestarts": 0}))
    attempt_of(team, "low", 0, 2)
    send(team, gpu_job("high", 3, priorityClassName=team.name))
    team.wait("high", message_has("has room for only 2, so it preempts nothing"))
    wait_for(lambda: team.kubectl("events").stdout.count("FailedScheduling") >= 3, "pods that wake an autoscaler")
    assert (team.status("low")["phase"], placed(team, "low")) == ("Running", 2)
    team.kubectl("scale", "mlt/high", "--replicas=1")
    team.wait("high", "Running")
    assert team.pods("high")[0]["spec"]["priority"] == 10
    status = team.wait("low", lambda status: "has freed the others" in status["message"] and not team.pods("low"))
    assert (status["phase"], status["lastFailure"]["reason"]) == ("Queued", "Preempted")
    team.mlt("delete", "high")
    assert attempt_of(team, "low", 1, 2) == ["0 with saved-0 saved-1", "1 with saved-0 saved-1"]


def test_an_elastic_job_starts_small_grows_at_a_checkpoint_and_shrinks(cluster, team):
    for name in "abc":
        cluster.minio.write(f"{team.bucket}/parts/{name}", name)
    inputs = [{"name": "part", "uri": f"{team.bucket}/parts", "mode": "shard"}]
    send(team, gpu_job("job", 3, SHARDS, minNodes=1, inputs=inputs, recovery={"maxRestarts": 0}))
    assert attempt_of(team, "job", 0, 2) == ["rank 0 of 2 from 0 with on a c", "rank 1 of 2 from 0 with on b"]
    team.wait("job", message_has("Training on 2 of 3 nodes"))

    cluster.advertise_gpus("node1", 1)
    try:
        grown = attempt_of(team, "job", 1, 3)
    finally:
        cluster.advertise_gpus("node1", 0)
    assert [re.sub(r"from [1-9]\d*", "from N", line) for line in grown] == [
        f"rank {rank} of 3 from N with shard-0 shard-1 on {part}" for rank, part in enumerate("abc")
    ]
    step = team.status("job")["progress"]["step"]
    status = team.wait("job", lambda status: status["checkpoint"]["step"] > step + 5)
    assert status["restarts"] == 0

    on_node1 = next(pod for pod in team.pods("job").values() if pod["spec"]["nodeName"] == "node1")
    team.kubectl("delete", "pod", on_node1["metadata"]["name"], "--wait=false")
    assert all("of 2" in line and "shard-0 shard-1 shard-2" in line for line in attempt_of(team, "job", 2, 2))


def test_kubectl_scale_keeps_every_shard_even_without_a_store(team_without_store):
    team = team_without_store
    send(team, script_job(SHARDS, nodes=2))
    team.wait("job", lambda status: "checkpoint" in status)
    team.kubectl("scale", "mlt/job", "--replicas=4")
    assert all("of 4" in line and "shard-0 shard-1 on" in line for line in attempt_of(team, "job", 1, 4))
    step = team.status("job")["progress"]["step"]
    team.wait("job", lambda status: status["checkpoint"]["step"] > step + 5)
    team.kubectl("scale", "mlt/job", "--replicas=1")
    assert re.fullmatch(
        r"rank 0 of 1 from [1-9]\d* with shard-0 shard-1 shard-2 shard-3 on", attempt_of(team, "job", 2, 1)[0]
    )
    wait_for(lambda: list(team.pods("job")) == [0], "the other pods to go")
    assert team.status("job")["restarts"] == 0


def test_kueue_gets_a_pod_group_and_its_finalizer_is_removed(team):
    """The template adds the gate and the finalizer that Kueue's webhook would."""
    held = {
        "metadata": {"finalizers": ["kueue.x-k8s.io/managed"]},
        "spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]},
    }
    send(team, *(gpu_job(name, 2, queue="research", podTemplate=held) for name in "ab"))
    for name in "ab":
        team.wait(name, message_has("Kueue has not admitted it from the queue research"))
    old = wait_for(lambda: team.pods("a").get(1), "the pod")["metadata"]
    assert old["labels"]["kueue.x-k8s.io/queue-name"] == "research"
    assert (
        old["labels"]["kueue.x-k8s.io/pod-group-name"]
        == team.pods("a")[0]["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"]
    )
    assert old["annotations"]["kueue.x-k8s.io/pod-group-total-count"] == "2"
    team.kubectl("delete", "pod", old["name"], "--timeout=30s")
    assert "Kueue fixes the size" in team.kubectl("scale", "mlt/a", "--replicas=3", check=False).stderr
    elastic = team.mlt("submit", "-", input=json.dumps(gpu_job("c", 2, queue="q", minNodes=1)), check=False)
    assert "cannot go with queue" in elastic.stderr
    team.mlt("delete", "a", "b")
    wait_for(lambda: not team.kubectl("get", "pods").stdout, "the deleted jobs' pods to go")


def test_the_pod_of_a_job_that_will_go_on_does_not_succeed(team):
    """Kueue would take its quota back for good. The finalizer keeps the pod to look at."""
    send(team, script_job(FOR_EVER, podTemplate={"metadata": {"finalizers": ["mlt.test/kept"]}}))
    team.wait("job", "Running")
    team.mlt("suspend", "job")
    phase = ("get", "pods", "-ojsonpath={..phase}")
    wait_for(lambda: team.kubectl(*phase).stdout in ("Failed", "Succeeded"), "the pod to end")
    assert team.kubectl(*phase).stdout == "Failed"


@pytest.mark.parametrize(
    ("scheduler", "group", "version", "where", "key"),
    [
        ("volcano", "scheduling.volcano.sh", "v1beta1", "annotations", "scheduling.k8s.io/group-name"),
        ("scheduler-plugins-scheduler", "scheduling.x-k8s.io", "v1alpha1", "labels", "scheduling.x-k8s.io/pod-group"),
    ],
)
def test_a_scheduler_of_gangs_gets_its_pod_group(cluster, team, scheduler, group, version, where, key):
    send(team, gpu_job("job", 4, minNodes=3, schedulerName=scheduler))
    team.wait("job", message_has(f"no PodGroup of {group}"))
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "PodGroup", "plural": "podgroups"}}
    spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
    metadata = {"name": f"podgroups.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
    team.apply(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": metadata,
            "spec": spec,
        }
    )
    pod = wait_for(lambda: team.pods("job").get(0), "a pod")
    made = cluster.get("-n", team.name, f"podgroups.{group}", pod["metadata"][where][key])
    assert (pod["spec"]["schedulerName"], made["spec"]) == (
        scheduler,
        {"minMember": 3, "minResources": {"nvidia.com/gpu": "3000m"}},
    )
