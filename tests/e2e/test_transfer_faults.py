"""Transfers through a proxy that injects faults in front of a real MinIO."""

import collections
import os
import shutil
import signal
import threading

import pytest

from tests.e2e.test_cp import LARGE
from tests.harness.local import Background
from tests.harness.tools import MLT, run, wait_for
from tests.harness.web import Reply, forward, s3_error, serving


@pytest.fixture
def files(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/small").write_bytes(os.urandom(100_000))
    (tmp_path / "source/large").write_bytes(os.urandom(LARGE))
    yield tmp_path / "source"
    shutil.rmtree(tmp_path)


def cp_through(server, answer, source, target, **options):
    with serving(answer) as (url, seen):
        return run(MLT, "cp", source, target, env=server.variables | {"AWS_ENDPOINT_URL": url}, **options), seen


def flip(data):
    return data[:50] + bytes([data[50] ^ 1]) + data[51:]


def is_download(request):
    return request.method == "GET" and "?" not in request.path


def unfinished_uploads(server, bucket):
    return server.client("ls", "--incomplete", f"{bucket.replace('://', '/')}/large").stdout


def test_every_request_may_fail_a_few_times(minio, files):
    tries, bucket = collections.Counter(), minio.new_bucket()

    def answer(request):
        identity = (request.method, request.path, request.headers.get("range"))
        tries[identity] += 1
        if tries[identity] == 1:
            return s3_error(503, "SlowDown")
        if tries[identity] == 2 and (request.method == "POST" or "x-amz-copy-source" in request.headers):
            return s3_error(200, "InternalError")
        reply = forward(request, minio)
        if tries[identity] == 2 and request.method == "GET":
            reply.cut_after = len(reply.body) // 2
            reply.stall = request.path.endswith("/small")
        return reply

    for source, target in (
        (files, f"{bucket}/a"),
        (f"{bucket}/a", f"{bucket}/b"),
        (f"{bucket}/b", files.parent / "back"),
    ):
        cp_through(minio, answer, source, target)
    run("diff", "-r", files, files.parent / "back")


@pytest.mark.parametrize("server", ["minio", "seaweed"], indirect=True)
@pytest.mark.parametrize("always", [False, True], ids=["once", "always"])
def test_bytes_that_change_on_the_way_never_arrive(server, files, always):
    bucket, spoilt = server.new_bucket(), set()

    def answer(request):
        identity = (request.method, request.path.partition("?")[0])
        spoil = (request.method == "PUT" or is_download(request)) and (always or identity not in spoilt)
        if spoil:
            spoilt.add(identity)
        if spoil and request.body:
            request.body = flip(request.body)
        reply = forward(request, server)
        if spoil and is_download(request):
            reply.body = flip(reply.body)
        return reply

    for name in ("small", "large"):
        sent, _ = cp_through(server, answer, files / name, bucket, check=False)
        assert (sent.returncode, name in server.keys(bucket), unfinished_uploads(server, bucket)) == (
            always,
            not always,
            "",
        )
        run(MLT, "cp", files / name, bucket, env=server.variables)
        fetched, _ = cp_through(server, answer, f"{bucket}/{name}", f"{files.parent}/back/", check=False)
        assert ("does not match the store's checksum" in fetched.stderr) == always
    if always:
        assert list((files.parent / "back").iterdir()) == []
    else:
        run("diff", "-r", files, files.parent / "back")


def test_an_object_of_another_tools_is_checked_by_its_etag(minio, tmp_path):
    bucket = minio.new_bucket()
    minio.write(f"{bucket}/file", "x" * 100)

    def answer(request):
        reply = forward(request, minio)
        reply.headers = {name: value for name, value in reply.headers.items() if "checksum" not in name}
        reply.body = flip(reply.body) if is_download(request) else reply.body
        return reply

    assert "does not match" in cp_through(minio, answer, bucket, tmp_path, check=False)[0].stderr


def test_an_object_that_changes_mid_download_is_never_mixed(minio, files):
    bucket, turn, served = minio.new_bucket(), threading.Lock(), []
    run(MLT, "cp", files / "large", bucket, env=minio.variables)

    def answer(request):
        with turn:
            if is_download(request):
                served.append(request)
            if is_download(request) and len(served) == 2:
                (files / "large").write_bytes(os.urandom(LARGE))
                run(MLT, "cp", files / "large", bucket, env=minio.variables)
            return forward(request, minio)

    cp_through(minio, answer, bucket, files.parent / "back")
    run("cmp", files / "large", files.parent / "back/large")


def test_a_download_that_was_killed_goes_on_where_it_stopped(minio, files):
    bucket, target = minio.new_bucket(), files.parent / "back"
    run(MLT, "cp", files / "large", bucket, env=minio.variables)

    def stall_first_part(request):
        reply = forward(request, minio)
        if request.headers.get("range", "").startswith("bytes=0-"):
            reply.cut_after, reply.stall = 1000, True
        return reply

    def has_two_receipts():
        receipts = b"".join(path.read_bytes()[LARGE:] for path in target.glob(".*"))
        return len(receipts) == 24 and any(receipts[8:16])

    with serving(stall_first_part) as (url, _):
        first = Background(
            [MLT, "cp", bucket, target], files.parent / "log", minio.variables | {"AWS_ENDPOINT_URL": url}
        )
        wait_for(has_two_receipts, "the other parts")
        first.kill()
    assert not (target / "large").exists()
    _, seen = cp_through(minio, lambda request: forward(request, minio), bucket, target)
    assert [request.headers["range"] for request in seen if is_download(request)] == ["bytes=0-16777215"]
    run("cmp", files / "large", target / "large")
    assert os.listdir(target) == ["large"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_no_multipart_upload_is_left_behind(minio, files, how):
    bucket = minio.new_bucket()

    def stall_parts(request):
        return Reply(body="x", cut_after=0, stall=True) if "partNumber" in request.path else forward(request, minio)

    with serving(stall_parts) as (url, seen):
        first = Background(
            [MLT, "cp", files / "large", bucket], files.parent / "log", minio.variables | {"AWS_ENDPOINT_URL": url}
        )
        wait_for(lambda: any("partNumber" in request.path for request in seen), "a part")
        assert "large" in unfinished_uploads(minio, bucket)
        first.process.send_signal(how)
        first.finish()
    if how == signal.SIGKILL:
        run(MLT, "cp", files / "large", bucket, env=minio.variables)
    assert unfinished_uploads(minio, bucket) == ""


def test_an_upload_that_another_of_the_same_key_overtakes_still_succeeds(minio, files):
    bucket, overtaken = minio.new_bucket(), []
    one_at_a_time = threading.Lock()

    def overtake_once(request):
        if "partNumber" not in request.path:
            return forward(request, minio)
        with one_at_a_time:
            if not overtaken:
                overtaken.append(run(MLT, "cp", files / "large", bucket, env=minio.variables))
        return s3_error(404, "NoSuchUpload")

    done, _ = cp_through(minio, overtake_once, files / "large", bucket)
    assert "1 already there" in done.stdout
    assert unfinished_uploads(minio, bucket) == ""


def listing_of(key, size=1):
    return Reply(body=f"<ListBucketResult><Contents><Key>{key}</Key><Size>{size}</Size></Contents></ListBucketResult>")


@pytest.mark.parametrize("key", ["../outside", "a/../../outside", "/etc/outside", "a//b", "folder with bytes/"])
def test_no_key_can_write_outside_the_destination(minio, tmp_path, key):
    """From a stand-in, since MinIO refuses to hold such keys."""
    done, seen = cp_through(minio, lambda _: listing_of(key), "s3://bucket", tmp_path / "in/side", check=False)
    assert "cannot be a file's path" in done.stderr
    assert (len(seen), list(tmp_path.iterdir())) == (1, [])


def test_room_is_checked_first(minio, tmp_path):
    done, seen = cp_through(minio, lambda _: listing_of("huge", 10**15), "s3://bucket", tmp_path, check=False)
    assert "needs 1.0" in done.stderr and "PB, and the disk has" in done.stderr
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (s3_error(403, "RequestTimeTooSkewed"), "this machine's clock is too far from the store's"),
        (s3_error(301, "PermanentRedirect"), "the bucket is in another region; set AWS_REGION"),
        (Reply(body="<html>Sign in"), "does not answer as an S3 store does"),
    ],
)
def test_a_refusal_is_put_into_plain_words(minio, tmp_path, reply, message):
    assert message in cp_through(minio, lambda _: reply, "s3://bucket", tmp_path, check=False)[0].stderr


def test_amazons_redirect_to_another_region_is_followed(minio, files):
    def answer(request):
        signed_there = "/ap-south-1/" in request.headers["authorization"]
        return (
            forward(request, minio)
            if signed_there
            else s3_error(301, "PermanentRedirect", **{"x-amz-bucket-region": "ap-south-1"})
        )

    bucket = minio.new_bucket()
    cp_through(minio, answer, files / "small", bucket)
    assert minio.keys(bucket) == ["small"]


def test_a_copy_of_more_than_5_gib_goes_in_parts(minio):
    """Against a stand-in, since the test would otherwise write 10 GiB."""

    def answer(request):
        if "list-type" in request.path:
            return listing_of("huge", 6 * 2**30) if "/from/" in request.path else Reply(body="<ListBucketResult/>")
        return Reply(body="<Result><UploadId>7</UploadId><ETag>tag</ETag></Result>")

    _, seen = cp_through(minio, answer, "s3://from", "s3://to")
    ranges = [request.headers["x-amz-copy-source-range"] for request in seen if request.method == "PUT"]
    assert ranges == [f"bytes=0-{5 * 2**30 - 1}", f"bytes={5 * 2**30}-{6 * 2**30 - 1}"]
    assert seen[-1].body.count(b"<Part>") == 2


def test_a_web_servers_file_comes_in_parts_and_can_go_on_to_a_bucket(minio, files):
    bucket = minio.new_bucket()
    run(MLT, "cp", files / "large", bucket, env=minio.variables)
    minio.client("anonymous", "set", "download", bucket.replace("://", "/"))
    with serving(lambda request: forward(request, minio)) as (url, seen):
        source = f"{url}/{bucket.removeprefix('s3://')}/large?signature=secret"
        run(MLT, "cp", source, f"{files.parent}/back/")
        assert len(seen) == 4
        assert run(MLT, "cp", source, f"{files.parent}/back/").stdout.startswith("0 copied")
        run(MLT, "cp", source, f"{bucket}/relayed", env=minio.variables)
    run(MLT, "cp", f"{bucket}/relayed", files.parent / "back", env=minio.variables)
    run("cmp", files / "large", files.parent / "back/large")
    run("cmp", files / "large", files.parent / "back/relayed")


def test_a_checkpoints_unchanged_files_are_not_sent_again(minio, workspace):
    script = """cd $MLT_CHECKPOINT_DIR; echo frozen >base
for i in 1 2 3; do echo $i >head; touch .mlt-commit; sleep 0.3; done"""
    bucket = minio.new_bucket()
    with serving(lambda request: forward(request, minio)) as (url, seen):
        workspace.run(
            minio.variables | {"AWS_ENDPOINT_URL": url},
            command=["sh", "-c", script],
            checkpoints={"store": bucket, "keep": 1},
        )
    assert [request.body for request in seen if request.body in (b"frozen\n", b"3\n")].count(b"frozen\n") == 1
    assert [minio.read(f"{bucket}/{key}") for key in minio.keys(bucket) if key.endswith(("/base", "/head"))] == [
        "frozen\n",
        "3\n",
    ]
