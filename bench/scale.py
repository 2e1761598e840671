"""The operator under load: a real control plane with no nodes, and the operator as a process beside it."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bench.report import Samples, Settings, report
from tests.harness.cluster import HUB, SERVER, Cluster
from tests.harness.tools import MLT, ROOT, manifest, process_file, resident_megabytes, run, start, stop, wait_for

Object = dict[str, Any]
PATHS = {
    "MLTraining": "apis/mlt.dev/v1alpha1/namespaces/{}/mltrainings",
    "NetworkPolicy": "apis/networking.k8s.io/v1/namespaces/{}/networkpolicies",
    "Pod": "api/v1/namespaces/{}/pods",
}


class Plane:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        files = {"cacert": "ca.crt", "cert": "admin.crt", "key": "admin.key"}
        self.access = "".join(f"{option} = {cluster.folder / name}\n" for option, name in files.items())
        objects = yaml.safe_load_all(run(MLT, "install", "--dry-run").stdout)
        cluster.kubectl(
            "create", "-f-", input=yaml.safe_dump_all(item for item in objects if item["kind"] != "Deployment")
        )
        cluster.kubectl("wait", "crd", "--all", "--for=condition=Established")

    def namespace(self, name: str) -> str:
        self.cluster.kubectl("create", "namespace", name)
        wait_for(lambda: self.cluster.get("serviceaccount", "default", "-n", name), "the namespace")
        return name

    def post(self, requests: list[tuple[str, Object]], replies: Path | None = None) -> float:
        """With curl, sixteen at a time as the operator does. Returns when it began."""
        common = self.access + 'header = "Content-Type: application/json"\nfail\n'
        config = "next\n".join(
            f"url = {SERVER}/{path}\ndata = {json.dumps(json.dumps(body))}\n"
            f"output = {replies / str(index) if replies else os.devnull}\n{common}"
            for index, (path, body) in enumerate(requests)
        )
        began = time.monotonic()
        run("curl", "--no-progress-meter", "--parallel", "--parallel-max", 16, "-K-", input=config, timeout=900)
        return began

    def create(self, namespace: str, objects: list[Object]) -> float:
        return self.post([(PATHS[item["kind"]].format(namespace), item) for item in objects])

    def tokens_of_pods(self, namespace: str, folder: Path) -> list[str]:
        lines = self.cluster.kubectl("-n", namespace, "get", "pods", "--no-headers").stdout.splitlines()
        pods = [{"kind": "Pod", "apiVersion": "v1", "name": line.split()[0]} for line in lines]
        path = f"api/v1/namespaces/{namespace}/serviceaccounts/default/token"
        self.post(
            [(path, {"spec": {"audiences": ["mlt.dev/operator"], "boundObjectRef": pod}}) for pod in pods], folder
        )
        return [json.loads(reply.read_text())["status"]["token"] for reply in folder.iterdir()]

    def await_pods(self, namespace: str, count: int) -> float:
        def all_exist() -> bool:
            page = json.loads(
                run(
                    "curl", "-sS", "-K-", f"{SERVER}/{PATHS['Pod'].format(namespace)}?limit=1", input=self.access
                ).stdout
            )
            return bool(len(page["items"]) + page["metadata"].get("remainingItemCount", 0) >= count)

        wait_for(all_exist, "the pods", 900, pause=0.1 + count / 20000)
        return time.monotonic()

    @contextlib.contextmanager
    def operator(self, *namespaces: str) -> Iterator[int]:
        log = self.cluster.folder / f"operator-{time.time_ns()}.log"
        flags = (f"--address={HUB}:7443", "--agent-image=mlt", f"--namespaces={','.join(namespaces)}")
        process = start(MLT, "operator", "-n", "mlt-system", *flags, log=log)
        try:
            wait_for(lambda: "leading" in log.read_text(), log.read_text)
            yield process.pid
        finally:
            stop(process)

    def settle(self) -> None:
        """Until the control plane has caught up with the last burst."""
        pids = [server.pid for server in self.cluster.servers.values()]

        def is_quiet() -> bool:
            before = sum(map(cpu_seconds, pids))
            time.sleep(1)
            return sum(map(cpu_seconds, pids)) - before < 0.2

        wait_for(is_quiet, "the control plane to be quiet", 900)


def cpu_seconds(pid: int) -> float:
    return sum(map(int, process_file(pid, "stat").rpartition(")")[2].split()[11:13])) / 100


@contextlib.contextmanager
def plane() -> Iterator[Plane]:
    with Cluster(nodes=0) as cluster:
        yield Plane(cluster)


def jobs(count: int) -> list[Object]:
    return [manifest(f"job-{index}", image="image", command=["train"], nodes=4) for index in range(count)]


def as_sent(item: Object) -> Object:
    metadata = {key: item["metadata"].get(key) for key in ("name", "labels", "annotations")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": metadata, "spec": item["spec"]}


def burst(settings: Settings) -> None:
    times: dict[str, Samples] = {"the bare API calls": [], "mlt": []}
    sizes: dict[str, Samples] = {"idle": [], "after the burst": []}
    with plane() as api:
        for turn in range(settings.runs // 3 or 1):
            ours, bare = api.namespace(f"ours-{turn}"), api.namespace(f"bare-{turn}")
            with api.operator(ours) as pid:
                api.settle()
                sizes["idle"].append(resident_megabytes(pid))
                began = api.create(ours, jobs(250))
                times["mlt"].append(api.await_pods(ours, 1000) - began)
                api.settle()
                sizes["after the burst"].append(resident_megabytes(pid))
            made = [as_sent(item) for item in api.cluster.get("-n", ours, "networkpolicies,pods")["items"]]
            began = api.create(bare, jobs(250) + made)
            times["the bare API calls"].append(time.monotonic() - began)
    report("250 jobs of 4 pods, until all pods exist", times)
    report("The operator's memory", sizes, "MB")


def growth(_: Settings) -> None:
    times: dict[str, Samples] = {}
    work: dict[str, Samples] = {}
    sizes: dict[str, Samples] = {}
    with plane() as api:
        for count in (250, 2500):
            namespace = api.namespace(f"jobs-{count}")
            with api.operator(namespace) as pid:
                idle = resident_megabytes(pid)
                began = api.create(namespace, jobs(count))
                times[f"{count} jobs"] = [api.await_pods(namespace, 4 * count) - began]
                api.settle()
                work[f"{count} jobs"], sizes[f"{count} jobs"] = [cpu_seconds(pid)], [resident_megabytes(pid) - idle]
    report("Until all pods exist", times)
    report("The operator's CPU time", work)
    report("The operator's memory, above idle", sizes, "MB")


def strangers(_: Settings) -> None:
    spec = {"schedulerName": "none", "containers": [{"name": "main", "image": "image"}]}
    with plane() as api, api.operator() as pid:
        sizes: dict[str, Samples] = {"no pods": [resident_megabytes(pid)]}
        api.create(
            api.namespace("others"),
            [{"kind": "Pod", "metadata": {"name": f"pod-{index}"}, "spec": spec} for index in range(20000)],
        )
        sizes["20,000 pods that are not mlt's"] = [resident_megabytes(pid)]
    report("The operator's memory", sizes, "MB")


def large_gang(settings: Settings, nodes: int = 5000) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with plane() as api, api.operator() as pid:
        namespace = api.namespace("large")
        api.create(namespace, [manifest("job", image="image", command=["train"], nodes=nodes, schedulerName="none")])
        api.await_pods(namespace, nodes)
        tokens = "\n".join(api.tokens_of_pods(namespace, settings.new_folder()))
        certificate = base64.b64decode(
            api.cluster.get("-n", "mlt-system", "secret", "mlt-operator-tls")["data"]["tls.crt"]
        ).decode()
        api.settle()
        times = run(
            ROOT / "build/bench-agents", f"{HUB}:7443", certificate, settings.runs, input=tokens, timeout=600
        ).stdout
        report(
            f"Restart of a gang of {nodes} simulated agents",
            {"until all are released": list(map(float, times.split()))},
        )
        report("The operator's memory", {"with that gang": [resident_megabytes(pid)]}, "MB")
