"""`mlt ui` in Chromium, with local runs and jobs on the cluster."""

import json
import socket
from urllib.parse import urlsplit

import pytest

from tests.harness.browser import Browser, Dashboard, request
from tests.harness.images import NO_LIBC
from tests.harness.local import shell
from tests.harness.tools import MLT, free_port, manifest, run, start, stop, wait_for

MARKUP = "<img src=icon.svg><b>bold</b>"
# Saves after step 2 and fails after step 3. The test sets the pace, through files.
FAILS_ONCE = """
after() { until [ -e $1 ]; do sleep 0.05; done; }
if [ $MLT_ATTEMPT = 0 ]; then
  echo step=1/5 loss=8; echo step=2/5 loss=4; after save
  echo 2 >$MLT_CHECKPOINT_DIR/state; touch $MLT_CHECKPOINT_DIR/.mlt-commit
  after fail; echo step=3/5 loss=2; exit 7
fi
echo step=3/5 loss=2; echo step=4/5 loss=1
after finish; echo step=5/5 loss=nan
"""
# No GPU is at hand, so this stands in for the driver's program.
NVIDIA_SMI = "#!/bin/sh\necho '0, GPU-a, 87, 20480, 81920'\n"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def browser(chromium):
    chromium.open("about:blank")
    chromium.complaints()
    return chromium


@pytest.fixture(autouse=True)
def own_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def run_locally(folder, name, script, **spec):
    (folder / "other.yaml").write_text(json.dumps(manifest(name, command=shell(script), **spec)))
    run(MLT, "run", folder / "other.yaml", check=False)


def wait_for_curves(browser, expected):
    wait_for(lambda: browser.curves("loss by step") == expected, lambda: browser.curves("loss by step"))


def test_a_local_run_is_followed_through_a_restart(browser, workspace):
    workspace.write("bin/nvidia-smi", NVIDIA_SMI).chmod(0o755)
    with Dashboard(workspace.folder, "--local") as dashboard:
        browser.open(dashboard.address)
        browser.wait_for_text("#empty", "No jobs yet")
        assert dashboard.token not in browser.evaluate("location.href")
        job = workspace.start({"PATH": f"{workspace.folder}/bin:/usr/bin:/bin"}, command=shell(FAILS_ONCE))
        wait_for_curves(browser, {"job": [[1, 8], [2, 4]]})
        browser.wait_for_text("#facts", "Step\n2")
        workspace.write("save", "")
        browser.wait_for_text("#facts", "Checkpoint\nstep 2")
        browser.wait_for_text("#gpus", "87% busy\n20.0 of 80.0 GiB")

        workspace.write("fail", "")
        wait_for_curves(browser, {"job": [[1, 8], [2, 4], [3, 2], [4, 1]]})
        browser.wait_for_text("#timeline tbody tr:last-child", "exited with code 7")
        for part in ("Kept work", "Lost work", "Checkpoint"):
            browser.wait_for_text("#timeline .legend", part)
        browser.wait_for_text("#jobs", "80%\nthis machine")

        workspace.write("finish", "")
        assert job.finish() == 0
        browser.wait_for_text("#phase", "Succeeded")
        browser.wait_for_text("figcaption", "not a number at step 5")
        browser.type("#log-filter", "loss=2")
        assert browser.text("#log").splitlines() == ["[rank 0] step=3/5 loss=2"] * 2
        assert browser.complaints() == []
    browser.wait_for_text("#problem", "does not answer")


def test_runs_are_overlaid_and_what_they_print_stays_text(browser, tmp_path):
    run_locally(tmp_path, "steady", "echo step=1 loss=3; echo step=2 loss=2", hyperparameters={"rate": 1, "same": 0})
    failing = f"echo step=1 loss=5; printf '\\033[31m{MARKUP}\\n'; exit 3"
    run_locally(tmp_path, "broken", failing, hyperparameters={"rate": MARKUP, "same": 0}, recovery={"maxRestarts": 0})
    with Dashboard(tmp_path, "--local") as dashboard:
        browser.open(dashboard.address)
        browser.wait_for_text("#failure", "Why it failed")
        assert "exit code 3" in browser.text("#failure") and MARKUP in browser.text("#failure pre")
        browser.wait_for_text("#log", f"[rank 0] {MARKUP}")

        browser.click("#jobs .Succeeded input")
        wait_for_curves(browser, {"broken": [[1, 5]], "steady": [[1, 3], [2, 2]]})
        assert browser.text("#legend li").splitlines() == ["broken", f'rate="{MARKUP}"', "steady", "rate=1"]
        assert browser.evaluate("document.querySelectorAll('#job img, #jobs img').length") == 0
        browser.click("canvas")
        tooltip = "Chart.getChart(document.querySelector('canvas')).tooltip.body?.flatMap((part) => part.lines)"
        assert wait_for(lambda: browser.evaluate(tooltip), "the tooltip") in ([" steady: 3"], [" steady: 2"])
        browser.call("/refresh", {})
        wait_for_curves(browser, {"broken": [[1, 5]], "steady": [[1, 3], [2, 2]]})

        browser.click("#phases [value=Succeeded]")
        assert browser.text("#jobs .name") == "steady"
        browser.click("#jobs a")
        wait_for_curves(browser, {"steady": [[1, 3], [2, 2]]})
        assert not browser.text("#failure")

        def lightness(scheme):
            browser.prefer(scheme)
            colors = "['color', 'backgroundColor'].map((part) => getComputedStyle(document.body)[part].match(/\\d+/g))"
            return [sum(map(int, color)) / 3 / 255 for color in browser.evaluate(colors)]

        assert [round(value) for scheme in ("dark", "light") for value in lightness(scheme)] == [1, 0, 0, 1]
        fetched = browser.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
        assert fetched and all(url.startswith(dashboard.root) for url in fetched)
        assert browser.complaints() == []


def test_a_cluster_jobs_curves_outlive_its_pods(browser, team, tmp_path):
    script = "echo step=$((MLT_ATTEMPT + 1)) loss=$((10 * MLT_ATTEMPT + 2 * RANK)); sleep 600 & wait"
    team.apply(manifest("pair", image=NO_LIBC, command=shell(script), nodes=2))
    team.wait("pair", lambda status: "step" in status.get("progress", {}))
    wait_for(lambda: team.logs("pair").count("step=1") == 2, "both ranks")
    team.mlt("suspend", "pair")
    wait_for(lambda: team.status("pair")["phase"] == "Suspended" and not team.pods("pair"), "the pods to go")
    with Dashboard(tmp_path, "--all-namespaces") as dashboard:
        browser.open(dashboard.address)
        browser.type("#filter", team.name)
        browser.wait_for_text("#jobs", "pair")
        browser.click("#jobs a")
        wait_for_curves(browser, {"pair": [[1, 1]]})
        team.mlt("resume", "pair")
        wait_for_curves(browser, {"pair": [[1, 1], [2, 11]]})
        assert browser.text("#origin") == team.name
        browser.wait_for_text("#log", "[rank 1] step=2 loss=12")

        team.apply(manifest("huge", image=NO_LIBC, command=["true"], resources={"cpu": 999}))
        browser.wait_for_text("#jobs", "huge")
        team.mlt("delete", "pair")
        wait_for(lambda: browser.text("#jobs .name") == "huge", "the deleted job to go")
        browser.click("#jobs a")
        browser.wait_for_text("#notes", "Insufficient cpu")
        assert "Waiting" in browser.text("#timeline .legend")


def test_it_answers_only_its_own_page_with_the_token(browser, tmp_path):
    run_locally(tmp_path, "private", "true")
    with Dashboard(tmp_path, env={"KUBECONFIG": "/nonexistent"}) as dashboard:
        assert "Showing only local runs" in dashboard.output
        jobs, token = f"{dashboard.root}api/jobs", {"Authorization": f"Bearer {dashboard.token}"}
        assert "private" in request(jobs, headers=token)[1]
        for status, headers in (
            (401, {}),
            (401, {"Authorization": "Bearer " + "0" * len(dashboard.token)}),
            (403, token | {"Host": "site.example"}),
            (403, token | {"Origin": "http://site.example"}),
        ):
            assert request(jobs, headers=headers)[0] == status
        for path in ("api/job", "api/lines?id=none", "api/curves?id=&%", "../deploy/crd.yaml"):
            assert request(dashboard.root + path, headers=token)[0] == 404
        # A socket for every address would have taken this one too.
        socket.create_server(("127.0.0.2", urlsplit(jobs).port)).close()
        browser.open(dashboard.root)
        browser.wait_for_text("#problem", "Open the address that `mlt ui` printed")
        assert "private" not in browser.text("body")


def test_it_warns_for_as_long_as_the_cluster_is_out_of_reach(team, tmp_path):
    port = free_port()
    config = {"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "namespace": team.name}}]}
    config["clusters"] = [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{port}"}}]
    (tmp_path / "config").write_text(json.dumps(config))
    with Dashboard(tmp_path, "--kubeconfig", tmp_path / "config") as dashboard:
        # The second time nothing is listed and no job changes.
        for _ in range(2):
            wait_for(lambda: "missing or out of date" in dashboard.get("jobs").get("problem", ""), "the warning")
            proxy = start("kubectl", "proxy", f"--port={port}", log=tmp_path / "proxy.log")
            wait_for(lambda: "problem" not in dashboard.get("jobs"), "the warning to go")
            stop(proxy)


def test_bad_options_are_refused(tmp_path):
    for flags, words in ((["--port=70000"], "--port"), (["--local", "-A"], "--local"), (["--context=typo"], "typo")):
        refused = run(MLT, "ui", *flags, check=False)
        assert refused.returncode == 2 and words in refused.stderr
    with Dashboard(tmp_path, "--local") as dashboard:
        taken = run(MLT, "ui", "--local", "--port", urlsplit(dashboard.root).port, check=False)
        assert taken.returncode == 1 and "in use" in taken.stderr
