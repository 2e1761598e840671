"""A real Kubernetes on one machine, with no container engine and no registry.

The calling process moves into a network namespace of its own, which has no way out, and runs the control plane there.
Everything dies with that process.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import tempfile
from pathlib import Path

from tests.harness.images import PYTHON_POD, WITH_LIBC, pack_images
from tests.harness.namespace import Namespace
from tests.harness.node import Node
from tests.harness.stores import Minio
from tests.harness.tools import MLT, make_certificate, process_file, run, start, stop, wait_for

HUB = "10.88.0.1"
SERVER = f"https://{HUB}:6443"


def why_no_cluster():
    if os.geteuid() != 0:
        return "it needs root"
    if run("unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "true", check=False).returncode:
        return "this machine does not allow new namespaces"
    return None


def enter_private_network():
    os.unshare(os.CLONE_NEWNET)
    run("ip", "link", "set", "lo", "up")


class Cluster:
    """Call enter_private_network first."""

    def __init__(self, nodes):
        self.folder = Path(tempfile.mkdtemp(prefix="mlt-cluster-", dir="/var/tmp"))
        self.kubeconfig = self.folder / "kubeconfig"
        self.servers = {}
        self.nodes = {node.name: node for node in (Node(self.folder, number + 1) for number in range(nodes))}
        self.minio = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            print(f"The test cluster's logs are in {self.folder}")
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        run("ip", "link", "add", "lan", "address", "02:00:00:00:01:00", "up", "type", "bridge")
        run("ip", "address", "add", f"{HUB}/24", "dev", "lan")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        self.make_credentials()
        os.environ["KUBECONFIG"] = str(self.kubeconfig)
        etcd = ("--listen-client-urls", "http://127.0.0.1:2379", "--advertise-client-urls", "http://127.0.0.1:2379")
        self.serve("etcd", "--data-dir", self.folder / "etcd", *etcd)
        pack_images(self.folder / "images")
        self.start_api_server()
        self.start_controllers()
        for node in self.nodes.values():
            node.start()
        self.minio = Minio(self.folder / "minio", HUB)
        for name in self.nodes:
            self.wait_until_ready(name)

    def stop(self):
        for node in self.nodes.values():
            node.crash()
        for server in self.servers.values():
            stop(server)
        if self.minio:
            self.minio.stop()
        run("ip", "link", "delete", "lan", check=False)

    def serve(self, program, *arguments):
        self.servers[program] = start(program, *arguments, log=self.folder / f"{program}.log")

    def make_credentials(self):
        make_certificate(self.folder, "ca", "/CN=test-ca")
        make_certificate(self.folder, "server", "/CN=server", f"IP:{HUB},IP:10.96.0.1,DNS:kubernetes")
        make_certificate(self.folder, "admin", "/CN=admin/O=system:masters")
        run("openssl", "genrsa", "-out", self.folder / "tokens.key", "2048")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": SERVER, "certificate-authority": "ca.crt"}}],
            "users": [{"name": "admin", "user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def start_api_server(self):
        files = {
            "tls-cert-file": "server.crt",
            "tls-private-key-file": "server.key",
            "client-ca-file": "ca.crt",
            "kubelet-client-certificate": "admin.crt",
            "kubelet-client-key": "admin.key",
            "service-account-key-file": "tokens.key",
            "service-account-signing-key-file": "tokens.key",
        }
        self.serve(
            "kube-apiserver",
            *(f"--{option}={self.folder / name}" for option, name in files.items()),
            *("--etcd-servers=http://127.0.0.1:2379", f"--advertise-address={HUB}", "--authorization-mode=RBAC"),
            *("--service-cluster-ip-range=10.96.0.0/16", "--service-account-issuer=https://kubernetes.default.svc"),
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        )
        wait_for(lambda: self.kubectl("get", "--raw=/readyz", check=False).returncode == 0, "the API server", pause=0.2)

    def start_controllers(self):
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        keys = (f"--root-ca-file={self.folder}/ca.crt", f"--service-account-private-key-file={self.folder}/tokens.key")
        self.serve("kube-controller-manager", *common, *keys, f"--flex-volume-plugin-dir={self.folder}/plugins")
        self.serve("kube-scheduler", *common)
        zones = f"cluster.local in-addr.arpa ip6.arpa {{\n kubeconfig {self.kubeconfig} test\n }}"
        (self.folder / "Corefile").write_text(f". {{\n bind {HUB}\n kubernetes {zones}\n}}\n")
        self.serve("coredns", "-conf", self.folder / "Corefile")

    def is_ready(self, name):
        node = self.get("node", name) or {"status": {}}
        ready = any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"].get("conditions", []))
        return ready and not node["spec"].get("taints")

    def wait_until_ready(self, name):
        wait_for(lambda: self.is_ready(name), f"{name} to be ready", pause=0.2)

    def kubectl(self, *arguments, **options):
        return run("kubectl", "--cache-dir", self.folder / "cache", *arguments, **options)

    def get(self, *arguments):
        output = self.kubectl("get", *arguments, "--output=json", "--ignore-not-found").stdout
        return json.loads(output) if output.strip() else None

    def install(self):
        """Install mlt as a user would, with the operator on node1, which the tests never crash."""
        template = self.folder / "runtime-pod.json"
        template.write_text(json.dumps(PYTHON_POD))
        with self.only_node1():
            run(
                MLT,
                "install",
                "--image=mlt.test/mlt:dev",
                "--namespaces=",
                "--runtime-image",
                WITH_LIBC,
                "--runtime-pod-template",
                template,
            )

    @contextlib.contextmanager
    def only_node1(self):
        others = [name for name in self.nodes if name != "node1"]
        self.kubectl("cordon", *others)
        try:
            yield
        finally:
            self.kubectl("uncordon", *others)

    def crash_operator(self):
        """Kill it, and replace its pod so that the kubelet's growing back-off does not slow later tests."""
        for pid in self.operator_pids():
            os.kill(pid, signal.SIGKILL)
        with self.only_node1():
            self.kubectl("-n", "mlt-system", "delete", "pods", "--all")
            wait_for(self.operator_pids, "a new operator")

    def leader(self):
        """The pod of the operator that holds the lease, or None."""
        name = self.get("-n", "mlt-system", "lease", "mlt-operator")["spec"].get("holderIdentity")
        return self.get("-n", "mlt-system", "pod", name) if name else None

    def advertise_gpus(self, name, count):
        """For scheduling only."""
        amount = {"nvidia.com/gpu": str(count)}
        patch = json.dumps({"status": {"capacity": amount, "allocatable": amount}})
        self.kubectl("patch", "node", name, "--subresource=status", "--type=merge", "--patch", patch)

    def add_local_volume(self, storage_class, node):
        """What OpenEBS's hostpath provisioner would make. Returns the folder that holds it."""
        name = f"local-{secrets.token_hex(4)}"
        (self.folder / node / "disk" / name).mkdir()
        here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
        spec = {"storageClassName": storage_class, "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
        spec |= {
            "local": {"path": str(self.folder / "disk" / name)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}
        self.kubectl("create", "-f-", input=json.dumps(volume))
        # The scheduler may try a waiting pod again before it sees the volume as available, and then not for minutes.
        wait_for(lambda: self.get("pv", name)["status"]["phase"] != "Pending", "the volume")
        self.kubectl("label", "pv", name, "seen=yes")
        return self.folder / node / "disk" / name

    def new_namespace(self, with_store=True):
        return Namespace(self, f"test-{secrets.token_hex(3)}", with_store)

    def find_processes(self, matches, nodes=None):
        """The pids, as this process sees them, of what runs on the nodes. `matches` gets a pid."""
        return [pid for name in nodes or self.nodes for pid in self.nodes[name].processes() if matches(pid)]

    def operator_pids(self):
        return self.find_processes(lambda pid: "/lib/mlt\0operator" in process_file(pid, "cmdline"))
