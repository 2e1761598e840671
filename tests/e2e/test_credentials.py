"""Every source of credentials, with loopback stand-ins for the clouds' services in front of a real MinIO."""

import base64
import datetime
import json
import os
import re
import time
from urllib.parse import parse_qs

import pytest

from tests.e2e.test_cp import LARGE
from tests.harness.local import shell
from tests.harness.tools import MLT, run
from tests.harness.web import Reply, forward, s3_error, serving


@pytest.fixture
def fetch(minio, tmp_path):
    """Download a file with only these variables to go by, and return what went wrong."""
    bucket = minio.new_bucket()
    minio.write(f"{bucket}/file", "text")

    def with_variables(**variables):
        (tmp_path / "file").unlink(missing_ok=True)
        settings = {"HOME": str(tmp_path), "AWS_ENDPOINT_URL_S3": minio.variables["AWS_ENDPOINT_URL"]}
        done = run(
            MLT,
            "cp",
            bucket,
            tmp_path,
            env=settings | {name: str(value) for name, value in variables.items()},
            check=False,
        )
        assert minio.password not in done.stderr
        return done.stderr or (tmp_path / "file").read_text()

    (tmp_path / ".aws").mkdir()
    return with_variables


def keys_of(minio, seconds=3600):
    expires = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)
    return {"AccessKeyId": minio.user, "SecretAccessKey": minio.password, "Expiration": expires.isoformat()}


def test_with_no_credentials_the_message_says_so(fetch):
    assert "access denied, and no credentials were found" in fetch()


def test_profiles(fetch, minio, tmp_path):
    keys = f"aws_access_key_id = {minio.user}\r\naws_secret_access_key={minio.password}\r\n"
    (tmp_path / ".aws/credentials").write_text(
        f"\ufeff; mine\r\n[default]\r\naws_access_key_id=x\r\naws_secret_access_key=y\r\n[work]\r\n{keys}"
    )
    (tmp_path / ".aws/config").write_text(f"[profile work]\nendpoint_url = {minio.variables['AWS_ENDPOINT_URL']}\n")
    assert fetch(AWS_PROFILE="work", AWS_ENDPOINT_URL_S3="") == "text"
    assert "does not know this AWS_ACCESS_KEY_ID" in fetch()
    assert fetch(**minio.variables) == "text"
    assert 'there is no AWS profile "wrok"' in fetch(AWS_PROFILE="wrok")
    (tmp_path / ".aws/credentials").write_text(f"[default]\n{minio.password}\n")
    assert "has a line that is neither" in fetch()


def test_a_credential_process(fetch, minio, tmp_path):
    (tmp_path / "my keys").write_text(json.dumps({"Version": 1} | keys_of(minio)))
    (tmp_path / ".aws/config").write_text(f'[default]\ncredential_process = cat "{tmp_path}/my keys"\n')
    assert fetch() == "text"


def test_a_profile_that_assumes_a_role_at_minios_own_sts(fetch, minio, tmp_path):
    keys = f"aws_access_key_id = {minio.user}\naws_secret_access_key = {minio.password}\n"
    (tmp_path / ".aws/config").write_text(
        f"[profile base]\n{keys}[default]\nrole_arn = arn:xxx:xxx:xxx:xxxx\nsource_profile = base\n"
    )
    with serving(lambda request: forward(request, minio)) as (url, seen):
        assert fetch(AWS_ENDPOINT_URL_STS=url, AWS_ENDPOINT_URL_S3=url) == "text"
    assert seen[-1].headers["x-amz-security-token"] and minio.user not in seen[-1].headers["authorization"]


def test_web_identity(fetch, minio, tmp_path):
    def sts(request):
        form = parse_qs(request.body.decode())
        if (form["Action"], form["WebIdentityToken"], form["RoleArn"]) != (
            ["AssumeRoleWithWebIdentity"],
            ["a+token"],
            ["arn:role"],
        ):
            return Reply(403, "<ErrorResponse><Error><Message>Not authorized</Message></Error></ErrorResponse>")
        keys = "".join(f"<{name}>{value}</{name}>" for name, value in keys_of(minio).items())
        return Reply(
            body=f"<R><AssumeRoleWithWebIdentityResult><Credentials>{keys}</Credentials></AssumeRoleWithWebIdentityResult></R>"
        )

    (tmp_path / "token").write_text("a+token\n")
    with serving(sts) as (url, _):
        role = {"AWS_ENDPOINT_URL_STS": url, "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token"}
        assert fetch(AWS_ROLE_ARN="arn:role", **role) == "text"
        assert "AWS STS gave no credentials: it answered 403 (Not authorized)" in fetch(
            AWS_ROLE_ARN="arn:other", **role
        )


def test_instance_metadata(fetch, minio):
    def metadata(request):
        if request.method == "PUT":
            return Reply(body="session")
        if request.headers.get("x-aws-ec2-metadata-token") != "session":
            return Reply(401)
        return Reply(body=json.dumps(keys_of(minio)) if request.path.endswith("credentials/role") else "role\n")

    with serving(metadata) as (url, seen):
        assert "no credentials" in fetch(AWS_EC2_METADATA_SERVICE_ENDPOINT=url)
        assert seen == []
        assert fetch(AWS_EC2_METADATA_SERVICE_ENDPOINT=url, AWS_EC2_METADATA_DISABLED="false") == "text"


def test_the_containers_token_goes_only_where_it_is_safe(fetch):
    assert "must be https://, a loopback" in fetch(AWS_CONTAINER_CREDENTIALS_FULL_URI="http://127.0.0.1.invalid/keys")


def test_a_running_job_renews_its_credentials_and_rides_out_their_source(minio, workspace):
    token, bucket, issued = workspace.write("token", "first"), minio.new_bucket(), []

    def endpoint(request):
        if len(issued) == 2 and len(seen) == 3:
            return Reply(503)
        issued.append(request.headers["authorization"])
        return Reply(body=json.dumps(keys_of(minio, seconds=1.5)))

    script = f"""cd $MLT_CHECKPOINT_DIR
for i in $(seq 20); do echo $i >n; touch .mlt-commit; sleep 0.2; [ $i != 8 ] || echo second >{token}; done"""
    with serving(endpoint) as (url, seen):
        variables = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": url, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token)}
        workspace.run(
            variables | {"AWS_ENDPOINT_URL": minio.variables["AWS_ENDPOINT_URL"]},
            command=shell(script),
            checkpoints={"store": bucket},
        )
    assert (issued[0], issued[-1], len(seen) - len(issued)) == ("first", "second", 1)
    assert len(issued) < 10, "credentials were fetched for each request"


def test_credentials_that_the_store_calls_expired_are_renewed_at_once(fetch, minio):
    def endpoint(_):
        return Reply(body=json.dumps(keys_of(minio) | ({"Token": "stale"} if len(asked) == 1 else {})))

    def store(request):
        return s3_error(400, "ExpiredToken") if "x-amz-security-token" in request.headers else forward(request, minio)

    with serving(endpoint) as (url, asked), serving(store) as (store_url, _):
        assert fetch(AWS_CONTAINER_CREDENTIALS_FULL_URI=url, AWS_ENDPOINT_URL_S3=store_url) == "text"


@pytest.fixture
def google(minio):
    """Google's XML API is S3's but for a bearer token and its own headers, so MinIO can stand behind a translation."""
    bucket = minio.new_bucket().removeprefix("s3://")
    minio.client("anonymous", "set", "public", f"s3/{bucket}")

    def translate(request):
        if request.headers.pop("authorization", None) != "Bearer the-token" or any(
            "x-amz" in name for name in request.headers
        ):
            return s3_error(401, "AuthenticationRequired")
        crc = request.headers.pop("x-goog-hash", "").removeprefix("crc32c=")
        if request.body and request.method == "PUT" and not crc:
            return s3_error(400, "MissingChecksum")
        request.headers = {name.replace("x-goog-copy", "x-amz-copy"): value for name, value in request.headers.items()}
        request.headers |= {"x-amz-checksum-crc32c": crc} if crc and "partNumber" not in request.path else {}
        request.headers["x-amz-checksum-mode"] = "ENABLED"
        reply = forward(request, minio)
        if crc := reply.headers.pop("x-amz-checksum-crc32c", None):
            reply.headers["x-goog-hash"] = f"crc32c={crc},md5=unused"
        return reply

    with serving(translate) as (url, _):
        yield f"gs://{bucket}", {"STORAGE_EMULATOR_HOST": url}


def token_reply():
    return Reply(body=json.dumps({"access_token": "the-token", "expires_in": 3599}))


def test_google_with_workload_identity(google, tmp_path):
    bucket, variables = google
    (tmp_path / "source").mkdir()
    (tmp_path / "source/a b").write_text("text")
    (tmp_path / "source/large").write_bytes(os.urandom(LARGE))

    def metadata(request):
        asks_well = request.headers.get("metadata-flavor") == "Google" and request.path.endswith(
            "/service-accounts/default/token"
        )
        return token_reply() if asks_well else Reply(403)

    assert "no credentials were found" in run(MLT, "cp", bucket, tmp_path, env=variables, check=False).stderr
    with serving(metadata) as (url, _):
        variables |= {"GCE_METADATA_HOST": url.removeprefix("http://"), "NO_GCE_CHECK": "false"}
        for source, target in (
            (tmp_path / "source", f"{bucket}/a"),
            (f"{bucket}/a", f"{bucket}/b"),
            (f"{bucket}/b", tmp_path / "back"),
        ):
            run(MLT, "cp", source, target, env=variables)
    run("diff", "-r", tmp_path / "source", tmp_path / "back")


@pytest.mark.parametrize("kind", ["service_account", "authorized_user"])
def test_google_with_a_key_file(google, tmp_path, kind):
    bucket, variables = google
    run("openssl", "genrsa", "-out", tmp_path / "key", "2048")

    def decode(part):
        return base64.urlsafe_b64decode(part + "==")

    def token_service(request):
        form = parse_qs(request.body.decode())
        if kind == "authorized_user":
            return token_reply() if form["refresh_token"] == ["1//again"] else Reply(400)
        signed, _, signature = form["assertion"][0].rpartition(".")
        (tmp_path / "signature").write_bytes(decode(signature))
        run(
            "openssl",
            "dgst",
            "-sha256",
            "-prverify",
            tmp_path / "key",
            "-signature",
            tmp_path / "signature",
            input=signed,
        )
        claims = json.loads(decode(signed.partition(".")[2]))
        return token_reply() if claims["iss"] == "trainer@project" and claims["exp"] > time.time() else Reply(400)

    with serving(token_service) as (url, _):
        account = {"type": kind, "token_uri": url, "client_email": "trainer@project", "refresh_token": "1//again"}
        (tmp_path / "account").write_text(json.dumps(account | {"private_key": (tmp_path / "key").read_text()}))
        done = run(
            MLT,
            "cp",
            tmp_path / "key",
            bucket,
            env=variables | {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "account")},
        )
    assert re.match("1 copied", done.stdout)
