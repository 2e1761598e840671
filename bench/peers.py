"""What people run today in place of an MLTraining, as Kubernetes objects."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

from tests.harness.images import PYTHON_POD, WITH_LIBC

Object = dict[str, Any]


def pod_template(name: str, shared: Path, script: str, variables: dict[str, str]) -> Object:
    """Like mlt's pods, each on a node of its own. The script and the checkpoints are on a shared folder."""
    spec: Object = copy.deepcopy(PYTHON_POD["spec"])
    apart = {"labelSelector": {"matchLabels": {"peer": name}}, "topologyKey": "kubernetes.io/hostname"}
    spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    spec["volumes"].append({"name": "shared", "hostPath": {"path": str(shared)}})
    spec |= {"restartPolicy": "OnFailure", "terminationGracePeriodSeconds": 1}
    container = spec["containers"][0]
    container |= {"image": WITH_LIBC, "command": ["sh", "-c", script], "workingDir": "/shared"}
    container["volumeMounts"].append({"name": "shared", "mountPath": "/shared"})
    container["env"] += [
        {"name": key, "value": value} for key, value in {"MLT_CHECKPOINT_DIR": "/shared", **variables}.items()
    ]
    return {"metadata": {"labels": {"peer": name}}, "spec": spec}


def indexed_job(name: str, shared: Path, arguments: str) -> list[Object]:
    torchrun = f"exec torchrun --nnodes=2 --node-rank=$JOB_COMPLETION_INDEX --master-addr={name}-0.{name} {arguments}"
    template = pod_template(name, shared, torchrun, {})
    template["spec"]["subdomain"] = name
    service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {"peer": name}}
    job = {"completionMode": "Indexed", "completions": 2, "parallelism": 2, "template": template}
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service},
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": job},
    ]


def bare_pods(name: str, shared: Path, arguments: str) -> list[Object]:
    """The limit: no launcher and no DNS, but the init container that brings mlt's agent."""
    script = f"""
[ $RANK = 1 ] || hostname -i >address
until [ -s address ]; do sleep 0.01; done
MASTER_ADDR=$(cat address) exec python {arguments}"""
    pods = []
    for rank in "01":
        pod = pod_template(name, shared, script, {"RANK": rank, "WORLD_SIZE": "2", "MASTER_PORT": "29500"})
        installer = {"name": "mlt", "image": "mlt.test/mlt:dev", "args": ["agent", "--install", "/bin"]}
        pod["spec"]["initContainers"] = [{**installer, "volumeMounts": [{"name": "bin", "mountPath": "/bin"}]}]
        pod["spec"]["volumes"].append({"name": "bin", "emptyDir": {}})
        pod["metadata"]["name"] = f"{name}-{rank}"
        pods.append({"apiVersion": "v1", "kind": "Pod", **pod})
    return pods
