"""The commands on small and large inputs, beside kubectl or the plain Unix tool for the same work."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.report import Settings, report, take_turns
from tests.harness.cluster import Cluster
from tests.harness.images import NO_LIBC
from tests.harness.namespace import Namespace
from tests.harness.tools import MLT, manifest, wait_for

JOBS = 2000
LOG_BYTES = 10**9
POD_LOG_BYTES = 10**7  # what a kubelet keeps by default
CODE_FILES = 50_000
SLOW_RUNS = 3
LINE = "[rank 0] step=123456/1000000 loss=0.123456 accuracy=0.987654 lr=0.000300 tokens_per_second=123456.7\n"

Command = Sequence[object]


def seconds(command: Command, stdin: Path = Path(os.devnull)) -> float:
    """Its output goes through a pipe, as a reader's would."""
    with stdin.open("rb") as source:
        started = time.monotonic()
        with subprocess.Popen(
            list(map(str, command)), stdin=source, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            subprocess.run(["cat"], stdin=process.stdout, stdout=subprocess.DEVNULL, check=True)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.monotonic() - started


def compare(title: str, runs: int, commands: dict[str, Command], stdin: Path = Path(os.devnull)) -> None:
    report(title, take_turns({name: partial(seconds, command, stdin) for name, command in commands.items()}, runs))


def beside_kubectl(
    team: Namespace, title: str, runs: int, theirs: str, *ours: str, stdin: Path = Path(os.devnull)
) -> None:
    """kubectl's discovery cache is warm, since it has set the namespace up."""
    kubectl = ("kubectl", "--cache-dir", team.cluster.folder / "cache", "-n", team.name)
    commands: dict[str, Command] = {f"kubectl {theirs}"[:38]: (*kubectl, *theirs.split())}
    commands |= {f"mlt {words}"[:38]: (MLT, "-n", team.name, *words.split()) for words in ours}
    compare(title, runs, commands, stdin)


def list_jobs(settings: Settings, cluster: Cluster, count: int) -> None:
    team = cluster.new_namespace()
    fields = {"image": NO_LIBC, "command": ["train", "$(lr)"], "hyperparameters": {"lr": 0.1}, "suspend": True}
    jobs = {"apiVersion": "v1", "kind": "List", "items": [manifest(f"job-{i}", **fields) for i in range(count)]}
    team.kubectl("create", "-f-", "--validate=false", input=json.dumps(jobs), timeout=900)
    wait_for(lambda: team.mlt("list").stdout.count("Suspended") == count, "the operator", 900, pause=2)
    for theirs, ours in (
        ("get mlt", "list"),
        ("get mlt -A", "list -A"),
        ("get mlt -o name", "list -o name"),
        ("get mlt -o json", "list -o json"),
        ("get mlt -o yaml", "list -o yaml"),
        ("get mlt job-0", "status job-0"),
        ("wait mlt job-0 --for=jsonpath={.status.phase}=Suspended", "wait job-0 --for Suspended"),
    ):
        beside_kubectl(team, f"With {count} job{'s' * (count > 1)}", settings.runs, theirs, ours)
    team.kubectl("delete", f"--raw=/apis/mlt.dev/v1alpha1/namespaces/{team.name}/mltrainings", check=False)


def write_lines(path: Path, line: str, count: int) -> None:
    with path.open("a") as file:
        for _ in range(count // 10_000):
            file.write(line * 10_000)


def cluster_logs(settings: Settings, cluster: Cluster) -> None:
    """The lines are added to a finished job's logs, so that no rotation or limit on their rate changes the amount."""
    team = cluster.new_namespace()
    team.mlt("submit", "-", input=json.dumps(manifest("job", image=NO_LIBC, command=["echo", "done"])))
    home = team.wait("job", "Succeeded")["store"]
    pod = wait_for(lambda: (pod := team.pods("job")[0])["status"]["phase"] == "Succeeded" and pod, "the pod to end")
    theirs = f"logs {pod['metadata']['name']} -c trainer"
    beside_kubectl(team, "One line of logs", settings.runs, theirs, "logs job", "logs job --stored")

    (log,) = cluster.folder.glob(f"node*/var/log/pods/{team.name}_*/trainer/*.log")
    write_lines(log, f"2030-01-01T00:00:00.000000000Z stdout F {LINE}", POD_LOG_BYTES // len(LINE))
    runs = min(settings.runs, SLOW_RUNS)
    beside_kubectl(team, "10 MB of a pod's logs", runs, theirs, "logs job")
    pieces = settings.new_folder()
    for piece in range(100):
        write_lines(pieces / f"attempt-000000_{piece:03}_node-0.log", LINE, LOG_BYTES // len(LINE) // 100)
    team.mlt("cp", pieces, f"{home}/logs/{pod['metadata']['ownerReferences'][0]['uid']}", timeout=900)
    stored = (MLT, "-n", team.name, "logs", "job", "--stored")
    compare("1 GB of stored logs", runs, {"cat, from disk": ("cat", *pieces.iterdir()), "mlt logs --stored": stored})
    shutil.rmtree(pieces)
    ours = ("logs job --tail=10", "logs job --stored --tail=10")
    beside_kubectl(team, "The end of those logs", settings.runs, f"{theirs} --tail=10", *ours)
    team.delete()


def local_logs(settings: Settings) -> None:
    folder = settings.new_folder()
    write_lines(folder / "lines", LINE.removeprefix("[rank 0] "), LOG_BYTES // len(LINE))
    (folder / "job.yaml").write_text(json.dumps(manifest("noisy", command=["cat", "lines"])))
    labelled = ("sed", "s/^/[rank 0] /", folder / "lines")
    runs = min(settings.runs, SLOW_RUNS)
    compare("A local run that prints 1 GB", runs, {"sed": labelled, "mlt run": (MLT, "run", folder / "job.yaml")})
    logs, file = (MLT, "logs", "noisy", "--local"), next(folder.glob(".mlt/noisy/console-*.log"))
    compare("Its logs", runs, {"cat": ("cat", file), "mlt logs": logs, "mlt logs --rank 1": (*logs, "--rank=1")})
    compare("Their end", settings.runs, {"tail": ("tail", file), "mlt logs --tail 10": (*logs, "--tail=10")})
    shutil.rmtree(folder)


def reach_a_node(settings: Settings, cluster: Cluster) -> None:
    team = cluster.new_namespace()
    team.mlt("submit", "-", input=json.dumps(manifest("job", image=NO_LIBC, command=["sleep", "9999"])))
    team.wait("job", "Running")
    theirs = f"exec {team.pods('job')[0]['metadata']['name']} -c trainer"
    beside_kubectl(team, "A command in a pod", settings.runs, f"{theirs} -- true", "exec job -- true")
    data = settings.new_folder() / "data"
    data.write_bytes(os.urandom(10**8))
    runs = min(settings.runs, SLOW_RUNS)
    beside_kubectl(team, "100 MB there and back", runs, f"{theirs} -i -- cat", "exec job -i -- cat", stdin=data)
    team.delete()


def large_code(settings: Settings, cluster: Cluster) -> None:
    team, folder = cluster.new_namespace(), settings.new_folder()
    for number in range(CODE_FILES):
        path = folder / f"package{number // 100}" / f"module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"VALUE = {number}\n" * 100)
    job = folder / "job.yaml"
    job.write_text(json.dumps(manifest("job", image=NO_LIBC, code=".", command=["true"])))
    submit = (MLT, "submit", job, "-n", team.name, "--dry-run")
    report(f"{CODE_FILES} files of code, the first time", {"mlt submit": [seconds(submit)]})
    commands: dict[str, Command] = {
        "tar": ("tar", "-c", "--exclude=.mlt", "-C", folder, "."),
        "mlt submit, unchanged": submit,
        "mlt run": (MLT, "run", job),
    }
    compare(f"{CODE_FILES} files of code", min(settings.runs, SLOW_RUNS), commands)
    shutil.rmtree(folder)


def commands(settings: Settings, cluster: Cluster) -> None:
    list_jobs(settings, cluster, 1)
    reach_a_node(settings, cluster)
    cluster_logs(settings, cluster)
    local_logs(settings)
    large_code(settings, cluster)
    list_jobs(settings, cluster, JOBS)
