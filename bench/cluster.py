"""Two ranks in two pods on the test cluster."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import shutil
import signal
import time
from collections.abc import Iterator
from functools import partial
from statistics import median

from bench import peers
from bench.report import Samples, Settings, report, take_turns
from tests.harness.chaos import Chaos
from tests.harness.cluster import Cluster
from tests.harness.images import NO_LIBC
from tests.harness.local import Step, digest_under_torchrun, steps
from tests.harness.namespace import Namespace
from tests.harness.tools import manifest, process_file, resident_megabytes, wait_for, wait_until_parked

FOR_EVER = ("--steps", "100000000")
INDEXED_JOB = "Indexed Job + torchrun"
BARE_PODS = "bare pods with the init container"
MLT_COLD = "mlt, warmStart: false"


@contextlib.contextmanager
def launched(settings: Settings, cluster: Cluster, launcher: str) -> Iterator[tuple[Namespace, float]]:
    """Yield a new namespace with the job in it, and the time when it was sent."""
    team = cluster.new_namespace()
    shutil.copy(settings.script, team.folder)
    wait_for(lambda: cluster.get("serviceaccount", "default", "-n", team.name), "the namespace")
    sent_at = time.time()
    if launcher.startswith("mlt"):
        team.submit_python(
            "job", settings.script.name, *FOR_EVER, nodes=2, recovery={"warmStart": launcher != MLT_COLD}
        )
    else:
        build = peers.indexed_job if launcher == INDEXED_JOB else peers.bare_pods
        objects = build("job", team.folder, " ".join([settings.script.name, *FOR_EVER]))
        team.kubectl(
            "create",
            "-f-",
            "--validate=false",
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}),
        )
    try:
        yield team, sent_at
    finally:
        team.kubectl("delete", "jobs,mlt,pods", "--all", "--grace-period=1")
        wait_for(
            lambda: not cluster.find_processes(lambda pid: process_file(pid, "comm") == "python\n"), "the job to end"
        )


def first_step(team: Namespace, after: float, number: int = 1, timeout: float = 90) -> Step:
    """Read from the nodes' log files, which costs the two cores far less than asking the API server."""

    def find() -> Step | None:
        logs = team.cluster.folder.glob(f"node*/var/log/pods/{team.name}_*/trainer/*.log")
        seen = []
        for log in logs:
            with contextlib.suppress(OSError):
                seen += [step for step in steps(log.read_text()) if step.time > after and step.step >= number]
        return min(seen, key=lambda step: step.time, default=None)

    found: Step = wait_for(find, "a step", timeout, pause=0.25)
    return found


def start(settings: Settings, cluster: Cluster) -> None:
    def measure(launcher: str) -> float:
        with launched(settings, cluster, launcher) as (team, sent_at):
            return first_step(team, sent_at).time - sent_at

    contenders = {name: partial(measure, name) for name in (INDEXED_JOB, "mlt submit", BARE_PODS)}
    report("Submit to first step, cluster", take_turns(contenders, settings.runs))


def on_nodes(cluster: Cluster) -> list[int]:
    return list(cluster.find_processes(lambda _: True))


def memory(settings: Settings, cluster: Cluster) -> None:
    def sizes(words: str) -> Samples:
        return [resident_megabytes(pid) for pid in on_nodes(cluster) if words in process_file(pid, "cmdline")]

    with launched(settings, cluster, INDEXED_JOB) as (team, sent_at):
        first_step(team, sent_at)
        samples = {"torchrun": sizes("/torchrun\0")}
    with launched(settings, cluster, "mlt") as (team, sent_at):
        first_step(team, sent_at, number=300)
        samples["mlt agent, storing checkpoints"] = sizes("/lib/mlt\0agent")
    team = cluster.new_namespace()
    team.submit_python("idle", "-c", "import time; time.sleep(600)", nodes=2)
    team.wait("idle", "Running")
    time.sleep(5)
    samples |= {"mlt agent, idle": sizes("/lib/mlt\0agent"), "mlt operator": sizes("/lib/mlt\0operator")}
    team.mlt("delete", "idle", "--wait")
    report("Resident memory", samples, "MB")


def kill_to_next_step(team: Namespace, rank: int) -> float | None:
    victim = team.worker_pid(rank)
    killed_at = time.time()
    os.kill(victim, signal.SIGKILL)
    try:
        # The peer may still print the step that both had finished.
        return first_step(team, killed_at + 0.015, timeout=60).time - killed_at
    except TimeoutError:
        return None


def recovery(settings: Settings, cluster: Cluster) -> None:
    samples: dict[str, Samples] = {INDEXED_JOB: [], "mlt": [], MLT_COLD: []}
    for run in range(settings.runs // 2 or 1):
        for launcher in (INDEXED_JOB, MLT_COLD):
            with launched(settings, cluster, launcher) as (team, sent_at):
                first_step(team, sent_at, number=30)
                samples[launcher].append(kill_to_next_step(team, run % 2))
    with launched(settings, cluster, "mlt") as (team, _):
        for run in range(2 * settings.runs):
            wait_until_parked(partial(on_nodes, cluster), 2)
            samples["mlt"].append(kill_to_next_step(team, run % 2))
    report("Worker killed to next step, cluster", samples)


def node_loss(settings: Settings, cluster: Cluster) -> None:
    samples: dict[str, Samples] = {"Kubernetes, just to notice": [], "mlt, to the next step": []}
    for _ in range(settings.runs // 3 or 1):
        with launched(settings, cluster, "mlt") as (team, sent_at):
            first_step(team, sent_at, number=100)
            name = max(pod["spec"]["nodeName"] for pod in team.pods("job").values())
            crashed_at = time.time()
            cluster.nodes[name].crash()
            samples["mlt, to the next step"].append(first_step(team, crashed_at + 1).time - crashed_at)
            wait_for(partial(lambda node: not cluster.is_ready(node), name), "Kubernetes to notice", pause=0.5)
            samples["Kubernetes, just to notice"].append(time.time() - crashed_at)
            cluster.nodes[name].start()
            cluster.wait_until_ready(name)
    report("Node crashed, with a spare node", samples)


def chaos(settings: Settings, cluster: Cluster) -> None:
    layouts = ("shards", "folders", "in-place", "rename")
    faults: collections.Counter[str] = collections.Counter()
    print("\nChaos")
    for seed, layout in enumerate(layouts):
        job = Chaos(cluster.new_namespace(), seed)
        job.start(layout)
        for _ in range(-(-settings.faults // len(layouts))):
            job.strike_at_random()
        last_step, digests = job.finish()
        if digests != [digest_under_torchrun(last_step)] * 2:
            raise SystemExit(f"the layout {layout} ended with another digest than an undisturbed run")
        print(
            f"  {layout:10} {job.done.total()} faults in {last_step} steps; the digest is the undisturbed one",
            flush=True,
        )
        faults += job.done
    print("  " + ", ".join(f"{count} x {fault}" for fault, count in faults.most_common()))


def soak(_: Settings, cluster: Cluster, minutes: int = 20) -> None:
    """Faults that the leader and node 0's agent live through, and short jobs that come and go beside them."""
    team = cluster.new_namespace()
    job = Chaos(team, seed=0)
    job.start("folders")
    leader = f"HOSTNAME={cluster.leader()['metadata']['name']}"
    watched = {
        "operator": next(pid for pid in cluster.operator_pids() if leader in process_file(pid, "environ")),
        "agent": int(process_file(team.worker_pid(0), "stat").rpartition(")")[2].split()[1]),
    }
    samples: dict[str, list[tuple[float, int]]] = {name: [] for name in watched}
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        fault = job.random.choices(["worker", "minio", "pod"], [6, 1, 1])[0]
        if fault == "pod":
            team.kubectl("delete", "pod", team.pods("chaos")[1]["metadata"]["name"])
            job.done[fault] += 1
            job.wait_for_progress()
            team.mlt("submit", "-", "--replace", input=json.dumps(manifest("short", image=NO_LIBC, command=["true"])))
        else:
            job.strike(fault)
        for name, pid in watched.items():
            samples[name].append((resident_megabytes(pid), len(os.listdir(f"/proc/{pid}/fd"))))
    print(f"\nSoak: {dict(job.done)} in {minutes} minutes; the medians of each quarter")
    for name, values in samples.items():
        quarters = [values[len(values) * index // 4 : len(values) * (index + 1) // 4] for index in range(4)]
        print(
            f"  {name:10}",
            *(
                f"{median(size for size, _ in part):.1f} MB, {median(count for _, count in part):.0f} descriptors;"
                for part in quarters
            ),
        )
    team.delete()
