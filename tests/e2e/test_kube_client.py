"""The ways to reach an API server, and a watch's recovery, against the real one."""

import base64
import contextlib
import http.client
import http.server
import json
import ssl
import threading

import pytest

from tests.e2e.test_cluster import script_job
from tests.harness.cluster import HUB, SERVER
from tests.harness.local import Background
from tests.harness.tools import MLT, free_port, run, start, stop, wait_for


def kubeconfig(path, cluster_entry, user, namespace="default"):
    context = {"cluster": "c", "user": "u", "namespace": namespace}
    entries = {"clusters": [{"name": "c", "cluster": cluster_entry}], "users": [{"name": "u", "user": user}]}
    path.write_text(json.dumps({"current-context": "x", "contexts": [{"name": "x", "context": context}]} | entries))
    return {"KUBECONFIG": str(path)}


def embedded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture
def api_server(cluster):
    return {"server": SERVER, "certificate-authority-data": embedded(cluster.folder / "ca.crt")}


@pytest.fixture
def admin(cluster):
    return {
        "client-certificate-data": embedded(cluster.folder / "admin.crt"),
        "client-key-data": embedded(cluster.folder / "admin.key"),
    }


@pytest.fixture
def token(team):
    team.apply(script_job("true", name="parked", suspend=True))
    team.kubectl("create", "serviceaccount", "user")
    team.kubectl("create", "rolebinding", "user", "--clusterrole=cluster-admin", f"--serviceaccount={team.name}:user")
    return team.kubectl("create", "token", "user").stdout.strip()


def test_contexts_across_several_files(team, token, api_server, tmp_path):
    (tmp_path / "first").write_text(f"current-context: 123\nusers: [{{name: u, user: {{token: {token}}}}}]\n")
    context = f"{{name: 123, context: {{cluster: c, user: u, namespace: {team.name}}}}}"
    (tmp_path / "second").write_text(f"contexts: [{context}]\n")
    kubeconfig(tmp_path / "third", api_server, {"token": "shadowed"})
    files = {"KUBECONFIG": ":".join(str(tmp_path / name) for name in ("absent", "first", "second", "third"))}
    assert "parked" in run(MLT, "list", env=files).stdout
    assert "forbidden" in run(MLT, "--context", "x", "list", env=files, check=False).stderr
    assert "valid: 123, x" in run(MLT, "list", "--context=other", env=files, check=False).stderr


def test_an_exec_plugin_is_asked_again_when_its_token_is_refused(team, token, api_server, tmp_path):
    (tmp_path / "plugin").write_text("""#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >"$1/request"
[ -e "$1/asked" ] || TOKEN=expired
touch "$1/asked"
echo '{"kind": "ExecCredential", "status": {"token": "'$TOKEN'", "expirationTimestamp": "2999-01-01T00:00:00Z"}}'
""")
    (tmp_path / "plugin").chmod(0o755)
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "./plugin", "args": [str(tmp_path)]}
    plugin |= {"env": [{"name": "TOKEN", "value": token}], "provideClusterInfo": True}
    assert (
        "parked"
        in run(MLT, "list", env=kubeconfig(tmp_path / "config", api_server, {"exec": plugin}, team.name)).stdout
    )
    assert json.loads((tmp_path / "request").read_text())["spec"]["cluster"]["server"] == SERVER

    missing = {"exec": plugin | {"command": "no-such-plugin", "installHint": "Install it first."}}
    assert (
        "Install it first."
        in run(MLT, "list", env=kubeconfig(tmp_path / "config", api_server, missing), check=False).stderr
    )


def test_the_servers_certificate_is_checked(api_server, admin, tmp_path):
    def attempt(entry):
        return run(MLT, "list", env=kubeconfig(tmp_path / "config", entry, admin), check=False)

    by_other_name = api_server | {"server": "https://localhost:6443"}
    assert attempt(api_server).returncode == 0
    assert "certificate" in attempt({"server": SERVER}).stderr
    assert "certificate subject name" in attempt(by_other_name).stderr
    assert attempt(by_other_name | {"tls-server-name": "kubernetes"}).returncode == 0
    assert attempt({"server": SERVER, "insecure-skip-tls-verify": True}).returncode == 0


def test_through_a_proxy(api_server, admin, tmp_path):
    port = free_port()
    (tmp_path / "proxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nLogLevel Connect\n")
    proxy = start("tinyproxy", "-d", "-c", tmp_path / "proxy.conf", log=tmp_path / "proxy.log")
    try:
        by_file = kubeconfig(tmp_path / "a", api_server | {"proxy-url": f"http://127.0.0.1:{port}"}, admin)
        wait_for(lambda: run(MLT, "list", env=by_file, check=False).returncode == 0, "the proxy")
        run(
            MLT, "list", env=kubeconfig(tmp_path / "b", api_server, admin) | {"HTTPS_PROXY": f"http://127.0.0.1:{port}"}
        )
        assert (tmp_path / "proxy.log").read_text().count(f"CONNECT {HUB}:6443") == 2
    finally:
        stop(proxy)


def test_a_list_of_several_pages(team):
    jobs = [script_job("true", name=f"job-{number}", suspend=True) for number in range(230)]
    team.kubectl("create", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs}))
    assert len(team.mlt("list").stdout.splitlines()) == 231
    spec = {
        "schedulerName": "none",
        "containers": [{"name": "main", "image": "x", "resources": {"limits": {"x.test/gpu": 1}}}],
    }
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"pod-{n}"}, "spec": spec} for n in range(110)]
    team.kubectl("create", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": pods}))
    assert team.mlt("top").stdout.count(team.name) == 110


@contextlib.contextmanager
def meddling_proxy(cluster, faults):
    """Passes requests on to the API server, but answers each watch with the next of `faults` while any is left."""
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Authorization"]))
            status, body = faults.pop(0) if faults and "watch=true" in self.path else (None, None)
            if status is None:
                context = ssl.create_default_context(cafile=cluster.folder / "ca.crt")
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
                upstream = http.client.HTTPSConnection(HUB, 6443, context=context)
                upstream.request("GET", self.path, headers={"Authorization": self.headers["Authorization"]})
                reply = upstream.getresponse()
                status, chunks = reply.status, iter(lambda: reply.read1(65536), b"")
            else:
                chunks = [body.encode()]
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.end_headers()
            with contextlib.suppress(OSError, http.client.HTTPException):
                self.wfile.writelines(chunks)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}", seen
        proxy.shutdown()


def test_a_watch_survives_410_429_dropped_connections_and_a_rotated_token(cluster, team, token, tmp_path):
    expired = json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410}})
    faults = [
        (410, "{}"),
        (429, "{}"),
        (200, '{"type": "MODIFIED", "obj'),
        (200, expired + "\n"),
        (200, ""),
        (503, ""),
        (401, "{}"),
    ]
    (tmp_path / "token").write_text(token)
    with meddling_proxy(cluster, faults) as (address, seen):
        config = kubeconfig(tmp_path / "config", {"server": address}, {"tokenFile": "token"}, team.name)
        waiting = Background([MLT, "wait", "parked"], tmp_path / "out", config)
        wait_for(lambda: seen, "the first request")
        rotated = team.kubectl("create", "token", "user", "--duration=2h").stdout.strip()
        (tmp_path / "token").write_text(rotated)
        wait_for(lambda: not faults, "the faults to be used up")
        team.mlt("resume", "parked")
        assert waiting.finish() == 0, waiting.output
    assert sum("limit=" in path for path, _ in seen) == 4
    assert seen[-1][1] == f"Bearer {rotated}"


def test_one_replica_leads_and_hands_over(cluster, team):
    def leader():
        return cluster.get("-n", "mlt-system", "lease", "mlt-operator")["spec"].get("holderIdentity")

    with cluster.only_node1():
        first = leader()
        cluster.kubectl("-n", "mlt-system", "scale", "deployment/mlt-operator", "--replicas=2")
        cluster.kubectl("-n", "mlt-system", "rollout", "status", "deployment/mlt-operator")
        team.apply(script_job("sleep 3", nodes=2))
        team.wait("job", "Running")
        assert leader() == first
        cluster.kubectl("-n", "mlt-system", "delete", "pod", first)
        assert team.wait("job", "Succeeded")["attempt"] == 0
        assert leader() not in (first, None)
        assert len(team.kubectl("get", "pods", "--no-headers").stdout.splitlines()) == 2
        cluster.install()
