"""The commands that look after a job on the cluster. Most share one job, whose two nodes serve their index."""

import json
import os
import re
import socket
import subprocess
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.images import NO_LIBC
from tests.harness.local import Background, shell
from tests.harness.terminal import Terminal
from tests.harness.tools import MLT, manifest, run, wait_for

SERVE = """
trap exit TERM
echo $RANK > /tmp/rank
nc -ll -p 7000 -e cat /tmp/rank &
nc -ll -p 7001 -e cat &
echo "attempt $MLT_ATTEMPT is up"
echo step=1/2 loss=0.5
until [ -e /tmp/go ]; do sleep 0.1; done
"""


@pytest.fixture(scope="module")
def served(cluster):
    team = cluster.new_namespace()
    job = manifest("job", image=NO_LIBC, command=shell(SERVE), nodes=2, recovery={"gracePeriod": "1s"})
    team.mlt("submit", "-", input=json.dumps(job))
    wait_for(lambda: team.logs("job").count("is up") == 2, lambda: team.describe("job"), pause=0.2)
    yield team
    team.delete()


@pytest.fixture
def beside(served, tmp_path):
    started = []

    def start(*words):
        started.append(Background([MLT, "-n", served.name, *words], tmp_path / f"{len(started)}.out"))
        return started[-1]

    yield start
    for command in started:
        command.kill()


def execute(team, *words, **options):
    return run(MLT, "exec", "job", "-n", team.name, *words, **options)


def test_exec_reaches_the_chosen_node_and_returns_the_exit_status(served):
    assert execute(served, "--", "cat", "/tmp/rank").stdout == "0\n"
    done = execute(served, "--node=1", "--", *shell('cat /tmp/rank; echo "$0" >&2; exit 42'), "-n a&b=é", check=False)
    assert (done.returncode, done.stdout, done.stderr) == (42, "1\n", "-n a&b=é\n")
    assert execute(served, input="echo $((6 * 7))").stdout == "42\n"
    assert "none is node 2" in execute(served, "--node=2", "--", "true", check=False).stderr
    absent = execute(served, "--", "absent", check=False)
    assert (absent.returncode, "not found" in absent.stderr) == (1, True)


def test_exec_carries_more_than_any_buffer_both_ways_at_once(served):
    sent = os.urandom(30_000_000)
    command = [MLT, "exec", "job", "-n", served.name, "-i", "--", "cat"]
    assert subprocess.run(command, input=sent, stdout=subprocess.PIPE, timeout=60, check=True).stdout == sent


def test_exec_gives_a_shell_a_terminal_and_sets_ours_back(served):
    with Terminal(MLT, "exec", "job", "-n", served.name) as terminal:
        terminal.wait_for("# ")
        terminal.resize(31, 101)
        terminal.type("until [ \"$(stty size)\" = '31 101' ]; do sleep 0.1; done; yes $((6 * 7))\n")
        wait_for(lambda: b"42\r\n42\r\n" in terminal.received, "the new size")
        terminal.type("\x03")
        wait_for(lambda: b"# " in terminal.received[-20:], "the prompt")
        terminal.type("exit 7\n")
        assert terminal.finish() == 7
        assert termios.tcgetattr(terminal.master)[3] & termios.ECHO


def ask(port):
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        return connection.makefile().readline()


def forward(beside, *words):
    forwarder = beside("port-forward", "job", *words)
    ports = forwarder.wait_for(lambda output: re.findall(r"127.0.0.1:(\d+)", output))
    return forwarder, *map(int, ports)


def test_port_forward_carries_connections_and_outlives_a_refused_one(served, beside):
    forwarder, rank, echo, closed = forward(beside, "--node=1", ":7000", ":7001", ":7002")
    assert ask(closed) == ""
    forwarder.wait_for("refused")
    sent = os.urandom(20_000_000)
    with socket.create_connection(("127.0.0.1", echo), 60) as connection, ThreadPoolExecutor() as pool:
        pool.submit(lambda: (connection.sendall(sent), connection.shutdown(socket.SHUT_WR)))
        assert list(pool.map(ask, [rank] * 4)) == ["1\n"] * 4
        assert connection.makefile("rb").read(len(sent)) == sent
    assert served.mlt("port-forward", "job", "70000", check=False).returncode == 2
    assert "in use" in served.mlt("port-forward", "job", f"{rank}:7000", check=False).stderr


def test_list_and_completion_follow_kubectl(served):
    parked = manifest("parked", image=NO_LIBC, command=["true"], suspend=True)
    served.mlt("submit", "-", "--set=metadata.labels.team=a", input=json.dumps(parked))
    served.wait("parked", "Suspended")
    ours, theirs = (
        table.stdout.splitlines() for table in (served.mlt("list", "-owide"), served.kubectl("get", "mlt", "-owide"))
    )
    assert [line.split()[:3] for line in ours[:2]] == [line.split()[:3] for line in theirs[:2]]
    assert ours[0].split() == theirs[0].split()
    assert served.mlt("list", "-l", "team=a", "-o", "name").stdout == "parked\n"
    assert run(MLT, "__complete", "-n", served.name, "logs", "p").stdout == "parked\tSuspended\n"
    assert served.name in run(MLT, "__complete", "list", "-n", "test-").stdout
    assert "no running pod" in run(MLT, "exec", "parked", "-n", served.name, input="", check=False).stderr


def test_submit_knows_the_clusters_runtimes(served, cluster):
    runtime = manifest(served.name, image=NO_LIBC, command=["echo", "$(word)"], required=["trainingData"])
    job = json.dumps(manifest("custom", modelType=served.name, hyperparameters={"word": "a"}, suspend=True))
    assert "unknown runtime" in served.mlt("submit", "-", input=job, check=False).stderr
    served.apply(runtime | {"kind": "MLRuntime"})
    try:
        assert "trainingData: is required" in served.mlt("submit", "-", input=job, check=False).stderr
        assert "submitted" in served.mlt("submit", "-", "--set=trainingData=s3://a/b", input=job).stdout
    finally:
        served.mlt("delete", "custom", check=False)
        cluster.kubectl("delete", "mlruntime", served.name)


def test_the_watchers_stay_with_a_job_through_a_replaced_pod_to_its_end(served, beside):
    """The last test of the shared job."""
    listing, objects = beside("list", "-w"), beside("status", "job", "-w", "-ojson")
    logs, last = beside("logs", "job", "-f", "--rank=1"), beside("logs", "job", "-f", "--tail=1")
    _, port = forward(beside, "--node=1", ":7000")
    logs.wait_for("attempt 0 is up")
    last.wait_for(lambda output: output.count("step=1/2") == 2)
    assert "is up" not in last.output
    with Terminal(MLT, "status", "job", "-w", "-n", served.name) as terminal:
        terminal.wait_for(r"● Running.*\n█+░+  50%")
        served.kubectl("delete", "pod", served.pods("job")[1]["metadata"]["name"], "--wait=false")
        last.wait_for(lambda output: output.count("attempt 1 is up") == 2)
        terminal.wait_for(r"● Running(.*\n)+ +\w+ ago, ")
        terminal.type("\x03")
        assert (terminal.finish(), "●" in terminal.screen, "goes on" in terminal.screen) == (1, False, True)
    assert ask(port) == "1\n"
    for node in (0, 1):
        execute(served, f"--node={node}", "--", "touch", "/tmp/go", check=False)
    assert (logs.finish(), last.finish(), objects.finish()) == (0, 0, 0)
    assert re.findall(r"\[rank (\d)\] attempt (\d)", logs.output) == [("1", "0"), ("1", "1")]
    assert json.loads(objects.output[objects.output.rindex("\n{\n") :])["status"]["phase"] == "Succeeded"
    assert served.logs("job", "--attempt=0", "--rank=1").startswith("[rank 1] attempt 0 is up\n")
    assert served.logs("job", "--stored", "--tail=3").splitlines() == served.logs("job", "--stored").splitlines()[-3:]
    served.mlt("delete", "job")
    listing.wait_for(lambda output: re.search(r"^NAME .*\n(.*\n)*job +Succeeded(.*\n)+job +Deleted", output))
