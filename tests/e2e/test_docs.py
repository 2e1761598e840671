"""The examples of the manual and of the help."""

import functools
import json
import re
import shlex
import signal
import textwrap

import pytest
import yaml

from tests.harness.images import PYTHON_POD, WITH_LIBC
from tests.harness.local import Background
from tests.harness.tools import MLT, ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = re.findall(r"^  ([a-z-]+)   ", run(MLT, "help").stdout, re.MULTILINE)


def blocks(text, *languages):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(block) for language, block in found if language in languages]


def documents(page, kind):
    parts = [part for block in blocks(page.read_text(), "yaml") for part in re.split(r"(?m)^---\n", block)]
    return [part for part in parts if re.search(rf"(?m)^kind: {kind}\b", part)]


def command_lines(script):
    """The arguments of each call of mlt."""
    inner = r"\$\(([^()]*)\)"
    lines = re.sub(inner, "x", script).replace("\\\n", " ").splitlines()
    for line in [*lines, *re.findall(inner, script)]:
        for call in re.findall(
            r"(?:^|[|;(]|&&)\s*(?:\$ |\w+=\S+ |kubectl |\S*/)*mlt ([^|;&<>)]*)", line.split(" #")[0]
        ):
            yield shlex.split(call)


@functools.cache
def help_of(command):
    return run(MLT, command, "--help").stdout


def check_command_line(words):
    if words[0] in ("help", "version", "--help", "--version"):
        return
    command = words[2] if words[0] in ("-n", "--namespace", "--context", "--kubeconfig") else words[0]
    assert command in COMMANDS, words
    listed = re.findall(r"^  (?:(-\w), |    )(--[-\w]+)", help_of(command), re.MULTILINE)
    known = {"--help", *(spelling for pair in listed for spelling in pair)}
    for word in words[: [*words, "--"].index("--")]:
        if option := re.match(r"--[-\w]+|-[A-Za-z]", word):
            assert option[0] in known, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_manifests_are_valid_and_its_commands_exist(page, tmp_path):
    runtimes = tmp_path / "runtimes.yaml"
    runtimes.write_text("---\n".join(text for other in PAGES for text in documents(other, "MLRuntime")))
    for text in documents(page, "MLTraining"):
        assert "is valid" in run(MLT, "validate", "--runtime", runtimes, "-", input=text).stdout
    for block in blocks(page.read_text(), "sh", "bash", "console"):
        for words in command_lines(block):
            check_command_line(words)


def test_the_check_of_commands_finds_a_wrong_one():
    right, *wrong = command_lines("A=1 build/mlt list -A # mlt x\nmlt lsit\nls | kubectl mlt logs a \\\n --bogus > b")
    check_command_line(right)
    assert len(wrong) == 2
    for words in wrong:
        with pytest.raises(AssertionError):
            check_command_line(words)


def test_every_command_has_examples_that_hold_and_is_in_the_man_page_and_the_manual():
    page = run("groff", "-man", "-Tascii", "-ww", "-rLL=300n", "-P-cbou", input=run(MLT, "man").stdout)
    assert page.stderr == ""
    for command in COMMANDS:
        options, _, examples = help_of(command).partition("Examples:\n")
        assert list(command_lines(examples)), command
        for words in command_lines(examples):
            check_command_line(words)
        for line in [*examples.splitlines(), *re.findall(r"^ +(?:-\w, )?(--[-\w]+)", options, re.MULTILINE)]:
            assert line.strip() in page.stdout
        assert command in ("operator", "agent") or f"`mlt {command}" in (ROOT / "docs/commands.md").read_text()


FIVE_MINUTES = (ROOT / "docs/your-script.md").read_text()
INIT, TRAIN, COMPARE, SUBMIT = blocks(FIVE_MINUTES, "sh")


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a block of the five-minute page, in the folder as its second step leaves it."""
    (tmp_path / "line").mkdir()
    monkeypatch.chdir(tmp_path / "line")
    monkeypatch.setenv("PATH", str(MLT.parent), prepend=":")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "line/train.py").write_text(*blocks(FIVE_MINUTES, "python"))
    run("sh", "-ec", INIT)
    return lambda script: run("sh", "-ec", script).stdout


def test_the_five_minutes_on_this_machine(follow, tmp_path):
    folder = tmp_path / "line"
    assert yaml.safe_load((folder / "job.yaml").read_text()) == yaml.safe_load(*blocks(FIVE_MINUTES, "yaml"))
    first = Background(shlex.split(TRAIN), tmp_path / "first.out")
    first.wait_for(lambda _: list(folder.glob(".mlt/line/checkpoints/*.json")))
    first.process.send_signal(signal.SIGINT)
    first.finish()
    assert "step=1/" not in follow(TRAIN)
    assert (folder / ".mlt/line/output/model.pt").exists()
    assert re.search(r"\nfast +Succeeded .*\nline +Succeeded (.*\n)+Progress: +step 50/50", follow(COMPARE))


def test_the_five_minutes_on_the_cluster(follow, team, tmp_path):
    job = yaml.safe_load((tmp_path / "line/job.yaml").read_text())
    job["spec"] |= {"image": WITH_LIBC, "podTemplate": PYTHON_POD}
    job["spec"]["hyperparameters"]["steps"] = 50
    (tmp_path / "line/job.yaml").write_text(json.dumps(job))
    assert "[rank 0] step=50/50" in follow(SUBMIT.replace("mlt ", f"mlt -n {team.name} "))
    assert (tmp_path / "line/weights/last.pt").exists()
