"""When a save counts, how it is stored, and how a job comes back from it, under `mlt run`."""

import json
import re
import signal
import time

import pytest

from tests.harness.local import COMMIT, digest_under_torchrun, digests, shell, steps
from tests.harness.tools import MLT, run

COUNT_UP = f"""
cd $MLT_CHECKPOINT_DIR; n=$(cat count 2>/dev/null || echo 0); echo from $n
for i in 1 2 3; do n=$((n + 1)); echo $n >count; {COMMIT}; done
"""
LIST_FILES = "[ $MLT_ATTEMPT = 0 ] || { cd $MLT_CHECKPOINT_DIR; echo has $(find . -mindepth 1 | sort); exit; }\n"


def paths(manifest):
    return sorted(file["path"] for file in manifest["files"])


def test_ctrl_c_saves_and_running_again_goes_on_from_there(workspace):
    spec = {"command": ["python", "regression.py", "--steps", 150, "--save-every", 1000, "--save-on-term"], "nodes": 2}
    job = workspace.start(**spec)
    job.wait_for_step(20)
    job.process.send_signal(signal.SIGINT)
    assert job.finish() == 1
    saved_at = int(re.search(r"saved on request at (\d+)", job.output)[1])
    output = workspace.run(**spec).stdout
    assert steps(output)[0].step == saved_at + 1
    assert digests(output) == [digest_under_torchrun(150)] * 2


def test_a_save_that_sigterm_cuts_short_is_no_checkpoint(workspace):
    script = (
        "trap 'exit 0' TERM; exec 5>$MLT_CHECKPOINT_DIR/state; echo half >&5; echo ready; while :; do sleep 0.1; done"
    )
    job = workspace.start(command=shell(script))
    job.wait_for("ready")
    job.process.send_signal(signal.SIGINT)
    assert job.finish() == 1
    assert workspace.stored() == []


def test_only_as_many_as_keep_are_kept_and_nothing_else_is_touched(workspace):
    stranger = workspace.write(".mlt/job/checkpoints/notes/mine.txt", "mine")
    for start in (0, 3):
        assert f"from {start}" in workspace.run(command=shell(COUNT_UP), checkpoints={"keep": 2}).stdout
    assert [path.read_text() for path in sorted(workspace.state.glob("checkpoints/*/count"))] == ["5\n", "6\n"]
    assert stranger.exists()


def test_another_experiment_must_choose(workspace):
    workspace.run(command=shell(COUNT_UP), hyperparameters={"rate": 0.1})
    edited = {"command": shell(COUNT_UP), "hyperparameters": {"rate": 0.2}}
    refused = workspace.run(check=False, **edited)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "hyperparameters.rate was 0.1 and is now 0.2" in refused.stderr
    assert "from 3" in workspace.run(checkpoints={"resume": "always"}, **edited).stdout
    before = workspace.stored()
    assert "from 0" in workspace.run(checkpoints={"resume": "never"}, **edited).stdout
    assert all(manifest in workspace.stored() for manifest in before)
    assert "from 3" in workspace.run(**edited).stdout


def test_changed_code_is_another_experiment(workspace):
    workspace.write("train.sh", COUNT_UP)
    workspace.run(command=["sh", "train.sh"], code=".")
    workspace.write("helper.py", "")
    assert "the code has changed" in workspace.run(command=["sh", "train.sh"], code=".", check=False).stderr


def test_checkpoints_can_be_listed_fetched_and_resumed_by_uri(workspace):
    workspace.run(command=shell(COUNT_UP))
    uris = [line.split()[-1] for line in run(MLT, "checkpoints", workspace.manifest).stdout.splitlines()[1:]]
    assert len(uris) == 3
    run(MLT, "checkpoints", uris[1], "--fetch", workspace.folder / "fetched")
    assert (workspace.folder / "fetched/count").read_text() == "2\n"
    assert "from 1" in workspace.run(command=shell(COUNT_UP), checkpoints={"resume": uris[2]}).stdout


def forget_local_copies(workspace):
    run("rm", "-r", workspace.state / "nodes")


@pytest.mark.parametrize("damage", ["other bytes", "shorter", "missing", "manifest"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(workspace, damage):
    workspace.run(command=shell(COUNT_UP))
    forget_local_copies(workspace)
    newest = workspace.state / "checkpoints" / workspace.stored()[-1]["id"]
    if damage == "missing":
        (newest / "count").unlink()
    elif damage == "manifest":
        newest.with_suffix(".json").write_text('{"version": 1')
    else:
        (newest / "count").write_text("9\n" if damage == "other bytes" else "")
    done = workspace.run(command=shell(COUNT_UP))
    assert "from 2" in done.stdout
    assert f"Checkpoint {newest.name} was passed over" in done.stderr


def test_with_every_checkpoint_damaged_the_job_does_not_quietly_start_over(workspace):
    workspace.run(command=shell(COUNT_UP))
    forget_local_copies(workspace)
    for path in workspace.state.glob("checkpoints/*/count"):
        path.write_text("9\n")
    done = workspace.run(command=shell(COUNT_UP), check=False)
    assert done.stdout == ""
    assert "count is damaged), and there is no earlier one" in done.stderr


def test_a_checkpoint_of_a_newer_format_is_refused(workspace):
    workspace.run(command=shell(COUNT_UP))
    newest = workspace.stored()[-1]
    (workspace.state / f"checkpoints/{newest['id']}.json").write_text(json.dumps(newest | {"version": 2}))
    assert "format 2, from a newer mlt" in workspace.run(command=shell(COUNT_UP), check=False).stderr


def test_a_checkpoint_that_the_job_cannot_start_from_gives_way(workspace):
    script = "! grep -q 3 $MLT_CHECKPOINT_DIR/count || exit 1\n" + COUNT_UP
    workspace.run(command=shell(script))
    done = workspace.run(command=shell(script))
    assert "from 2" in done.stdout
    assert "the job failed twice to start from it" in done.stderr


def test_a_script_that_ignores_its_checkpoint_is_flagged_and_loses_none(workspace):
    script = f"""
cd $MLT_CHECKPOINT_DIR; last=3; [ $MLT_ATTEMPT = 0 ] || last=5
for i in $(seq $last); do echo step=$i; echo $MLT_ATTEMPT-$i >state; {COMMIT}; done
[ $MLT_ATTEMPT = 1 ]
"""
    done = workspace.run(command=shell(script), checkpoints={"keep": 1})
    assert "The script started again at step 1 although it had a checkpoint of step 3" in done.stderr
    assert [path.read_text() for path in sorted(workspace.state.glob("checkpoints/*/state"))] == ["0-3\n", "1-5\n"]


def test_logs_in_the_folder_neither_block_a_checkpoint_nor_count_as_one(workspace):
    script = """
cd $MLT_CHECKPOINT_DIR; mkdir tb; exec 5>tb/events.out.tfevents.1 6>notes.txt
for i in $(seq 12); do echo $i >&5; echo $i >&6; [ $i != 3 ] || echo x >state; echo step=$i; sleep 0.05; done; exit 1
"""
    workspace.run(command=shell(script), checkpoints={"ignore": ["notes.*"]}, recovery={"maxRestarts": 0}, check=False)
    assert [paths(manifest) for manifest in workspace.stored()] == [["state"]]
    (events,) = workspace.state.glob("files/*/node-0/tb/events.out.tfevents.1")
    assert events.read_text().split()[-1] == "12"


def test_a_sharded_save_needs_its_marker_and_every_node_gets_exactly_the_newest_whole_one(workspace):
    script = """
cd $MLT_CHECKPOINT_DIR
for save in 1 2 3; do
  mkdir step-$save; echo $RANK >step-$save/__$RANK.distcp; sleep 0.2
  [ $RANK$save != 01 ] && [ $RANK$save != 02 ] || echo all >step-$save/.metadata
  for i in 1 2 3; do echo step=$save$i; sleep 0.05; done
done; touch half.tmp; exit 1
"""
    output = workspace.run(command=shell(LIST_FILES + script), nodes=2).stdout
    assert output.count("has ./step-2 ./step-2/.metadata ./step-2/__0.distcp ./step-2/__1.distcp\n") == 2
    assert [(manifest["certain"], manifest["resume"]) for manifest in workspace.stored()] == [
        (True, "step-1"),
        (True, "step-2"),
    ]


def test_real_async_saves_are_never_committed_torn(workspace):
    workspace.write("train.py", """
import os, time, torch, torch.distributed as dist, torch.distributed.checkpoint as dcp
dist.init_process_group("gloo")
saving, group = None, dist.new_group(backend="gloo")
for step in range(1, 61):
    dist.barrier()
    print(f"step={step}")
    time.sleep(0.005)
    if step % 10 == 0:
        saving and saving.result()
        state = {f"w{dist.get_rank()}": torch.full((4_000_000,), float(step))}
        folder = f"{os.environ['MLT_CHECKPOINT_DIR']}/step-{step}"
        saving = dcp.async_save(state, checkpoint_id=folder, process_group=group)
saving.result()
dist.barrier()
dist.destroy_process_group()
""")  # fmt: skip
    workspace.run(command=["python", "train.py"], nodes=2, checkpoints={"keep": 10})
    assert workspace.stored()[-1]["resume"] == "step-60"
    for manifest in workspace.stored():
        assert [path.partition("/")[2] for path in paths(manifest)] == [".metadata", "__0_0.distcp", "__1_0.distcp"]
        assert sum(file["size"] > 16_000_000 for file in manifest["files"]) == 2


def test_nodes_that_write_the_same_path_each_get_their_own_back(workspace):
    script = """
cd $MLT_CHECKPOINT_DIR; [ ! -e state ] || { echo own $RANK $(cat state); exit; }
echo $RANK >state
"""
    workspace.run(command=shell(script), nodes=2)
    forget_local_copies(workspace)
    assert sorted(re.findall(r"own (.*)", workspace.run(command=shell(script), nodes=2).stdout)) == ["0 0", "1 1"]


def test_a_job_that_prints_no_steps_is_committed_after_a_quiet_period(workspace):
    job = workspace.start(command=shell("echo x >$MLT_CHECKPOINT_DIR/state; sleep 600"))
    assert job.wait_for(lambda _: workspace.stored())[0]["certain"] is False


def test_a_failed_jobs_output_and_every_attempts_log_stay(workspace):
    script = "echo attempt $MLT_ATTEMPT; echo partial >$(outputDir)/model; exit 1"
    workspace.run(command=shell(script), output="results", recovery={"maxRestarts": 1}, check=False)
    assert [path.read_text() for path in workspace.state.glob("unfinished-output/*/node-0/model")] == ["partial\n"]
    assert [path.read_text() for path in sorted(workspace.state.glob("logs/*/*"))] == [
        f"[rank 0] attempt {n}\n" for n in (0, 1)
    ]
    assert not (workspace.folder / "results/model").exists()


def test_training_goes_on_while_the_store_is_down_and_uploads_catch_up(workspace, minio):
    bucket = minio.new_bucket()
    script = """
for i in $(seq 1000); do
  echo $i >$MLT_CHECKPOINT_DIR/count; touch $MLT_CHECKPOINT_DIR/.mlt-commit
  echo saved $i; sleep 0.5; [ ! -e stop ] || exit 0
done
"""
    job = workspace.start(minio.variables, command=shell(script), checkpoints={"store": bucket, "keep": 1})
    job.wait_for("saved 3")
    minio.stop()
    try:
        job.wait_for("still trying: cannot write s3://")
        workspace.write("stop", "")
        time.sleep(1)
        assert job.process.poll() is None, "the job succeeded before its last checkpoint was stored"
    finally:
        minio.start()
    assert job.finish() == 0
    (key,) = [key for key in minio.keys(bucket) if key.endswith("/count")]
    assert minio.read(f"{bucket}/{key}") == re.findall(r"saved (\d+\n)", job.output)[-1]


@pytest.mark.parametrize("name", ["shard-$RANK", "state"])
def test_one_nodes_renamed_file_is_no_checkpoint_while_another_is_still_saving(workspace, name):
    script = f"""
[ $MLT_ATTEMPT = 0 ] || {{ echo resumes from $(cat $MLT_CHECKPOINT_DIR/{name}); exit; }}
save() {{ echo $1-$RANK >$MLT_CHECKPOINT_DIR/new.tmp; mv $MLT_CHECKPOINT_DIR/new.tmp $MLT_CHECKPOINT_DIR/{name}; }}
save 1; touch saved-$RANK; until [ -e saved-0 -a -e saved-1 ]; do sleep 0.01; done
until [ -e .mlt/job/checkpoints/*.json ]; do echo step=$((n += 1)); sleep 0.05; done
[ $RANK = 1 ] || {{ save 2; sleep 0.5; exit 1; }}; sleep 600
"""
    output = workspace.run(command=shell(script), nodes=2).stdout
    assert sorted(re.findall(r"resumes from (.*)", output)) == ["1-0", "1-1"]


SAVES_OFTEN = """
import glob, os, sys, time, zipfile
for save in range(int(sys.argv[1])):
    for name in sys.argv[3:]:
        with zipfile.ZipFile(os.path.join(os.environ["MLT_CHECKPOINT_DIR"], name.format(save)), "w") as archive:
            archive.writestr("data.pkl", sys.argv[2])
    time.sleep(0.2)
    if glob.glob(".mlt/job/checkpoints/*.json"):
        break
os._exit(1)
"""


@pytest.mark.parametrize(
    ("arguments", "counts"),
    [
        (["weights", "last.pt"], True),
        (["pytorch-lightning_version", "epoch={}.ckpt", "last.ckpt"], True),
        (["weights", "model.pt", "optimizer.pt"], False),
    ],
)
def test_a_file_that_is_a_whole_save_needs_no_step_and_no_quiet(workspace, arguments, counts):
    command = ["python", "-c", SAVES_OFTEN, 300 if counts else 6, *arguments]
    workspace.run(command=command, recovery={"maxRestarts": 0}, check=False)
    assert bool(workspace.stored()) == counts


def test_a_temporary_file_that_is_being_written_holds_up_the_rest_of_its_save(workspace):
    script = """
cd $MLT_CHECKPOINT_DIR; exec 6>run.lock; sleep 0.2
if [ $RANK = 0 ]; then sleep 1; echo whole >shard-0; else exec 5>shard-1.tmp; echo half >&5; fi
for i in $(seq 40); do echo step=$i; sleep 0.05; done
[ $RANK = 0 ] || { exec 5>&-; mv shard-1.tmp shard-1; }
until [ -e $OLDPWD/.mlt/job/checkpoints/*.json ]; do echo step=$((i += 1)); sleep 0.05; done
"""
    workspace.run(command=shell(script), nodes=2)
    assert [paths(manifest) for manifest in workspace.stored()] == [["shard-0", "shard-1"]]
