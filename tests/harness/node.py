"""One node of the test cluster: containerd, a kubelet and kube-proxy in namespaces and cgroups of their own."""

import contextlib
import json
import os
from pathlib import Path

from tests.harness.tools import descendants, run, start, stop, wait_for

CGROUPS = Path("/sys/fs/cgroup")
CONTAINERD = """version = 2
root = "{home}/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "{home}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "mlt.test/pause:1"
restrict_oom_score_adj = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{home}/cni" }}
registry.mirrors."10.88.0.1:5000".endpoint = ["http://10.88.0.1:5000"]
"""


def cgroup_parents():
    """On v1 the caller's own cgroups, so that its limits hold. On v2 those hold processes, so only the root will do."""
    if (CGROUPS / "cgroup.controllers").exists():
        wanted = set((CGROUPS / "cgroup.controllers").read_text().split())
        if wanted - set((CGROUPS / "cgroup.subtree_control").read_text().split()):
            (CGROUPS / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in wanted))
        return [CGROUPS]
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return [CGROUPS / names.removeprefix("name=") / path.lstrip("/") for _, names, path in entries if names]


class Node:
    def __init__(self, cluster_folder, number):
        self.cluster_folder, self.number = cluster_folder, number
        self.name = f"node{number}"
        self.cgroups = [parent / f"mlt-test-{os.getpid()}-{self.name}" for parent in cgroup_parents()]
        self.process = None
        self.configure(cluster_folder / self.name)

    def configure(self, home):
        (home / "cni").mkdir(parents=True)
        addresses = {"type": "host-local", "subnet": f"10.89.{self.number}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
        (home / "cni" / "pods.conflist").write_text(json.dumps(network))
        (home / "containerd.toml").write_text(CONTAINERD.format(home=home))
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self.cluster_folder / "ca.crt")}},
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "clusterDNS": ["10.88.0.1"],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "volumePluginDir": str(home / "plugins"),
            # The machine's disk may be nearly full for reasons of its own.
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "50Mi"},
            "volumeStatsAggPeriod": "5s",
        }
        (home / "kubelet.json").write_text(json.dumps(kubelet))

    def start(self):
        for cgroup in self.cgroups:
            cgroup.mkdir(exist_ok=True)
            for name in ("cpuset.cpus", "cpuset.mems"):
                if (cgroup / "cgroup.clone_children").exists() and (cgroup / name).exists():
                    (cgroup / name).write_text((cgroup.parent / name).read_text())
        join = "".join(f'echo 0 >"{cgroup}/cgroup.procs"; ' for cgroup in self.cgroups) + 'exec "$@"'
        namespaces = ("--net", "--mount-proc", "--uts", "--cgroup", "--pid", "--fork", "--kill-child")
        script = (Path(__file__).with_name("node.sh"), self.cluster_folder, self.name, self.number)
        log = self.cluster_folder / f"{self.name}.log"
        self.process = start("sh", "-ec", join, "sh", "unshare", *namespaces, *script, log=log)
        self.first_pid = wait_for(lambda: descendants(self.process.pid), f"{self.name}; see {log}")[0]
        # On v2, unshare itself must leave the cgroup that is about to get children.
        if len(self.cgroups) == 1:
            (CGROUPS / "cgroup.procs").write_text(str(self.process.pid))
        peer = ("name", "uplink", "address", f"02:00:00:00:00:{self.number:02x}", "netns", self.first_pid)
        run("ip", "link", "add", self.name, "master", "lan", "up", "type", "veth", "peer", *peer)
        run("ip", "route", "replace", f"10.89.{self.number}.0/24", "via", f"10.88.0.{10 + self.number}")

    def crash(self):
        """As a power cut does: no process gets to say goodbye, and no packet is answered."""
        if self.process:
            run("ip", "link", "delete", self.name, check=False)
            stop(self.process)
            self.process = None
            wait_for(self.remove_cgroups, f"the processes of {self.name} to end")

    def remove_cgroups(self):
        for cgroup in self.cgroups:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
        return not any(cgroup.exists() for cgroup in self.cgroups)

    def load_image(self, archive):
        run(
            "nsenter",
            "--target",
            self.first_pid,
            "--mount",
            "ctr",
            "--namespace",
            "k8s.io",
            "images",
            "import",
            archive,
        )

    def set_connected(self, connected):
        run("ip", "link", "set", self.name, *(("master", "lan") if connected else ("nomaster",)))

    def processes(self):
        return descendants(self.first_pid) if self.process else []
