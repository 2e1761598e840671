"""One EKS cluster's life, in order: real OpenTofu against moto, then a real registry and the test cluster.

A script stands in for the AWS CLI, and a chart that records its values for each add-on's.
"""

import base64
import email
import json
import re
import shutil
import signal

import pytest
import yaml

from tests.harness.cloud import Moto, User, is_listening
from tests.harness.cluster import HUB, SERVER, Cluster
from tests.harness.images import NO_LIBC
from tests.harness.tools import MLT, descendants, free_port, is_alive, manifest, run, start, stop, wait_for

CONTEXT = "mlt-lab-us-west-2"
OTHER_CONTEXT = {"name": "007", "context": {"cluster": "other", "user": "other", "namespace": "mine"}}
# The password is "secret", and the registry reads only bcrypt.
LOGIN = "AWS:$2b$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW"
CHARTS = ("autoscaler", "efa", "nvidia", "openebs")
RECORDER = """apiVersion: v1
kind: ConfigMap
metadata:
  name: values-{{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
"""
GPU = {"name": "gpu", "instanceType": "g6.xlarge", "min": 1, "desired": 2, "max": 4, "labels": {"kind": "deep"}}
BIG = {"name": "big", "gpu": "A100", "gpuCount": 8, "max": 2, "efa": True, "localNvme": True, "spot": True}
SPEC = {"provider": "eks", "region": "us-west-2", "teams": ["vision"], "addons": ["openebs"], "nodeGroups": [GPU, BIG]}


@pytest.fixture(scope="module")
def cluster():
    with Cluster(nodes=1) as started:
        yield started


@pytest.fixture(scope="module")
def registry(cluster, tmp_path_factory):
    """One with a password, and for the node a second on its own loopback, over the same files."""
    folder, port = tmp_path_factory.mktemp("registry"), free_port()
    (folder / "logins").write_text(LOGIN)
    settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder)}}}
    settings["http"] = {"addr": f"127.0.0.1:{port}"}
    (folder / "open.yml").write_text(yaml.safe_dump(settings))
    settings["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "logins")}}
    (folder / "closed.yml").write_text(yaml.safe_dump(settings))
    on_node = ("nsenter", "--net", "--target", cluster.nodes["node1"].first_pid)
    servers = [
        start("docker-registry", "serve", folder / "closed.yml", log=folder / "log"),
        start(*on_node, "docker-registry", "serve", folder / "open.yml", log=folder / "log"),
    ]
    wait_for(lambda: is_listening(port), "the registry")
    yield f"127.0.0.1:{port}"
    for server in servers:
        stop(server)


@pytest.fixture(scope="module")
def moto(cluster, registry, tmp_path_factory):
    ca = base64.b64encode((cluster.folder / "ca.crt").read_bytes()).decode()
    server = Moto(tmp_path_factory.mktemp("moto"), endpoint=SERVER, ca=ca, registry=registry)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def user(cluster, registry, moto, tofu_variables, tmp_path_factory):
    someone = User(tmp_path_factory.mktemp("home"), tofu_variables | moto.variables)
    someone.env["NO_PROXY"] += f",{HUB}"
    someone.write(**SPEC)
    someone.kubeconfig.parent.mkdir()
    someone.kubeconfig.symlink_to(someone.folder / "linked-config")
    someone.kubeconfig.write_text(yaml.safe_dump({"current-context": "007", "contexts": [OTHER_CONTEXT]}))

    cluster.kubectl("create", "serviceaccount", "creator")
    cluster.kubectl(
        "create", "clusterrolebinding", "creator", "--clusterrole=cluster-admin", "--serviceaccount=default:creator"
    )
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential"}
    credential["status"] = {"token": cluster.kubectl("create", "token", "creator").stdout.strip()}
    answers = {"eks get-token --cluster-name lab": json.dumps(credential), "ecr get-login-password": "secret"}
    cases = "".join(f"'{words} --region us-west-2'*) echo '{answer}' ;;\n" for words, answer in answers.items())
    someone.add_program("aws", f'case "$*" in\n{cases}*) exit 1 ;;\nesac')

    files = {
        ".config/containers/registries.conf": f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n',
        "chart/Chart.yaml": "{apiVersion: v2, name: recorder, version: 1.0.0}",
        "chart/templates/values.yaml": RECORDER,
        "versions.yaml": json.dumps({"charts": {name: {"chart": f"{someone.folder}/chart"} for name in CHARTS}}),
    }
    for name, text in files.items():
        (someone.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (someone.folder / name).write_text(text)
    return someone


def up(user, *arguments, **options):
    return user.cluster("up", "--yes", "--versions=versions.yaml", *arguments, **options)


def node_group(moto, name):
    return moto.call("eks", "describe_nodegroup", clusterName="lab", nodegroupName=name)["nodegroup"]


def bucket_of(moto):
    return next(bucket["Name"] for bucket in moto.call("s3", "list_buckets")["Buckets"] if "mlt-lab" in bucket["Name"])


def own_networks(moto):
    return moto.call("ec2", "describe_vpcs", Filters=[{"Name": "tag:mlt.dev/cluster", "Values": ["lab"]}])["Vpcs"]


def only_slow_steps_are_open(output):
    started, done = (set(re.findall(rf"(\S+): {step}", output)) for step in ("Creating", "Creation complete"))
    slow = "aws_(eks_cluster|eks_node_group|s3_bucket_lifecycle)"
    return all(re.match(slow, address) for address in started - done)


def interrupt_at(user, moto, request, signal_number):
    """Return what `up` printed, once it and its OpenTofu have ended. The cloud later does what it was asked."""
    moto.set(hold=request)
    (moto.folder / "held").unlink(missing_ok=True)
    log = user.folder / f"up-{signal_number}.log"
    process = start(MLT, "cluster", "up", "--yes", user.file, log=log, env=user.env)
    wait_for(lambda: (moto.folder / "held").exists() or process.poll() is not None, log.read_text, timeout=600)
    assert process.poll() is None, log.read_text()
    wait_for(lambda: only_slow_steps_are_open(log.read_text()), log.read_text, timeout=600)
    children = descendants(process.pid)
    process.send_signal(signal_number)
    process.wait(timeout=300)
    wait_for(lambda: not any(map(is_alive, children)), "OpenTofu to stop", timeout=300)
    return log.read_text()


def test_a_type_that_the_zone_lacks_is_found_by_the_plan(user):
    user.write(**SPEC | {"nodeGroups": [GPU | {"zone": "us-west-2f"}]})
    done = up(user, check=False)
    user.write(**SPEC)
    assert "AWS does not offer g6.xlarge in us-west-2f. Zones of us-west-2 that have it: us-west-2a" in done.stderr


def test_up_can_be_interrupted_or_killed(user, moto):
    output = interrupt_at(user, moto, "POST /clusters", signal.SIGINT)
    assert "The most GPUs that it can run: 4 x L4, 16 x A100" in output
    assert "192 vCPUs  All P Spot Instance Requests" in output
    assert "Run `mlt cluster up` again to go on" in output

    # With no cluster yet, only the names show that a lost state had made something.
    lost = up(user, "--state-dir=elsewhere", check=False)
    assert "the cloud has resources of the same names" in lost.stderr
    assert len(own_networks(moto)) == 1

    output = interrupt_at(user, moto, "POST /clusters/lab/node-groups", signal.SIGKILL)
    assert "taken over from an interrupted run" in output
    assert "create  aws_vpc.this" not in output


def test_up_goes_on_to_a_cluster_that_trains(user, moto, cluster, registry):
    moto.set(hold=None)
    done = up(user, "--output=json")
    assert "aws_eks_cluster.this" not in done.stderr
    assert "taken over from an interrupted run" in done.stderr
    result = json.loads(done.stdout)
    assert (result["name"], result["endpoint"], len(result["subnets"])) == ("lab", SERVER, 4)
    assert result["image"].startswith(f"{registry}/lab/mlt@sha256:")
    assert len(own_networks(moto)) == 1

    config = yaml.safe_load(user.kubeconfig.read_text())
    assert (config["current-context"], config["contexts"][0]) == (CONTEXT, OTHER_CONTEXT)
    assert user.kubeconfig.is_symlink()
    records = {item["metadata"]["name"]: item.get("data") for item in cluster.get("configmaps", "-A")["items"]}
    assert {"values-efa", "values-nvidia", "values-openebs"} <= records.keys()
    assert json.loads(records["values-autoscaler"]["values"])["autoDiscovery"] == {"clusterName": "lab"}

    # A Secret stands in for Pod Identity.
    access = {"AWS_ENDPOINT_URL": f"http://{HUB}:{moto.port}", "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    literals = (f"--from-literal={name}={value}" for name, value in access.items())
    run("kubectl", "create", "secret", "generic", "mlt-store", *literals, env=user.env)
    job = manifest("first", image=NO_LIBC, command=["sh", "-c", "echo weights >$MLT_OUTPUT_DIR/model"])
    run(MLT, "submit", "-", "--follow", input=json.dumps(job), env=user.env)
    assert cluster.get("pods", "-n", "vision")["items"][0]["spec"]["serviceAccountName"] == "mlt"
    keys = [item["Key"] for item in moto.call("s3", "list_objects_v2", Bucket=bucket_of(moto))["Contents"]]
    assert any(key.startswith("vision/first/output/") and key.endswith("/model") for key in keys)
    assert all(key.startswith("vision/") for key in keys)


def test_what_aws_was_asked_for(moto):
    gpu, big = node_group(moto, "gpu"), node_group(moto, "big")
    assert (gpu["amiType"], node_group(moto, "system")["amiType"]) == ("AL2023_x86_64_NVIDIA", "AL2023_x86_64_STANDARD")
    assert gpu["labels"].items() >= {"kind": "deep", "nvidia.com/gpu.present": "true"}.items()
    assert gpu["taints"] == [{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}]
    assert (big["capacityType"], big["scalingConfig"]["desiredSize"], len(big["subnets"])) == ("SPOT", 0, 1)
    assert big["tags"]["k8s.io/cluster-autoscaler/node-template/resources/vpc.amazonaws.com/efa"] == "4"
    assert big["tags"]["k8s.io/cluster-autoscaler/node-template/resources/ephemeral-storage"] == "7200G"
    subnets = moto.call("ec2", "describe_subnets", SubnetIds=gpu["subnets"])["Subnets"]
    assert not any(subnet["MapPublicIpOnLaunch"] for subnet in subnets)

    versions = moto.call("ec2", "describe_launch_template_versions", LaunchTemplateName="lab-big")
    template = versions["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    assert [card["InterfaceType"] for card in template["NetworkInterfaces"]] == ["efa", *["efa-only"] * 3]
    assert template["Placement"]["GroupName"].startswith("lab-big")
    assert template["BlockDeviceMappings"][0]["Ebs"]["Encrypted"]
    assert template["MetadataOptions"]["HttpPutResponseHopLimit"] == 1
    (part,) = email.message_from_bytes(base64.b64decode(template["UserData"])).get_payload()
    assert yaml.safe_load(part.get_payload())["spec"]["instance"]["localStorage"] == {"strategy": "RAID0"}

    role = next(role["RoleName"] for role in moto.call("iam", "list_roles")["Roles"] if "vision" in role["RoleName"])
    policy = moto.call("iam", "get_role_policy", RoleName=role, PolicyName="use-buckets")["PolicyDocument"]
    writable = [statement["Resource"] for statement in policy["Statement"] if "s3:PutObject" in statement["Action"]]
    assert writable == [f"arn:aws:s3:::{bucket_of(moto)}/vision/*"]


def test_a_second_plan_is_empty_also_after_the_autoscaler_has_acted(user, moto):
    scaled = {"clusterName": "lab", "nodegroupName": "big", "scalingConfig": {"desiredSize": 2}}
    moto.call("eks", "update_nodegroup_config", **scaled)
    assert user.changes() == {}


def test_a_resize_and_an_upgrade(user, moto):
    user.write(**SPEC | {"version": "1.36", "nodeGroups": [GPU | {"desired": 5, "max": 6}, BIG]})
    (user.folder / ".aws").mkdir()
    (user.folder / ".aws/credentials").write_text("[lab]\naws_access_key_id = a\naws_secret_access_key = b\n")
    output = up(user, "--kubeconfig=named/config", env={"AWS_PROFILE": "lab"}).stdout
    (named,) = yaml.safe_load((user.folder / "named/config").read_text())["users"]
    assert named["user"]["exec"]["env"] == [{"name": "AWS_PROFILE", "value": "lab"}]
    assert "AWS_PROFILE" not in user.kubeconfig.read_text()
    assert "scaling_config.max_size: 4 -> 6" in output
    assert "0 to create, 9 to update, 0 to replace, 0 to delete" in output
    assert node_group(moto, "gpu")["scalingConfig"] == {"minSize": 1, "desiredSize": 5, "maxSize": 6}
    assert node_group(moto, "big")["scalingConfig"]["desiredSize"] == 2
    assert node_group(moto, "big")["version"] == "1.36"


def test_a_lost_state_or_another_account_changes_nothing(user, moto):
    lost = up(user, "--state-dir=empty", "--kubeconfig=none", check=False)
    assert (lost.returncode, "but the cloud has one of that name" in lost.stderr) == (1, True)

    role = {"RoleArn": "arn:aws:iam::999999999999:role/other", "RoleSessionName": "other"}
    other = moto.call("sts", "assume_role", **role)["Credentials"]
    keys = {"AWS_ACCESS_KEY_ID": other["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": other["SecretAccessKey"]}
    done = user.cluster("down", "--yes", env=keys | {"AWS_SESSION_TOKEN": other["SessionToken"]}, check=False)
    assert "account ID not allowed: 999999999999" in done.stderr


def test_the_state_moves_to_a_backend_only_when_told(user, moto):
    moto.call("s3", "create_bucket", Bucket="states", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    backend = {"bucket": "states", "key": "lab", "region": "us-west-2", "use_lockfile": True, "use_path_style": True}
    user.write(**SPEC | {"backend": {"s3": backend}})
    assert "init -migrate-state" in user.cluster("plan", check=False).stderr
    user.tofu("init", "-migrate-state", "-force-copy", folder=user.states / "eks-lab")
    shutil.rmtree(user.states)
    assert moto.call("s3", "head_object", Bucket="states", Key="lab")["ContentLength"] > 10000


def test_down_asks_keeps_the_data_and_lists_what_it_left(user, moto, cluster):
    disk = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "claimRef": {"namespace": "a", "name": "b"},
    }
    disk["csi"] = {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-0123"}
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": disk}
    cluster.kubectl("create", "-f-", input=json.dumps(volume))
    unanswered = user.cluster("down", check=False)
    assert (unanswered.returncode, "--yes" in unanswered.stderr) == (2, True)
    assert moto.call("eks", "list_clusters")["clusters"] == ["lab"]

    bucket = bucket_of(moto)
    left = json.loads(user.cluster("down", "-o", "json", input="y\n").stdout)["left"]
    assert left[0].startswith(f"the bucket {bucket}, which holds data")
    assert left[1:] == ["the disk vol-0123, of the claim a/b"]
    assert (moto.call("eks", "list_clusters")["clusters"], own_networks(moto)) == ([], [])
    assert moto.call("iam", "list_roles")["Roles"] == []
    assert all(moto.call("s3", "get_public_access_block", Bucket=bucket)["PublicAccessBlockConfiguration"].values())
    assert yaml.safe_load(user.kubeconfig.read_text())["contexts"] == [OTHER_CONTEXT]


def test_a_kept_bucket_is_used_again_and_deleted_once_empty(user, moto):
    changes = user.changes()
    assert "aws_eks_cluster.this" in changes
    assert "aws_s3_bucket.store" not in changes

    bucket = bucket_of(moto)
    objects = [{"Key": item["Key"]} for item in moto.call("s3", "list_objects_v2", Bucket=bucket)["Contents"]]
    moto.call("s3", "delete_objects", Bucket=bucket, Delete={"Objects": objects})
    assert json.loads(user.cluster("down", "--yes", "-o", "json").stdout)["left"] == []
    assert [bucket["Name"] for bucket in moto.call("s3", "list_buckets")["Buckets"]] == ["states"]
