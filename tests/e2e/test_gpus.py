"""GPUs under `mlt run`. A script stands in for nvidia-smi, and a file for the first GPU's memory."""

import json
import os
import re

import pytest

from tests.harness.local import shell

SHOW = shell('echo "$RANK/$WORLD_SIZE sees ${CUDA_VISIBLE_DEVICES-all} $JAX_LOCAL_DEVICE_IDS."')


@pytest.fixture
def machine(workspace):
    """The variables of a shell on a machine with four GPUs."""
    held = workspace.write("held", "300")
    rows = "".join(f"echo '{index}, GPU-{index}abc-def, [N/A], 0, 81559'\n" for index in (1, 2, 3))
    workspace.write("bin/nvidia-smi", f'#!/bin/sh\necho "0, GPU-0abc-def, 93, $(cat {held}), 81559"\n{rows}').chmod(
        0o755
    )
    return {"PATH": f"{workspace.folder}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("visible", "spec", "seen"),
    [
        (None, {}, ["0/1 sees all "]),
        (None, {"nodes": 2}, ["0/2 sees 0,1 ", "1/2 sees 2,3 "]),
        (None, {"nodes": 2, "resources": {"gpu": 1}}, ["0/2 sees 0 ", "1/2 sees 1 "]),
        ("3,GPU-1a", {"nodes": 2, "resources": {"gpu": 8}}, ["0/2 sees 3 ", "1/2 sees GPU-1a "]),
        ("2,1", {"resources": {"gpu": 8}}, ["0/2 sees 2,1 ", "1/2 sees 2,1 "]),
        ("2,7,1", {"nodes": 2}, ["0/2 sees  ", "1/2 sees  "]),
        ("", {"nodes": 2}, ["0/2 sees  ", "1/2 sees  "]),
        (None, {"framework": "jax", "processesPerNode": 2}, ["0/2 sees all 0,1", "1/2 sees all 2,3"]),
    ],
)
def test_gpus_are_divided_among_the_nodes(workspace, machine, visible, spec, seen):
    chosen = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    output = workspace.run(machine | chosen, command=SHOW, **spec).stdout
    assert sorted(re.findall(r"\] (\d.* sees .*)\.", output)) == seen
    assert ("runs on the CPU" in output) == (visible == "2,7,1")


def test_the_status_shows_the_gpus_in_use(workspace, machine):
    job = workspace.start(machine, command=shell("echo step=1; sleep 600"), resources={"gpu": 1})
    job.wait_for("step=1")

    def shown(_):
        return json.loads((workspace.state / "run.json").read_text())["status"].get("progress", {}).get("gpus")

    assert job.wait_for(shown) == [{"node": 0, "utilization": 93, "memoryMiB": 300, "totalMiB": 81559}]


def test_a_broken_driver_leaves_the_job_alone(workspace, machine):
    workspace.write("bin/nvidia-smi", "#!/bin/sh\necho 'Failed to initialize NVML: Driver/library mismatch'; exit 18")
    assert workspace.run(machine, command=SHOW, nodes=2).stdout.count("sees all") == 2


def test_a_restart_waits_for_the_old_workers_memory(workspace, machine):
    job = workspace.start(
        machine, command=shell('echo "attempt $MLT_ATTEMPT"; [ $MLT_ATTEMPT = 1 ] || { echo 40300 > held; exit 1; }')
    )
    job.wait_for("waiting for 40000 MiB of GPU memory")
    assert "attempt 1" not in job.output
    workspace.write("freed", "350").replace(workspace.folder / "held")
    assert job.finish() == 0
    assert "attempt 1" in job.output
    assert "going on anyway" not in job.output
