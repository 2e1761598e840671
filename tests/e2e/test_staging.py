"""A job's data and output, under `mlt run` with a real MinIO."""

import hashlib
import os
import re

import pytest

from tests.harness.local import shell
from tests.harness.web import Reply, serving


def test_a_listing_of_several_pages_is_shared_among_the_nodes(workspace, minio):
    bucket = minio.new_bucket()
    for number in range(1100):
        workspace.write(f"many/{number}", "")
    minio.client("mirror", workspace.folder / "many", bucket.replace("://", "/") + "/many")
    inputs = [
        {"name": "part", "uri": f"{bucket}/many", "mode": "shard"},
        {"name": "far", "uri": bucket, "mode": "stream"},
    ]
    output = workspace.run(
        minio.variables, command=shell("ls $(inputs.part); echo $MLT_INPUT_FAR"), inputs=inputs, nodes=2
    ).stdout
    shares = [re.findall(rf"\[rank {rank}\] (\d+)", output) for rank in (0, 1)]
    assert (len(shares[0]), sorted(map(int, shares[0] + shares[1]))) == (550, list(range(1100)))
    assert output.count(bucket) == 2


def test_staging_again_fetches_only_what_changed(workspace, minio):
    bucket = minio.new_bucket()
    for name in ("same", "edited", "removed"):
        minio.write(f"{bucket}/{name}", "old")
    spec = {"command": shell("cd $(dataDir); grep . *; stat -c inode=%i same"), "trainingData": bucket}
    inode = re.search(r"inode=\d+", workspace.run(minio.variables, **spec).stdout)[0]
    minio.write(f"{bucket}/edited", "new")
    minio.client("rm", bucket.replace("://", "/") + "/removed")
    assert workspace.run(minio.variables, **spec).stdout.replace("[rank 0] ", "").split() == [
        "edited:new",
        "same:old",
        inode,
    ]


def test_a_single_object_and_a_url_land_in_the_data_folder(workspace, minio):
    bucket = minio.new_bucket()
    minio.write(f"{bucket}/sets/table.csv", "a,b")
    url = re.search(
        r"Share: (\S+)", minio.client("share", "download", bucket.replace("://", "/") + "/sets/table.csv").stdout
    )[1]
    for place in (f"{bucket}/sets/table.csv", url):
        assert (
            workspace.run(minio.variables, command=shell("cat $(dataDir)/table.csv"), trainingData=place).stdout
            == "[rank 0] a,b\n"
        )


@pytest.mark.parametrize(
    ("place", "variables", "message"),
    [
        ("s3://absent-bucket/data", {}, 'the bucket "absent-bucket" does not exist'),
        ("{bucket}/nothing", {}, "there are no files at s3://"),
        ("{bucket}", {"AWS_ACCESS_KEY_ID": "stranger"}, "does not know this AWS_ACCESS_KEY_ID"),
        ("{bucket}", {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "AWS_SECRET_ACCESS_KEY does not belong"),
        ("{bucket}", {"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}, "Failed to connect to 127.0.0.1 port 9"),
    ],
)
def test_each_fault_has_its_own_message(workspace, minio, place, variables, message):
    place = place.format(bucket=minio.new_bucket())
    done = workspace.run(minio.variables | variables, command=["true"], trainingData=place, check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert minio.password not in done.stderr


def test_an_output_that_cannot_be_written_fails_before_training(workspace, minio):
    done = workspace.run(minio.variables, command=["echo", "trained"], output="s3://absent-bucket/model", check=False)
    assert (done.returncode, done.stdout) == (1, "")


def test_a_download_that_breaks_off_is_tried_again(workspace):
    body = os.urandom(300_000)

    def flaky(_):
        return Reply(503) if len(requests) == 1 else Reply(body=body, cut_after=1000 if len(requests) == 3 else None)

    with serving(flaky) as (url, requests):
        done = workspace.run(command=shell("sha256sum $(dataDir)/file"), trainingData=f"{url}/file")
    assert hashlib.sha256(body).hexdigest() in done.stdout
    assert len(requests) == 4
