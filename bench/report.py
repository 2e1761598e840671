from __future__ import annotations

import statistics
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

# None is a run that failed or hung.
Samples = list[float | None]


@dataclass
class Settings:
    script: Path
    runs: int
    faults: int
    folder: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))


def take_turns(contenders: Mapping[str, Callable[[], float | None]], runs: int) -> dict[str, Samples]:
    """Alternate, so that a busy moment of the machine falls on all alike."""
    samples: dict[str, Samples] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, measure in contenders.items():
            samples[name].append(measure())
    return samples


def report(title: str, samples: dict[str, Samples], unit: str = "s") -> None:
    """Print each median, and its ratio to the first."""
    print(f"\n{title}")
    first = None
    for name, values in samples.items():
        good = sorted(value for value in values if value is not None)
        if not good:
            print(f"  {name:38} no run of {len(values)} finished")
            continue
        median = statistics.median(good)
        first = first or median
        spread = f"{good[0]:.3f} to {good[-1]:.3f}, {len(good)} of {len(values)} runs"
        print(f"  {name:38} {median:8.3f} {unit}  {median / first:7.3f}x  ({spread})", flush=True)
