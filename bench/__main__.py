from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import cluster, commands, dashboard, frameworks, local, million, scale, transfers
from bench.report import Settings
from tests.harness.cluster import Cluster, enter_private_network, why_no_cluster
from tests.harness.tools import WORKLOADS, isolate_environment

ON_THIS_MACHINE: dict[str, Callable[[Settings], None]] = {
    "start": local.start,
    "recovery": local.recovery,
    "overhead": local.overhead,
    "transfers": transfers.transfers,
    "million": million.million,
    "frameworks": frameworks.recovery,
    "dashboard": dashboard.dashboard,
}
ON_A_CONTROL_PLANE: dict[str, Callable[[Settings], None]] = {
    "burst": scale.burst,
    "growth": scale.growth,
    "strangers": scale.strangers,
    "large-gang": scale.large_gang,
}
ON_THE_CLUSTER: dict[str, Callable[[Settings, Cluster], None]] = {
    "cluster-start": cluster.start,
    "memory": cluster.memory,
    "cluster-recovery": cluster.recovery,
    "node-loss": cluster.node_loss,
    "commands": commands.commands,
    "chaos": cluster.chaos,
    "soak": cluster.soak,
}


def main() -> None:
    names = [*ON_THIS_MACHINE, *ON_A_CONTROL_PLANE, *ON_THE_CLUSTER]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"which to run (default all): {', '.join(names)}")
    parser.add_argument(
        "--script", type=Path, default=WORKLOADS / "regression.py", help="one that prints and takes the same"
    )
    parser.add_argument("--runs", type=int, default=10, help="for each median")
    parser.add_argument("--faults", type=int, default=200)
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"unknown benchmark {unknown.pop()}")
    chosen = options.names or names

    isolate_environment()
    obstacle = why_no_cluster()
    if not obstacle:
        enter_private_network()
    with tempfile.TemporaryDirectory(prefix="mlt-bench-") as folder:
        settings = Settings(options.script.resolve(), options.runs, options.faults, Path(folder))
        for name in filter(ON_THIS_MACHINE.__contains__, chosen):
            ON_THIS_MACHINE[name](settings)
        if obstacle and set(chosen) - set(ON_THIS_MACHINE):
            raise SystemExit(f"The test cluster cannot start: {obstacle}.")
        for name in filter(ON_A_CONTROL_PLANE.__contains__, chosen):
            ON_A_CONTROL_PLANE[name](settings)
        if not set(chosen) & set(ON_THE_CLUSTER):
            return
        with Cluster(nodes=3) as started:
            started.install()
            for name in filter(ON_THE_CLUSTER.__contains__, chosen):
                ON_THE_CLUSTER[name](settings, started)


main()
