"""Memory for a million objects. A stand-in serves them, since filling MinIO would take longer than all the rest."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import multiprocessing
import tempfile
from urllib.parse import parse_qs, urlsplit

from bench.report import Settings
from bench.transfers import measure
from tests.harness.tools import MLT, free_port

OBJECTS, PAGE = 1_000_000, 1000
ETAG = f'"{hashlib.md5(b"").hexdigest()}"'


def page_from(first: int) -> str:
    objects = "".join(
        f"<Contents><Key>set/class-{number // 1000:04}/sample-{number:08}.jpeg</Key><Size>0</Size><ETag>{ETAG}</ETag>"
        "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
        for number in range(first, first + PAGE)
    )
    rest = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{first + PAGE}</NextContinuationToken>"
    return f"<ListBucketResult>{rest if first + PAGE < OBJECTS else ''}{objects}</ListBucketResult>"


def reply_to(target: str) -> bytes:
    if target.endswith("/set"):
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
    query = parse_qs(urlsplit(target).query) if "?" in target else {}
    body = page_from(int(query.get("continuation-token", ["0"])[0])) if "list-type" in query else ""
    return f"HTTP/1.1 200 OK\r\nETag: {ETAG}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def serve(port: int) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while True:
                writer.write(reply_to((await reader.readuntil(b"\r\n\r\n")).split()[1].decode()))

    async def listen() -> None:
        await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()

    asyncio.run(listen())


def million(_: Settings) -> None:
    port = free_port()
    server = multiprocessing.Process(target=serve, args=(port,), daemon=True)
    server.start()
    variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
    print("\nA million empty objects, from a stand-in")
    with tempfile.TemporaryDirectory(prefix="mlt-bench-", dir="/dev/shm") as folder:
        for title, places in (
            ("download", ("s3://bucket/set", folder)),
            ("nothing changed, down", ("s3://bucket/set", folder)),
            ("nothing changed, up", (folder, "s3://bucket/set")),
        ):
            usage = measure([str(MLT), "cp", *places], variables)
            print(f"  {title:24} {usage.megabytes:4.0f} MB, {usage.cpu:.1f} s of CPU time", flush=True)
    server.kill()
