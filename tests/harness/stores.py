"""Real S3 servers, and MinIO's own client to see what mlt stored."""

import json
import secrets
import shutil

from tests.harness.tools import free_port, make_certificate, run, start, stop, wait_for


class S3Server:
    def __init__(self, folder, host="127.0.0.1", tls=False, settings=None):
        self.folder, self.host, self.tls, self.settings = folder, host, tls, settings or {}
        self.port = free_port()
        self.address = f"{host}:{self.port}"
        self.scheme = "https" if tls else "http"
        self.user, self.password = "tester", secrets.token_hex(12)
        self.variables = {
            "AWS_ACCESS_KEY_ID": self.user,
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_ENDPOINT_URL": f"{self.scheme}://{self.address}",
        }
        (folder / "data").mkdir(parents=True)
        if tls:
            make_certificate(folder, "ca", "/CN=private-ca")
            make_certificate(folder, "server", "/CN=server", f"IP:{host}")
            self.variables["AWS_CA_BUNDLE"] = str(folder / "ca.crt")
        self.start()

    def start(self):
        self.process = self.launch(self.folder / "server.log")
        wait_for(lambda: self.client("ls", "s3", check=False).returncode == 0, f"the server; see {self.folder}")

    def stop(self):
        stop(self.process)

    def client(self, *arguments, **options):
        host = {"MC_HOST_s3": f"{self.scheme}://{self.user}:{self.password}@{self.address}", "MC_UPDATE": "off"}
        return run("mc", "--insecure", "--config-dir", self.folder / "client", *arguments, env=host, **options)

    def new_bucket(self):
        name = f"bucket-{secrets.token_hex(4)}"
        self.client("mb", f"s3/{name}")
        return f"s3://{name}"

    def put(self, path, uri):
        self.client("cp", path, uri.replace("://", "/"))

    def write(self, uri, text):
        (self.folder / "object").write_text(text)
        self.put(self.folder / "object", uri)

    def read(self, uri):
        return self.client("cat", uri.replace("://", "/")).stdout

    def keys(self, uri):
        lines = self.client("ls", "--recursive", "--json", uri.replace("://", "/") + "/").stdout.splitlines()
        return sorted(json.loads(line)["key"] for line in lines)


class Minio(S3Server):
    def launch(self, log):
        if self.tls:
            shutil.copy(self.folder / "server.crt", self.folder / "public.crt")
            shutil.copy(self.folder / "server.key", self.folder / "private.key")
        account = {"MINIO_ROOT_USER": self.user, "MINIO_ROOT_PASSWORD": self.password}
        command = ("minio", "server", "--address", self.address, "--certs-dir", self.folder, self.folder / "data")
        return start(*command, log=log, env=account | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"} | self.settings)


class Seaweed(S3Server):
    def launch(self, log):
        credentials = [{"accessKey": self.user, "secretKey": self.password}]
        identity = {"name": self.user, "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = [
            f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        s3 = [
            f"-s3.port={self.port}",
            f"-s3.port.grpc={free_port()}",
            "-s3.port.iceberg=0",
            f"-s3.config={self.folder}/s3.json",
        ]
        tls = [f"-s3.cert.file={self.folder}/server.crt", f"-s3.key.file={self.folder}/server.key"] if self.tls else []
        limits = (
            "-master.volumeSizeLimitMB=256",
            "-volume.max=400",
            "-master.telemetry=false",
            "-volume.minFreeSpace=10MiB",
        )
        where = (f"-dir={self.folder}/data", f"-ip={self.host}", f"-ip.bind={self.host}")
        return start("weed", "server", "-s3", *where, *ports, *s3, *tls, *limits, log=log)
