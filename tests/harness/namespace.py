"""A namespace of the test cluster, as one team would use it."""

import copy
import json
import os
import shutil
import signal

from tests.harness.images import PYTHON_POD, WITH_LIBC
from tests.harness.tools import MLT, WORKLOADS, manifest, process_file, run, wait_for


def one_pod_a_node(name, template):
    apart = {"labelSelector": {"matchLabels": {"mlt.dev/training": name}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    return {"spec": template["spec"] | {"affinity": affinity}}


class Namespace:
    def __init__(self, cluster, name, with_store):
        self.cluster, self.name = cluster, name
        self.folder = cluster.folder / name
        shutil.copytree(WORKLOADS, self.folder)
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self.bucket = cluster.minio.new_bucket()
        if with_store:
            self.add_store()

    def add_store(self):
        common = {"apiVersion": "v1", "metadata": {"name": "mlt-store"}}
        self.apply(common | {"kind": "Secret", "stringData": self.cluster.minio.variables})
        self.apply(common | {"kind": "ConfigMap", "data": {"uri": f"{self.bucket}/mlt"}})

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("--namespace", self.name, *arguments, **options)

    def mlt(self, *arguments, **options):
        return run(MLT, *arguments, "--namespace", self.name, **options)

    def apply(self, item, **options):
        return self.kubectl(
            "apply", "--filename=-", input=item if isinstance(item, str) else json.dumps(item), **options
        )

    def submit_python(self, name, *command, flags=(), shared=None, **spec):
        """Send one of tests/workloads with `mlt submit`, each pod on a node of its own. All see the folder `shared`."""
        template = copy.deepcopy(one_pod_a_node(name, PYTHON_POD))
        if shared:
            template["spec"]["volumes"].append({"name": "shared", "hostPath": {"path": str(shared)}})
            template["spec"]["containers"][0]["volumeMounts"].append({"name": "shared", "mountPath": str(shared)})
        fields = {
            "image": WITH_LIBC,
            "code": str(self.folder),
            "command": ["python", *map(str, command)],
            "podTemplate": template,
        }
        return self.mlt("submit", "-", *flags, input=json.dumps(manifest(name, **fields | spec)))

    def status(self, name):
        return json.loads(self.mlt("status", name, "--output=json").stdout).get("status", {})

    def wait(self, name, holds, timeout=90):
        """Return the job's status once `holds` is true of it, or, for a string, once the job is in that phase."""

        def probe():
            status = self.status(name)
            if status and (status["phase"] == holds if isinstance(holds, str) else holds(status)):
                return status
            assert status.get("phase") not in ("Succeeded", "Failed"), self.describe(name)
            return None

        return wait_for(probe, lambda: self.describe(name), timeout, pause=0.1)

    def describe(self, name):
        pods = self.kubectl("get", "pods", "-owide").stdout
        status = {key: value for key, value in self.status(name).items() if key != "conditions"}
        events = self.kubectl("events", "--types=Warning").stdout
        return f"{json.dumps(status)}\n{pods}{events[-1500:]}{self.logs(name)[-1500:]}"

    def logs(self, name, *flags):
        return self.mlt("logs", name, *flags, check=False).stdout

    def pods(self, name):
        """The job's pods that are not being deleted, by node index."""
        found = self.cluster.get("pods", "--namespace", self.name, f"--selector=mlt.dev/training={name}")
        pods = [pod for pod in (found or {}).get("items", []) if "deletionTimestamp" not in pod["metadata"]]
        return {int(pod["metadata"]["labels"]["mlt.dev/node"]): pod for pod in pods}

    def worker_pid(self, rank):
        """The process that runs as this rank now in this namespace, as opposed to its parked successor."""

        def is_rank(pid):
            in_namespace = process_file(pid, "root/var/run/secrets/kubernetes.io/serviceaccount/namespace") == self.name
            return in_namespace and f"RANK={rank}" in process_file(pid, "environ").split("\0")

        return min(self.cluster.find_processes(is_rank), key=start_time, default=None)

    def kill_agent(self, rank):
        if worker := self.worker_pid(rank):
            os.kill(int(process_file(worker, "stat").rpartition(")")[2].split()[1]), signal.SIGKILL)

    def delete(self):
        self.kubectl("delete", "mlt", "--all", "--wait=false")
        self.kubectl("delete", "pods", "--all", "--force", "--grace-period=0", "--wait=false")


def start_time(pid):
    fields = process_file(pid, "stat").rpartition(")")[2].split()
    return int(fields[19]) if fields else float("inf")
