"""The commands as someone at a terminal meets them, with no cluster."""

import json
import re
import shutil
import signal

import pytest
import yaml

from tests.harness.local import Background, shell
from tests.harness.terminal import Terminal
from tests.harness.tools import MLT, run, wait_for

HOSTILE = r"a\033]0;title\007b\033[2Jc\302\233d\be"
# Fails once, and waits in its second attempt until the file `go` exists.
TWO_ATTEMPTS = f"""
if [ $MLT_ATTEMPT = 0 ]; then printf 'ValueError: {HOSTILE}\\n' >&2; exit 3; fi
echo saved > $MLT_CHECKPOINT_DIR/state
step=0
until [ -e go ]; do step=$((step + 1)); echo step=$step/100000 loss=$((100000 / step)); sleep 0.1; done
echo the end
"""


@pytest.fixture(autouse=True)
def own_list_of_runs(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def local(*words, **options):
    return run(MLT, *words, "--local", **options)


def has_controls(text):
    return bool(re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text))


def test_the_live_view_shows_the_job_and_leaves_only_its_output_behind(workspace):
    workspace.describe(command=shell(TWO_ATTEMPTS))
    with Terminal(MLT, "run", workspace.manifest, columns=60) as terminal:
        terminal.wait_for(
            r"● Running, \w+ left .*\n░+ +0%  step \d+/100000, loss \d+\nloss +█[▁-█]+ .*\nspeed +[\d.]+ s.*\n"
            r"checkpoint .*ago\nrestarts +1\n +\w+ ago, rank 0 on node 0 exited with code 3.*$"
        )
        with Terminal(MLT, "status", "job", "--local", "-w", env={"NO_COLOR": "1"}) as watcher:
            watcher.wait_for("● Running")
            workspace.write("go", "")
            assert (terminal.finish(), watcher.finish()) == (0, 0)
    assert "●" not in terminal.screen + watcher.screen
    assert not has_controls(terminal.screen + watcher.screen)
    steps = list(map(int, re.findall(r"^\[rank 0\] step=(\d+)/", terminal.screen, re.MULTILINE)))
    assert steps == list(range(1, len(steps) + 1))
    assert re.search(r"Phase: +Succeeded\n(.*\n)*ATTEMPT .*\n0 .*exited with code 3", watcher.screen)
    colour = re.compile(rb"\x1b\[[0-9;]*m")
    assert colour.search(terminal.received)
    assert not colour.search(watcher.received)


def test_no_view_passes_a_jobs_control_sequences_on(workspace):
    script = f"printf 'step=1 loss={HOSTILE}\\nValueError: {HOSTILE}\\n'; exit 1"
    done = workspace.run(command=shell(script), recovery={"maxRestarts": 0}, check=False)
    assert "abc d" in done.stdout
    views = [done.stdout, done.stderr, local("wait", "job", check=False).stderr, local("list", "-owide").stdout]
    views += [local("status", "job", *flags).stdout for flags in ((), ("-ojson",), ("-o=yaml",))]
    views += [local("logs", "job", *flags).stdout for flags in ((), ("--stored",))]
    assert all("ValueError" in view and not has_controls(view) for view in views), views
    assert "\x1b]0;title\x07" in local("logs", "job", "--raw").stdout


def test_a_local_run_is_followed_like_a_job_on_a_cluster(workspace):
    listing = Background([MLT, "list", "--local", "-w"], workspace.folder / "list.out")
    workspace.started.append(listing)
    job = workspace.start(command=shell(TWO_ATTEMPTS), nodes=2)
    listing.wait_for(lambda output: re.search(r"job +Running +2/2 +\d+ +1 ", output))
    follower = Background([MLT, "logs", "job", "--local", "-f", "--rank=1"], workspace.folder / "logs.out")
    workspace.started.append(follower)
    follower.wait_for("step=2/")
    assert "still running" in local("delete", "job", check=False).stderr
    wait_for(lambda: "attempt1" in local("checkpoints", "job").stdout, "a checkpoint")
    workspace.write("go", "")
    assert (local("wait", "job").returncode, follower.finish(), job.finish()) == (0, 0, 0)
    listing.wait_for("Succeeded")

    printed = [line for line in job.output.splitlines() if line.startswith("[rank")]
    assert follower.output.splitlines() == [line for line in printed if line.startswith("[rank 1]")]
    assert local("logs", "job").stdout.splitlines() == printed
    assert local("logs", "job", "--tail=3").stdout.splitlines() == printed[-3:]
    assert local("logs", "job", "--tail=2", "--rank=1").stdout.splitlines() == follower.output.splitlines()[-2:]
    stored = local("logs", "job", "--stored").stdout.splitlines()
    assert sorted(stored) == sorted(printed)
    assert local("logs", "job", "--stored", f"--tail={len(stored) - 1}").stdout.splitlines() == stored[1:]
    assert "step=" not in local("logs", "job", "--attempt=0").stdout
    assert "add --local" in run(MLT, "status", "job", check=False).stderr

    local("delete", "job")
    assert json.loads(local("list", "-o", "json").stdout)["items"] == []
    assert workspace.stored()


@pytest.mark.parametrize(("how", "phase"), [(signal.SIGINT, "Suspended"), (signal.SIGKILL, "Failed")])
def test_a_run_whose_process_is_gone_is_not_running(workspace, how, phase):
    job = workspace.start(command=shell("echo ready; sleep 600"))
    job.wait_for("ready")
    local("wait", "job", "--for=Running")
    job.process.send_signal(how)
    assert local("wait", "job", check=False).returncode == 1
    assert json.loads(local("status", "job", "-ojson").stdout)["status"]["phase"] == phase
    assert local("logs", "job", "-f").stdout.startswith("[rank 0] ready\n")
    job.finish()
    workspace.state.rename(workspace.folder / "elsewhere")
    assert local("list").stdout == ""


def test_a_refused_run_leaves_the_last_one_and_any_other_replaces_it(workspace):
    workspace.run(command=shell("echo saved > $MLT_CHECKPOINT_DIR/state; echo first"))
    assert workspace.run(command=["echo", "second"], check=False).returncode == 2
    assert (local("logs", "job").stdout, local("wait", "job").returncode) == ("[rank 0] first\n", 0)
    workspace.run(command=["echo", "third"], checkpoints={"resume": "never"})
    assert (local("logs", "job").stdout, local("list", "-oname").stdout) == ("[rank 0] third\n", "job\n")
    assert len(list(workspace.state.glob("console*"))) == 1


RUNTIME = """
apiVersion: mlt.dev/v1alpha1
kind: MLRuntime
metadata: {name: greeter}
spec:
  command: [echo, $(word)]
  hyperparameters: {word: hello}
  hyperparameterSchema: {type: object, properties: {word: {type: string}}}
"""


def test_a_teams_runtime_comes_from_a_file(workspace):
    workspace.describe(modelType="Greeter")
    one = workspace.write("runtime.yaml", RUNTIME)
    listed = workspace.write("list.yaml", json.dumps({"kind": "List", "items": [yaml.safe_load(RUNTIME)]}))
    done = run(MLT, "run", workspace.manifest, "--runtime", one, "--set", "hyperparameters.word=010")
    assert done.stdout == "[rank 0] 010\n"
    assert "is valid" in run(MLT, "validate", workspace.manifest, "--runtime", listed).stdout
    wrong = run(MLT, "validate", workspace.manifest, "--runtime", workspace.manifest, check=False)
    assert (wrong.returncode, "is no mlt.dev/v1alpha1 MLRuntime" in wrong.stderr) == (2, True)


SCRIPT = """
import argparse, json
if False:
    import jax
parser = argparse.ArgumentParser()
parser.add_argument("-b", "--batch_size", type=int, default=1_024, help="rows (at most 2**12), default=7")
parser.add_argument(
    '--lr', default=3e-4,
    type=float)
# parser.add_argument("--gone", type=int, default=1)
parser.add_argument("--untyped", default=5)
parser.add_argument("--tokens", type=int, default=1e6)
parser.add_argument("--computed", type=int, default=2 * 4)
parser.add_argument("--resume", action="store_true")
parser.add_argument("--local_rank", type=int, default=-1)
print(json.dumps(vars(parser.parse_args())))
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["unix", "windows"])
def test_init_writes_a_manifest_that_runs_the_script_as_it_was(tmp_path, ending):
    folder = tmp_path / "My Modèle #2"
    (folder / "jobs").mkdir(parents=True)
    (folder / "fit: it.py").write_text(SCRIPT, newline=ending)
    (folder / "requirements.txt").write_text("jax\n")
    run(MLT, "init", "-o", "jobs/a.yaml", cwd=folder)
    written = (folder / "jobs/a.yaml").read_text()
    job = yaml.safe_load(written)
    assert (job["metadata"]["name"], job["spec"]["framework"]) == ("my-mod-le-2", "jax")
    assert (list(job["spec"]["hyperparameters"]), job["spec"]["setup"][-1]) == (["batchSize", "lr"], "requirements.txt")
    run(MLT, "validate", "--cluster", folder / "jobs/a.yaml")
    assert run(MLT, "run", folder / "jobs/a.yaml").stdout == "[rank 0] " + run("python", folder / "fit: it.py").stdout

    again = run(MLT, "init", "-o", "jobs/a.yaml", cwd=folder, check=False)
    assert (again.returncode, (folder / "jobs/a.yaml").read_text()) == (2, written)


def test_init_asks_for_what_it_cannot_know(tmp_path):
    assert "no Python script" in run(MLT, "init", cwd=tmp_path, check=False).stderr
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text('parser.add_argument("--size", required=True)\n')
    assert "a.py, b.py" in run(MLT, "init", cwd=tmp_path, check=False).stderr
    done = run(MLT, "init", "b.py", "-o", "-", cwd=tmp_path)
    assert "b.py requires --size" in done.stderr
    run(MLT, "validate", "-", input=done.stdout)


def test_kubectl_finds_it_as_a_plugin(tmp_path, monkeypatch):
    (tmp_path / "kubectl-mlt").symlink_to(MLT)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert "  kubectl mlt logs resnet -f\n" in run("kubectl", "mlt", "logs", "--help").stdout
    assert run("kubectl", "mlt", "list", "-oxml", check=False).returncode == 2


SHELLS = {
    "bash": ("bash --norc", 'eval "$(mlt completion bash)"'),
    "zsh": ("zsh -f", 'autoload compinit; compinit -uD; eval "$(mlt completion zsh)"'),
    "fish": ("fish --no-config", "set fish_autosuggestion_enabled 0; mlt completion fish | source"),
}
COMPLETIONS = {
    "mlt stat\t--loc\tjo\t--output=y\t": "status --local job --output=yaml",
    "mlt run job.y\t--set recov\tmaxR\t1": "run job.yaml --set recovery.maxRestarts=1",
    "mlt --context x wai\ta --for Ru\t": "--context x wait a --for Running",
}


@pytest.mark.parametrize("name", SHELLS)
def test_the_tab_key_completes(workspace, monkeypatch, name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    workspace.run(command=["true"])
    # It answers completions as mlt does, and notes any other command line instead of running it.
    workspace.write("bin/mlt", f'#!/bin/sh\ncase $1 in *complet*) exec {MLT} "$@";; esac\necho "$@" >> typed\n').chmod(
        0o755
    )
    typed = workspace.write("typed", "")
    monkeypatch.setenv("PATH", str(workspace.folder / "bin"), prepend=":")
    command, setup = SHELLS[name]
    with Terminal(*command.split(), cwd=workspace.folder) as terminal:
        terminal.type("".join(f"{line}\n" for line in (setup, *COMPLETIONS)))
        wait_for(lambda: typed.read_text().count("\n") == len(COMPLETIONS), lambda: terminal.screen, 30)
    assert typed.read_text().splitlines() == list(COMPLETIONS.values())
