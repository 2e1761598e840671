"""A real MinIO server, and its makers' client to see what mlt stored."""

import json
import secrets
import socket

from tests.harness.tools import run, start, stop, wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Minio:
    def __init__(self, folder, host="127.0.0.1"):
        self.folder = folder
        self.address = f"{host}:{free_port()}"
        self.user, self.password = "tester", secrets.token_hex(12)
        self.variables = {
            "AWS_ACCESS_KEY_ID": self.user,
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_ENDPOINT_URL": f"http://{self.address}",
        }
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        settings = {"MINIO_ROOT_USER": self.user, "MINIO_ROOT_PASSWORD": self.password}
        self.process = start(
            *("minio", "server", "--address", self.address, "--certs-dir", self.folder / "certs", self.folder / "data"),
            log=self.folder / "minio.log",
            env=settings | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"},
        )
        wait_for(lambda: self.client("ls", "s3", check=False).returncode == 0, "MinIO")

    def stop(self):
        stop(self.process)

    def client(self, *arguments, **options):
        host = {"MC_HOST_s3": f"http://{self.user}:{self.password}@{self.address}", "MC_UPDATE": "off"}
        return run("mc", "--config-dir", self.folder / "client", *arguments, env=host, **options)

    def new_bucket(self):
        name = f"bucket-{secrets.token_hex(4)}"
        self.client("mb", f"s3/{name}")
        return f"s3://{name}"

    def put(self, path, uri):
        self.client("cp", path, uri.replace("://", "/"))

    def write(self, uri, text):
        self.client("pipe", uri.replace("://", "/"), input=text)

    def read(self, uri):
        return self.client("cat", uri.replace("://", "/")).stdout

    def keys(self, uri):
        lines = self.client("ls", "--recursive", "--json", uri.replace("://", "/") + "/").stdout.splitlines()
        return sorted(json.loads(line)["key"] for line in lines)
