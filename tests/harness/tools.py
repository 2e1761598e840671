"""Paths, and small helpers for running programs and waiting."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MLT = Path(os.environ.get("MLT_PROGRAM", ROOT / "build" / "mlt"))
WORKLOADS = ROOT / "tests" / "workloads"
PYTHON_PREFIX = Path(sys.prefix)
CLUSTER_TOOLS = PYTHON_PREFIX.parent / "cluster" / "bin"
CLOUD_PREFIX = PYTHON_PREFIX.parent / "cloud"
FRAMEWORKS_PREFIX = PYTHON_PREFIX.parent / "frameworks"
NO_METADATA_SERVICES = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}


def isolate_environment():
    """Put the test tools first on PATH, and keep the caller's credentials, proxies and cluster out of reach."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "KUBE")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
    os.environ |= NO_METADATA_SERVICES
    home = tempfile.mkdtemp(prefix="mlt-home-")
    atexit.register(shutil.rmtree, home)
    os.environ |= {"HOME": home, "XDG_CACHE_HOME": f"{home}/.cache", "XDG_STATE_HOME": f"{home}/.state"}
    os.environ["KUBECONFIG"] = "/nonexistent"
    os.environ["PATH"] = f"{PYTHON_PREFIX}/bin:{CLUSTER_TOOLS}:{os.environ['PATH']}:/usr/sbin:{CLOUD_PREFIX}/bin"


def run(*command, check=True, timeout=180, env=None, **options):
    """Run to the end. `env` adds to the environment."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        env=os.environ | (env or {}),
        **options,
    )
    if check and done.returncode:
        raise AssertionError(f"{words} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done


def start(*command, log, env=None):
    """Start a server that dies with this process."""
    with open(log, "ab") as output:
        return subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | (env or {}),
            start_new_session=True,
        )


def stop(process):
    process.kill()
    process.wait()


def wait_for(probe, what, timeout=90, pause=0.05):
    """Return the first true value of `probe()`. `what` may be a function, to say how things stand at a timeout."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def descendants(root):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    found = [root]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found[1:]


def process_file(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def resident_megabytes(pid):
    return int(process_file(pid, "status").partition("VmRSS:")[2].split()[0]) * 1024 / 1e6


def manifest(name, **spec):
    return {"apiVersion": "mlt.dev/v1alpha1", "kind": "MLTraining", "metadata": {"name": name}, "spec": spec}


def wait_until_parked(list_processes, count):
    """Return the successors among these processes, once so many are blocked on the hook's socket."""

    def find():
        found = [
            pid
            for pid in list_processes()
            if "unix_stream" in process_file(pid, "wchan") and "python" in process_file(pid, "comm")
        ]
        return found if len(found) == count else None

    return wait_for(find, "the successors to park", pause=0.2)


def make_certificate(folder, name, subject, hosts=None):
    """Write NAME.crt and NAME.key. The one named ca signs the others."""
    issuer = () if name == "ca" else ("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    names = ("-addext", f"subjectAltName={hosts}") if hosts else ()
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{name}.key")
    run("openssl", "req", "-x509", *key, "-subj", subject, *issuer, *names, "-out", f"{name}.crt", cwd=folder)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
