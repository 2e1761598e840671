"""`mlt cluster` with real OpenTofu and real providers, and stand-ins on loopback for the clouds."""

import json
import os
import shutil
import socket
from pathlib import Path

from tests.harness.tools import CLOUD_PREFIX, MLT, free_port, run, start, stop, wait_for

CLOUD_PYTHON = CLOUD_PREFIX / "bin" / "python"


def offline_tofu(folder):
    """Return the variables with which OpenTofu takes its providers from the cloud tools."""
    mirror = CLOUD_PREFIX / "plugins"
    providers = folder / "mirror" / "registry.opentofu.org" / "hashicorp"
    for program in mirror.glob("registry.terraform.io/hashicorp/*/*/*/terraform-provider-*"):
        link = providers.joinpath(*program.parts[-4:])
        link.parent.mkdir(parents=True)
        link.symlink_to(program)
    settings = folder / "tofurc"
    settings.write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{folder}/mirror" }}\n}}\n')
    return {"TF_CLI_CONFIG_FILE": str(settings)}


def cluster_file(name="lab", **spec):
    return {"apiVersion": "mlt.dev/v1alpha1", "kind": "MLCluster", "metadata": {"name": name}, "spec": spec}


class User:
    """Someone with a home folder, a cluster file, and `env` for credentials."""

    def __init__(self, folder, env):
        self.folder, self.file, self.kubeconfig = folder, folder / "cluster.yaml", folder / ".kube" / "config"
        (folder / "bin").mkdir(parents=True)
        path = f"{folder}/bin:{os.environ['PATH']}"
        self.env = env | {"HOME": str(folder), "XDG_STATE_HOME": "", "KUBECONFIG": "", "PATH": path}
        self.states = folder / ".local/state/mlt/clusters"

    def write(self, name="lab", **spec):
        self.file.write_text(json.dumps(cluster_file(name, **spec), indent=1))

    def add_program(self, name, script):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def cluster(self, verb, *arguments, env=None, input="", **options):
        command = (MLT, "cluster", verb, self.file, *arguments)
        return run(*command, env=self.env | (env or {}), input=input, timeout=900, cwd=self.folder, **options)

    def changes(self, *arguments):
        plan = json.loads(self.cluster("plan", "-o", "json", *arguments).stdout)
        return {change["address"]: change for change in plan["changes"]}

    def export(self, *arguments):
        """Return the exported folder's variables."""
        shutil.rmtree(self.folder / "module", ignore_errors=True)
        self.cluster("export", "module", *arguments)
        return json.loads((self.folder / "module" / "terraform.tfvars.json").read_text())

    def tofu(self, *arguments, folder="module", **options):
        return run("tofu", *arguments, "-no-color", cwd=self.folder / folder, env=self.env, timeout=600, **options)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Moto:
    def __init__(self, folder, **settings):
        self.folder, self.port, self.settings = folder, free_port(), {}
        self.set(**settings)
        front = Path(__file__).with_name("moto_front.py")
        policies = {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true", "MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}
        self.process = start(CLOUD_PYTHON, front, self.port, folder / "settings", log=folder / "moto.log", env=policies)
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            # S3 Control puts the account before the host's name, which only a proxy can take without DNS.
            "AWS_ENDPOINT_URL_S3_CONTROL": "http://s3-control.test",
            "HTTP_PROXY": f"http://127.0.0.1:{self.port}",
            "NO_PROXY": "127.0.0.1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        wait_for(lambda: is_listening(self.port), f"moto; see {folder}")

    def set(self, **settings):
        self.settings |= settings
        (self.folder / "settings.new").write_text(json.dumps(self.settings))
        (self.folder / "settings.new").replace(self.folder / "settings")

    def call(self, service, operation, **parameters):
        """Ask with Amazon's own client."""
        script = (
            "import boto3, json, sys\n"
            "call = getattr(boto3.client(sys.argv[1], 'us-west-2'), sys.argv[2])\n"
            "print(json.dumps(call(**json.load(sys.stdin)), default=str))"
        )
        done = run(CLOUD_PYTHON, "-c", script, service, operation, input=json.dumps(parameters), env=self.variables)
        return json.loads(done.stdout)

    def stop(self):
        stop(self.process)
