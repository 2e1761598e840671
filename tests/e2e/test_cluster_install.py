"""install with its add-ons, doctor and uninstall."""

import base64
import json
import os
import re
import signal

import pytest
import yaml

from tests.e2e.test_cluster import script_job
from tests.e2e.test_cluster_recovery import resumed_from, start_counter, uids
from tests.harness.cluster import HUB
from tests.harness.images import pack_programs
from tests.harness.tools import MLT, ROOT, run, start, stop, wait_for


def dry_run(*flags):
    return list(yaml.safe_load_all(run(MLT, "install", "--dry-run", *flags).stdout))


def of_kind(objects, kind):
    return [item for item in objects if item["kind"] == kind]


def findings(team, *flags):
    done = team.mlt("doctor", "--output=json", *flags, check=False)
    return done.returncode, {finding["topic"]: finding for finding in json.loads(done.stdout)}


@pytest.fixture
def charts(tmp_path):
    """A chart that shows the values it was given stands in for the makers', which need the internet."""
    (tmp_path / "chart/templates").mkdir(parents=True)
    versions = yaml.safe_load((ROOT / "deploy/versions.yaml").read_text())
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
    (tmp_path / "chart/templates/all.yaml").write_text(
        "kind: ConfigMap\napiVersion: v1\nmetadata: {name: values}\ndata: {values: {{ toJson .Values | quote }} }\n"
        "---\nkind: Secret\napiVersion: v1\nmetadata: {name: random}\nstringData: {key: {{ randAlpha 8 }} }\n"
    )
    local = {name: {"chart": str(tmp_path / "chart"), "version": "1.0.0"} for name in versions["charts"]}
    (tmp_path / "versions.yaml").write_text(json.dumps({"charts": local}))
    return f"--versions={tmp_path}/versions.yaml"


@pytest.mark.parametrize(("server", "programs"), [("minio", ("minio", "mc")), ("seaweedfs", ("weed",))])
def test_a_store_runs_in_the_cluster_keeps_its_data_and_its_teams_apart(cluster, tmp_path, server, programs):
    image, disk = f"mlt.test/{server}:1", cluster.folder / "disk" / server
    archive = pack_programs(cluster.folder / "images", image, *programs)
    for node in cluster.nodes.values() if "mc" in programs else [cluster.nodes["node2"]]:
        node.load_image(archive)
    (cluster.folder / "node2/disk" / server).mkdir()
    team, other = (cluster.new_namespace(with_store=False) for _ in range(2))
    done = team.mlt("install", "--with", f"{server}:node=node2,path={disk},image={image},size=1Gi")
    bucket = f"s3://mlt-{team.name}"
    assert f"has the store {bucket}" in done.stderr
    (tmp_path / "data").mkdir()
    (tmp_path / "data/large").write_bytes(os.urandom(20_000_000))
    team.mlt("cp", tmp_path / "data", f"{bucket}/dataset")

    cluster.kubectl("-n", "mlt-storage", "delete", "pods", f"--selector=app.kubernetes.io/name={server}")
    run(MLT, "install", "--team", other.name)
    team.apply(script_job("cp $(dataDir)/large $(outputDir)", trainingData=f"{bucket}/dataset"))
    other.mlt("cp", tmp_path / "data/large", f"s3://mlt-{other.name}/mine")
    for source, target in ((f"{bucket}/dataset", tmp_path / "stolen"), (tmp_path / "data", f"{bucket}/planted")):
        assert "denied" in other.mlt("cp", source, target, check=False).stderr.lower()
    team.mlt("cp", team.wait("job", "Succeeded")["output"], tmp_path / "back")
    run("diff", "-r", tmp_path / "data", tmp_path / "back")
    assert team.pods("job")[0]["spec"]["serviceAccountName"] == "mlt"

    password = base64.b64decode(
        cluster.get("-n", team.name, "secret", "mlt-store")["data"]["AWS_SECRET_ACCESS_KEY"]
    ).decode()
    logs = cluster.kubectl("-n", "mlt-storage", "logs", "--tail=-1", "--selector=!absent", check=False).stdout
    assert logs and password not in logs + cluster.kubectl("get", "-A", "events,pods,configmaps", "-oyaml").stdout
    assert "cannot change" in team.mlt("install", "--with", f"{server}:node=node3", check=False).stderr
    cluster.kubectl("-n", "mlt-storage", "scale", f"deployment/{server}", "--replicas=0")
    cluster.kubectl("delete", "storageclass", f"mlt-{server}-local")


def test_the_dry_run_is_the_same_each_time_has_no_secret_and_suits_the_api_server(cluster, charts):
    flags = (
        charts,
        "--with=openebs:engine=lvm,pool=fast,fsType=xfs",
        "--with=nvidia:timeSlices=4",
        "--with=minio",
        "--team=default",
    )
    objects = dry_run(*flags)
    assert objects == dry_run(*flags) and not of_kind(objects, "Secret")
    assert of_kind(objects, "StorageClass")[0]["parameters"] == {"storage": "lvm", "volgroup": "fast", "fsType": "xfs"}
    assert of_kind(objects, "PersistentVolumeClaim")[0]["spec"]["storageClassName"] == "openebs-lvm"
    openebs, nvidia = (json.loads(item["data"]["values"]) for item in objects if item["metadata"]["name"] == "values")
    assert openebs["engines"] == {
        "local": {"lvm": {"enabled": True}, "zfs": {"enabled": False}},
        "replicated": {"mayastor": {"enabled": False}},
    }
    assert yaml.safe_load(nvidia["config"]["map"]["default"])["sharing"]["timeSlicing"]["resources"][0]["replicas"] == 4
    core = yaml.safe_dump_all(dry_run())
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename=-", input=core)


def test_a_second_engine_is_added_beside_the_first(cluster, charts):
    before = cluster.operator_pids()
    run(MLT, "install", charts, "--with=openebs:engine=zfs,pool=tank")
    run(MLT, "install", charts, "--with=openebs:engine=replicated,replicas=2,fsType=xfs", "--with=openebs")
    engines = json.loads(cluster.get("-n", "openebs", "configmap", "values")["data"]["values"])["engines"]
    assert engines["local"]["zfs"]["enabled"] and engines["replicated"]["mayastor"]["enabled"]
    classes = {item["metadata"]["name"]: item for item in cluster.get("storageclasses")["items"]}
    assert classes["openebs-zfs"]["parameters"] == {"poolname": "tank", "fstype": "zfs"}
    assert classes["openebs-replicated"]["parameters"] == {"protocol": "nvmf", "repl": "2", "fsType": "xfs"}
    assert classes["openebs-hostpath"]["provisioner"] == "openebs.io/local"
    assert cluster.operator_pids() == before
    cluster.kubectl("delete", "storageclass", "openebs-zfs", "openebs-replicated", "openebs-hostpath")


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--with=seeweedfs", 'did you mean "seaweedfs"'),
        ("--with=openebs:engine=lvm", "pool: is required"),
        ("--with=openebs:fsType=xfs", "does not apply to the hostpath engine"),
        ("--with=minio:node=a", "node and path go together"),
        ("--with=minio:sise=1Gi", 'did you mean "size"'),
        ("--with=minio,seaweedfs", "cannot both"),
        ("--team=My Team", "is not a namespace's name"),
        ("--image=$(HOME)", "is not an image's name"),
    ],
)
def test_bad_settings_are_refused(flag, words):
    done = run(MLT, "install", "--dry-run", flag, check=False)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_the_helm_chart_has_the_same_objects(tmp_path):
    run(MLT, "install", "--chart", tmp_path)
    rendered = run(
        "helm", "template", "mlt", tmp_path, "-n", "mlt-system", "--set=image=example.test:5000/mlt:1"
    ).stdout

    def by_name(objects):
        return {(item["kind"], item["metadata"]["name"]): item | {"metadata": None} for item in objects}

    plain = [
        item for item in dry_run("--image=example.test:5000/mlt:1") if item["kind"] not in ("Namespace", "ConfigMap")
    ]
    assert by_name(filter(None, yaml.safe_load_all(rendered))) == by_name(plain)


def test_the_doctor_finds_what_is_wrong_and_says_how_to_fix_it(cluster, team):
    status, found = findings(team)
    assert status == 0
    assert {
        found[topic]["verdict"] for topic in ("Permissions", "Operator", "Pod to operator", "Pod to pod", "Store")
    } == {"ok"}
    assert cluster.minio.keys(team.bucket) == []

    team.kubectl("patch", "secret/mlt-store", "--patch", json.dumps({"stringData": {"AWS_SECRET_ACCESS_KEY": "wrong"}}))
    cluster.kubectl("label", "node", "node3", "nvidia.com/gpu.present=true")
    status, found = findings(team)
    cluster.kubectl("label", "node", "node3", "nvidia.com/gpu.present-")
    assert (status, found["Store"]["verdict"]) == (1, "problem") and "Secret mlt-store" in found["Store"]["fix"]
    assert "such as node3, advertise no GPU" in found["GPUs"]["text"]


def test_the_usual_roles_cover_jobs(team):
    for role in ("view", "edit", "admin"):
        team.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")

    def may(user, *action):
        return team.kubectl("auth", "can-i", *action, f"--as={user}", check=False).returncode == 0

    assert [may(user, "create", "mltrainings") for user in ("view", "edit", "admin")] == [False, True, True]
    assert may("view", "watch", "mltrainings") and may("view", "list", "mlruntimes")
    assert not may("admin", "update", "mltrainings", "--subresource=status")


def test_an_upgrade_from_a_registry_disturbs_no_job_and_uninstall_waits_for_it(cluster, team, tmp_path):
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(tmp_path)}},
        "http": {"addr": f"{HUB}:5000"},
    }
    (tmp_path / "registry.yaml").write_text(json.dumps(settings))
    registry = start("docker-registry", "serve", tmp_path / "registry.yaml", log=tmp_path / "log")
    outsider = cluster.new_namespace()
    try:
        start_counter(team, recovery={"maxRestarts": 1})
        before = uids(team)
        pushed = run(
            "make",
            "-C",
            ROOT,
            "--old-file=image",
            "push",
            f"REGISTRY={HUB}:5000",
            "SKOPEO_FLAGS=--dest-tls-verify=false",
        ).stdout
        image = re.findall(rf"{HUB}:5000/mlt:[\d.]+", pushed)[-1]
        with cluster.only_node1():
            run(MLT, "install", "--image", image, "--namespaces", team.name)
        assert cluster.leader()["spec"]["containers"][0]["image"] == image
        outsider.apply(script_job("true"))
        os.kill(team.worker_pid(0), signal.SIGKILL)
        assert resumed_from(team, 1) >= 3 and uids(team) == before
        assert outsider.status("job") == {}
        account = "--as=system:serviceaccount:mlt-system:mlt-operator"
        assert outsider.kubectl("auth", "can-i", "create", "pods", account, check=False).returncode

        assert re.search(r"/job is (Running|Queued)", run(MLT, "uninstall", check=False).stderr)
        outsider.mlt("delete", "job")
        team.mlt("suspend", "job")
        team.mlt("wait", "job", "--for=Suspended")
        wait_for(lambda: not team.kubectl("get", "pods").stdout, "the pods to go")
        stored = cluster.minio.keys(team.bucket)
        run(MLT, "uninstall")
        wait_for(lambda: not cluster.operator_pids(), "the operator to end")
        assert cluster.minio.keys(team.bucket) == stored
        wait_for(
            lambda: "Terminating" not in cluster.kubectl("get", "ns", "mlt-system", check=False).stdout, "its namespace"
        )
    finally:
        stop(registry)
        cluster.install()
    team.mlt("resume", "job")
    assert resumed_from(team, 2) >= 3
