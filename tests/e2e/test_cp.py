"""`mlt cp` against real MinIO and SeaweedFS servers, with and without TLS."""

import os
import pty
import re
import shutil
import subprocess

import pytest

from tests.harness.stores import Minio
from tests.harness.tools import MLT, run

ODD_NAMES = ["plain", "a b+c.txt", "100%.csv", "q?x=1&y#z", "日本語/é.bin", "a<b>'\"", "deep/er/est", "-dash", "~*$"]
LARGE = 40_000_000


@pytest.fixture
def tree(tmp_path):
    source = tmp_path / "source"
    for name in ODD_NAMES:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(name)
    (source / "empty").touch()
    (source / "empty folder").mkdir()
    (source / "large").write_bytes(os.urandom(LARGE))
    yield source
    shutil.rmtree(tmp_path)


def cp(source, target, variables):
    """How many files were copied, and how many were there already."""
    return tuple(
        map(
            int,
            re.match(r"(\d+) copied .* (\d+) already", run(MLT, "cp", source, target, env=variables).stdout).groups(),
        )
    )


def test_a_tree_survives_every_direction_and_is_then_skipped(server, tree):
    first, second, count = server.new_bucket(), server.new_bucket(), len(ODD_NAMES) + 3
    server.write(f"{first}/data-old/stale", "stale")
    for source, target in (
        (tree, f"{first}/data"),
        (f"{first}/data", f"{second}/copy"),
        (f"{second}/copy", tree.parent / "back"),
    ):
        assert cp(source, target, server.variables) == (count, 0)
        assert cp(source, target, server.variables) == (0, count)
    run("diff", "-r", tree, tree.parent / "back")
    assert [server.read(f"{first}/data/{name}") for name in ("a b+c.txt", "日本語/é.bin")] == [
        "a b+c.txt",
        "日本語/é.bin",
    ]
    assert cp(f"{first}/data", tree.parent / "direct", server.variables) == (count, 0)
    run("diff", "-r", tree, tree.parent / "direct")


def test_a_listing_of_several_pages(server, tmp_path):
    (tmp_path / "many").mkdir()
    for number in range(1100):
        (tmp_path / "many" / f"file {number}").write_text("x")
    bucket = server.new_bucket()
    assert (
        cp(tmp_path / "many", bucket, server.variables) == cp(bucket, tmp_path / "back", server.variables) == (1100, 0)
    )


def test_files_of_the_same_size_and_time_are_told_apart(minio, tmp_path):
    bucket = minio.new_bucket()
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model").write_text(name)
        os.utime(tmp_path / name / "model", (1, 1))
        cp(tmp_path / name, f"{bucket}/{name}", minio.variables)
    for name in ("one", "two", "one"):
        assert (
            cp(tmp_path / name, f"{bucket}/best", minio.variables)
            == cp(f"{bucket}/{name}", tmp_path / "best", minio.variables)
            == (1, 0)
        )
        assert minio.read(f"{bucket}/best/model") == (tmp_path / "best/model").read_text() == name
    (tmp_path / "one/model").write_text("new")
    os.utime(tmp_path / "one/model", (1, 1))
    assert cp(tmp_path / "one", f"{bucket}/best", minio.variables) == (1, 0)


def test_what_came_another_way_is_recognized_by_its_contents(minio, tree):
    bucket = minio.new_bucket()
    copied, _ = cp(tree, bucket, minio.variables)
    assert cp(tree, bucket, minio.variables | {"XDG_CACHE_HOME": str(tree.parent / "other machine")}) == (0, copied)
    assert cp(bucket, tree, minio.variables) == (0, copied)


def test_a_single_file_goes_to_a_name_or_into_a_folder(minio, tmp_path):
    bucket, file = minio.new_bucket(), tmp_path / "file"
    file.write_text("text")
    for target in (bucket, f"{bucket}/folder/", f"{bucket}/renamed"):
        cp(file, target, minio.variables)
    assert minio.keys(bucket) == ["file", "folder/file", "renamed"]
    for target in (tmp_path, f"{tmp_path}/new/", tmp_path / "named"):
        cp(f"{bucket}/renamed", target, minio.variables)
    assert [(tmp_path / name).read_text() for name in ("renamed", "new/renamed", "named")] == ["text"] * 3


def test_a_terminal_gets_a_progress_bar(minio, tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(300_000_000)
    terminal, other_end = pty.openpty()
    subprocess.run(
        [MLT, "cp", tmp_path / "sparse", minio.new_bucket()],
        stderr=other_end,
        env=os.environ | minio.variables | {"TERM": "xterm"},
    )
    assert re.search(
        r"░ +\d+%  \S+ MB of 300.0 MB at \S+ .B/s, \d+s left", os.read(terminal, 65536).decode().replace("\xa0", " ")
    )


def test_a_private_ca_must_be_named(tmp_path):
    server = Minio(tmp_path / "server", tls=True)
    try:
        done = run(
            MLT, "cp", server.new_bucket(), tmp_path / "out", env=server.variables | {"AWS_CA_BUNDLE": ""}, check=False
        )
    finally:
        server.stop()
    assert "SSL certificate problem" in done.stderr


def test_the_buckets_region_is_followed_and_its_name_can_be_in_the_host(tmp_path):
    server = Minio(tmp_path / "server", settings={"MINIO_SITE_REGION": "eu-north-1", "MINIO_DOMAIN": "localhost"})
    (tmp_path / "file").write_text("text")
    (tmp_path / "config").write_text("[default]\ns3 =\n  addressing_style = virtual\n")
    by_host = {"AWS_ENDPOINT_URL": f"http://localhost:{server.port}", "AWS_CONFIG_FILE": str(tmp_path / "config")}
    try:
        bucket = server.new_bucket()
        cp(tmp_path / "file", f"{bucket}/by-path", server.variables | {"AWS_REGION": "us-west-2"})
        cp(tmp_path / "file", f"{bucket}/by-host", server.variables | by_host)
        assert server.keys(bucket) == ["by-host", "by-path"]
    finally:
        server.stop()


@pytest.mark.parametrize(
    "words",
    [["absent", "s3://b"], [".", "s3:/b"], [".", "https://127.0.0.1/x"], ["pvc://c/x", "."], [".", "s3://b/../x"]],
)
def test_a_place_that_cannot_be_is_bad_input(tmp_path, words):
    (tmp_path / "file").touch()
    assert run(MLT, "cp", *words, cwd=tmp_path, check=False).returncode == 2
