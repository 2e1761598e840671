"""The dashboard in Chromium, with one run or 2,000, and with a thousand metric points or a million."""

from __future__ import annotations

import json
import time
from pathlib import Path

from bench.report import Settings, report, take_turns
from tests.harness.browser import Browser, Dashboard
from tests.harness.tools import MLT, manifest, resident_megabytes, run, wait_for

PRINT_STEPS = 'BEGIN { for (s = 1; s <= steps; s++) printf "step=%d loss=%.5f\\n", s, 5 / s ^ 0.2 + rand() / 9 }'


def make_runs(folder: Path, runs: int, steps: int) -> None:
    """One real run, and copies of it under other names, which are listed after it."""
    command = ["awk", "-v", f"steps={steps}", PRINT_STEPS]
    (folder / "job.yaml").write_text(json.dumps(manifest("first", command=command)))
    run(MLT, "run", folder / "job.yaml", env={"XDG_STATE_HOME": str(folder)})
    original = json.loads((folder / ".mlt/first/run.json").read_text())
    for number in range(1, runs):
        state = folder / ".mlt" / f"sweep-{number}"
        state.mkdir()
        original["metadata"] |= {"name": state.name, "uid": state.name}
        original["status"]["stateFolder"] = str(state)
        (state / "run.json").write_text(json.dumps(original))
        (folder / "mlt/runs" / state.name).symlink_to(state)


class Case:
    def __init__(self, browser: Browser, folder: Path, runs: int, steps: int) -> None:
        make_runs(folder, runs, steps)
        self.browser, self.folder, self.steps = browser, folder, steps
        self.again: list[float | None] = []
        self.memory: list[float | None] = []

    def draw(self, dashboard: Dashboard) -> float:
        def is_whole() -> bool:
            points = self.browser.curves("loss by step").get("first")
            return bool(points) and points[-1][0] > 0.995 * self.steps

        self.browser.open("about:blank")
        start = time.monotonic()
        self.browser.open(dashboard.address)
        wait_for(is_whole, "the whole curve", pause=0.02)
        return time.monotonic() - start

    def measure(self) -> float:
        with Dashboard(self.folder, "--local", env={"XDG_STATE_HOME": str(self.folder)}) as dashboard:
            first = self.draw(dashboard)
            self.again.append(self.draw(dashboard))
            self.memory.append(resident_megabytes(dashboard.process.pid))
            return first


def dashboard(settings: Settings) -> None:
    with Browser(settings.new_folder()) as browser:
        cases = {
            f"{runs:,} run{'s' * (runs > 1)}, {steps:,} points": Case(browser, settings.new_folder(), runs, steps)
            for runs, steps in ((1, 1000), (2000, 1000), (1, 1_000_000), (2000, 1_000_000))
        }
        first = take_turns({name: case.measure for name, case in cases.items()}, settings.runs)
    report("Dashboard: from opening the page to the list and the whole curve", first)
    report("The same, opened again", {name: case.again for name, case in cases.items()})
    report("Memory of `mlt ui`", {name: case.memory for name, case in cases.items()}, "MB")
