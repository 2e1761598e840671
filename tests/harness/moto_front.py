"""moto, with the parts of EKS and EC2 that it lacks. It stores what it is sent and checks nothing.

Run by the cloud tools' Python, with a port and a JSON file of settings, which is read for each request:
`endpoint` and `ca` are what a cluster reports, `registry` is where repositories are, and a request whose method and
path are `hold` waits, after creating the file `held` beside the settings.
"""

import io
import json
import re
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import parse_qsl

from flask import Flask, Response, request
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ec2.models.launch_templates import LaunchTemplate
from moto.ecr.models import Repository
from moto.eks import models as eks
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.s3.models import s3_backends
from werkzeug.exceptions import HTTPException
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request

SETTINGS = Path(sys.argv[2])
moto = DomainDispatcherApplication(create_backend_app)
extras = Flask("extras")
access_configs, addons, associations, placement_groups = {}, {}, {}, {}
UPDATE = {"update": {"id": "1", "status": "Successful"}}
NOT_FOUND = {"message": "not found"}, 404, {"x-amzn-ErrorType": "ResourceNotFoundException"}


def setting(name):
    return json.loads(SETTINGS.read_text()).get(name)


def stored_cluster(name):
    return next(
        region.clusters[name] for region in eks.eks_backends[DEFAULT_ACCOUNT_ID].values() if name in region.clusters
    )


def read_or_delete(table, key, wrapper):
    found = table.pop(key, None) if request.method == "DELETE" else table.get(key)
    return {wrapper: found} if found else NOT_FOUND


@extras.post("/clusters/<cluster>/pod-identity-associations")
def associate(cluster, fields=None):
    key = f"a-{uuid.uuid4().hex[:17]}"
    arn = f"arn:aws:eks:us-west-2:{DEFAULT_ACCOUNT_ID}:podidentityassociation/{cluster}/{key}"
    made = {"clusterName": cluster, "associationId": key, "associationArn": arn, "disableSessionTags": False}
    associations[key] = made | (fields or request.json)
    return {"association": associations[key]}


@extras.route("/clusters/<cluster>/pod-identity-associations/<key>", methods=["GET", "DELETE"])
def association(cluster, key):
    return read_or_delete(associations, key, "association")


@extras.post("/clusters/<cluster>/addons")
def add_addon(cluster):
    given = request.json
    arns = [
        associate(cluster, one)["association"]["associationArn"] for one in given.get("podIdentityAssociations", [])
    ]
    made = {
        "clusterName": cluster,
        "status": "ACTIVE",
        "addonVersion": "v1.0.0-eksbuild.1",
        "createdAt": 0,
        "modifiedAt": 0,
    }
    addons[cluster, given["addonName"]] = made | given | {"podIdentityAssociations": arns}
    return {"addon": addons[cluster, given["addonName"]]}


@extras.route("/clusters/<cluster>/addons/<name>", methods=["GET", "DELETE"])
def addon(cluster, name):
    return read_or_delete(addons, (cluster, name), "addon")


@extras.post("/clusters/<cluster>/addons/<name>/update")
def update_addon(cluster, name):
    addons[cluster, name]["addonVersion"] = request.json["addonVersion"]
    return UPDATE


@extras.get("/addons/supported-versions")
def addon_versions():
    version = {"addonVersion": f"v{request.args['kubernetesVersion']}.0-eksbuild.1"}
    return {"addons": [{"addonVersions": [version | {"compatibilities": [{"defaultVersion": True}]}]}]}


@extras.post("/clusters/<cluster>/updates")
def upgrade_cluster(cluster):
    stored_cluster(cluster).version = request.json["version"]
    return UPDATE


@extras.post("/clusters/<cluster>/node-groups/<name>/update-version")
def upgrade_group(cluster, name):
    group = stored_cluster(cluster).nodegroups[name]
    group.version = request.json.get("version", group.version)
    group.launch_template |= request.json.get("launchTemplate", {})
    return UPDATE


@extras.post("/tags/<scope>:nodegroup/<cluster>/<name>/<key>")
def tag_group(scope, cluster, name, key):
    stored_cluster(cluster).nodegroups[name].tags |= request.json["tags"]
    return {}


@extras.get("/clusters/<cluster>/updates/<key>")
def describe_update(cluster, key):
    return UPDATE


def placement_group_call(form):
    action, name = form["Action"], form.get("GroupName") or form.get("GroupName.1")
    if action == "CreatePlacementGroup":
        keys = [key for key in form if key.endswith(".Key")]
        tags = "".join(f"<item><key>{form[key]}</key><value>{form[key[:-3] + 'Value']}</value></item>" for key in keys)
        placement_groups[name] = (
            f"<groupName>{name}</groupName><groupId>pg-1</groupId><state>available</state>"
            f"<strategy>{form['Strategy']}</strategy><tagSet>{tags}</tagSet>"
        )
    if action == "DeletePlacementGroup":
        del placement_groups[name]
    found = f"<item>{placement_groups[name]}</item>" if name in placement_groups else ""
    return Response(f"<{action}Response><placementGroupSet>{found}</placementGroupSet></{action}Response>")


def complete_cluster(response):
    reply = response.json
    cluster = reply["cluster"]
    cluster["resourcesVpcConfig"] |= {"clusterSecurityGroupId": "sg-0123456789abcdef0"}
    cluster |= {"accessConfig": access_configs[cluster["name"]], "endpoint": setting("endpoint")}
    cluster["certificateAuthority"] = {"data": setting("ca")}
    response.set_data(json.dumps(reply))


def tag_bucket(name, request_body):
    tags = dict(re.findall("<Key>(.*?)</Key><Value>(.*?)</Value>", request_body))
    s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_bucket_tagging(name, tags)


@Request.application
def front(asked):
    while setting("hold") == f"{asked.method} {asked.path}":
        SETTINGS.with_name("held").touch()
        time.sleep(0.05)
    try:
        extras.url_map.bind("").match(asked.path, asked.method)
        return extras
    except HTTPException:
        body = asked.get_data()
    asked.environ["wsgi.input"] = io.BytesIO(body)
    if b"PlacementGroup" in body.partition(b"&")[0]:
        return placement_group_call(dict(parse_qsl(body.decode())))
    if (asked.method, asked.path) == ("POST", "/clusters"):
        access_configs[json.loads(body)["name"]] = json.loads(body)["accessConfig"]
    response = Response.from_app(moto, asked.environ, buffered=True)
    if response.status_code == 200 and b"<CreateBucketConfiguration" in body:
        tag_bucket(asked.path.strip("/"), body.decode())
    if asked.path.startswith("/clusters") and response.data.startswith(b'{"cluster":'):
        response.content_type = "application/json"
        complete_cluster(response)
    return response


def with_local_address(initialize):
    def initialize_locally(repository, *arguments, **options):
        initialize(repository, *arguments, **options)
        repository.uri = f"{setting('registry')}/{repository.name}"

    return initialize_locally


def without_own_tags(initialize):
    """moto copies a launch template's own tags into what it launches."""

    def initialize_plainly(template, backend, name, data, *arguments):
        data["TagSpecifications"] = [
            one for one in data["TagSpecifications"] if one["ResourceType"] != "launch-template"
        ]
        initialize(template, backend, name, data, *arguments)

    return initialize_plainly


LaunchTemplate.__init__ = without_own_tags(LaunchTemplate.__init__)
Repository.__init__ = with_local_address(Repository.__init__)
eks.DEFAULT_REMOTE_ACCESS = None  # an invented SSH key, for which every node group would be replaced
run_simple("0.0.0.0", int(sys.argv[1]), front, threaded=True)
