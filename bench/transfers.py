"""`mlt cp` beside s5cmd and rclone, against MinIO, with all files in memory."""

from __future__ import annotations

import asyncio
import contextlib
import multiprocessing
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.report import Samples, Settings, report
from tests.harness.stores import Minio
from tests.harness.tools import MLT, PYTHON_PREFIX, free_port, run

PEERS = PYTHON_PREFIX.parent / "peers" / "bin"
WORKLOADS = {
    "10,000 files of 32 KiB": (10_000, 32 * 1024),
    "1,500 files of 700 kB": (1500, 700_001),
    "one file of 1.1 GB": (1, 1_100_000_003),
}
ONE_WAY_SECONDS = 0.015
# Each peer's result is the best of these.
SETTINGS = {
    "s5cmd": [["--numworkers=256", "{verb}", "-c=5"], ["--numworkers=32", "{verb}", "-c=16", "-p=16"]],
    "rclone": [
        ["copy", "--transfers=32", "--checkers=32", "--s3-no-check-bucket"],
        [
            "copy",
            "--transfers=16",
            "--size-only",
            "--fast-list",
            "--s3-no-check-bucket",
            "--s3-no-head",
            "--s3-upload-concurrency=8",
            "--s3-chunk-size=16M",
            "--multi-thread-streams=16",
            "--ignore-checksum",
            "--s3-disable-checksum",
        ],
    ],
}


@dataclass
class Usage:
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], variables: dict[str, str]) -> Usage:
    started = time.monotonic()
    # Through GNU time, because a child's peak memory starts at that of the process that forked it.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *command],
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{command} failed: {done.stderr}")
    user, system, kibibytes = map(float, done.stderr.split()[-3:])
    return Usage(time.monotonic() - started, user + system, kibibytes * 1024 / 1e6)


def commands(tool: str, source: str, target: str, unchanged: bool) -> list[list[str]]:
    if tool == "mlt cp":
        return [[str(MLT), "cp", source, target]]
    if tool == "rclone":
        return [
            [str(PEERS / tool), *flags, *(place.replace("s3://", ":s3:") for place in (source, target))]
            for flags in SETTINGS[tool]
        ]
    verb = "sync" if unchanged else "cp"
    return [
        [str(PEERS / tool), "--log=error", *(flag.format(verb=verb) for flag in flags), f"{source}/*", f"{target}/"]
        for flags in SETTINGS[tool]
    ]


def variables_for(server: Minio, endpoint: str) -> dict[str, str]:
    rclone = {
        "RCLONE_S3_PROVIDER": "Minio",
        "RCLONE_S3_ENV_AUTH": "true",
        "RCLONE_S3_ENDPOINT": endpoint,
        "RCLONE_CONFIG": "/dev/null",
    }
    return {
        **server.variables,
        **rclone,
        "AWS_ENDPOINT_URL": endpoint,
        "S3_ENDPOINT_URL": endpoint,
        "AWS_REGION": "us-east-1",
    }


def compare(
    title: str, settings: Settings, variables: dict[str, str], source: str, target: str, clear: list[str] | None
) -> None:
    """`clear` is the command that empties the target before each run; with None the tool has just filled it."""
    runs: dict[tuple[str, int], list[Usage]] = {}
    for _ in range(settings.runs // 3 or 1):
        for tool in ("s5cmd", "rclone", "mlt cp"):
            for variant, command in enumerate(commands(tool, source, target, not clear)):
                run(*clear or command, env=variables)
                runs.setdefault((tool, variant), []).append(measure(command, variables))
    for label, unit, field in (
        ("wall time", "s", "wall"),
        ("client CPU time", "s", "cpu"),
        ("peak memory", "MB", "megabytes"),
    ):
        best: dict[str, list[float]] = {}
        for (tool, _), usages in runs.items():
            values = [getattr(usage, field) for usage in usages]
            best[tool] = min(best.get(tool, values), values, key=sum)
        peers = sorted(("s5cmd", "rclone"), key=lambda tool: sum(best[tool]))
        samples: dict[str, Samples] = {tool: list(best[tool]) for tool in (*peers, "mlt cp")}
        report(f"{title}: {label}", samples, unit)


def delay_traffic(port: int, target_port: int) -> None:
    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 20):
                loop.call_later(ONE_WAY_SECONDS, writer.write, data)
                await writer.drain()
        loop.call_later(ONE_WAY_SECONDS, writer.close)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target_port, limit=1 << 20)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    async def serve() -> None:
        await (await asyncio.start_server(connect, "127.0.0.1", port, backlog=socket.SOMAXCONN)).serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def with_latency(server: Minio) -> Iterator[str]:
    port = free_port()
    relay = multiprocessing.Process(target=delay_traffic, args=(port, server.port), daemon=True)
    relay.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        relay.kill()


def transfers(settings: Settings) -> None:
    with tempfile.TemporaryDirectory(prefix="mlt-bench-", dir="/dev/shm") as name:
        folder, server = Path(name), Minio(Path(name) / "minio")
        source, back = folder / "source", str(folder / "back")
        variables = variables_for(server, server.variables["AWS_ENDPOINT_URL"])
        for title, (count, size) in WORKLOADS.items():
            source.mkdir()
            for number in range(count):
                (source / f"{number:05}.bin").write_bytes(os.urandom(size))
            bucket = server.new_bucket()
            objects = str(folder / "minio/data" / bucket.removeprefix("s3://") / "set")
            compare(f"Upload {title}", settings, variables, str(source), f"{bucket}/set", ["rm", "-rf", objects])
            compare(f"Download {title}", settings, variables, f"{bucket}/set", back, ["rm", "-rf", back])
            if count == 1:
                with with_latency(server) as endpoint:
                    compare(
                        f"Download {title}, 30 ms away",
                        settings,
                        variables_for(server, endpoint),
                        f"{bucket}/set",
                        back,
                        ["rm", "-rf", back],
                    )
            if count == 10_000:
                compare(f"Nothing changed, up, {title}", settings, variables, str(source), f"{bucket}/set", None)
                compare(f"Nothing changed, down, {title}", settings, variables, f"{bucket}/set", back, None)
            for used in (source, back, objects):
                shutil.rmtree(used)
        server.stop()
