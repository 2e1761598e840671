"""`make install`, the .deb and the tarball, each used outside the checkout."""

import filecmp
import json
import os
import shutil
import tarfile

import pytest

from tests.harness.images import NO_LIBC
from tests.harness.local import shell
from tests.harness.packages import make, train_digits
from tests.harness.tools import ROOT, manifest, run

# The image is there, and other tests are using it.
AS_BUILT = "--assume-old=image"
RESUMES = """
if [ $MLT_ATTEMPT = 0 ]; then
  echo kept >$MLT_CHECKPOINT_DIR/state; touch $MLT_CHECKPOINT_DIR/.mlt-commit
  until [ -e .mlt/job/checkpoints/*.json ]; do sleep 0.05; done
  exit 1
fi
cp $MLT_CHECKPOINT_DIR/state $MLT_OUTPUT_DIR
"""


def check_installation(prefix, folder, digits_csv):
    assert train_digits(prefix / "bin/mlt", folder, digits_csv) > 0.9
    on_path = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert "Succeeded" in run("kubectl", "mlt", "status", "--local", "digits", env=on_path).stdout
    assert "Usage: kubectl mlt logs" in run("kubectl", "mlt", "logs", "--help", env=on_path).stdout
    offered = run("kubectl", "__complete", "mlt", "status", "--local", "dig", env=on_path).stdout
    assert offered == "digits\tSucceeded\n:4\n"
    share = prefix / "share"
    assert filecmp.cmp(share / "mlt/mlt-image.tar", ROOT / "build/mlt-image.tar", shallow=False)
    assert "spec" in json.loads((share / "mlt/mlt.schema.json").read_text())["properties"]
    for pattern in ("man/man1/mlt.1*", "bash-completion/*/mlt", "zsh/*/_mlt", "fish/*/mlt.fish", "doc/mlt/THIRD-*"):
        (found,) = share.glob(pattern)
        assert found.stat().st_size > 0


def files_below(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def test_make_install_and_uninstall(tmp_path, digits_csv):
    where = (f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tools")
    make(AS_BUILT, "install", *where)
    check_installation(tmp_path / "a stage/opt/tools", tmp_path / "work", digits_csv)
    make("uninstall", *where)
    assert files_below(tmp_path / "a stage") == []


def test_the_deb_installs_over_this_machines_packages(tmp_path, digits_csv):
    root = tmp_path / "root"
    for name in ("info", "updates"):
        (root / "var/lib/dpkg" / name).mkdir(parents=True)
    for name in ("status", "info/format"):
        shutil.copy(f"/var/lib/dpkg/{name}", root / "var/lib/dpkg" / name)
    dpkg = ("dpkg", f"--root={root}", "--force-not-root", "--log=/dev/null", "--path-include=*")
    package = ROOT / make(AS_BUILT, "deb")
    assert "libcurl4" in run("dpkg-deb", "--field", package, "Depends").stdout
    run(*dpkg, "--install", package)
    check_installation(root / "usr", tmp_path / "work", digits_csv)
    run(*dpkg, "--purge", "mlt")
    assert files_below(root / "usr") == []


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "--extract", "--file", ROOT / make(AS_BUILT, "tarball"), "--directory", folder)
    (top,) = folder.iterdir()
    return top.rename(folder / "moved elsewhere")


def test_the_tarball_runs_from_any_folder(unpacked, tmp_path, digits_csv):
    check_installation(unpacked, tmp_path, digits_csv)


def test_the_tarball_runs_a_job_on_the_cluster(unpacked, team):
    job = json.dumps(manifest("job", image=NO_LIBC, command=shell("echo trained")))
    assert "trained" in run(unpacked / "bin/mlt", "submit", "-", "--follow", "-n", team.name, input=job).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_tarball_restarts_a_job_in_a_root_with_no_libc(unpacked, tmp_path):
    shutil.copytree(unpacked, tmp_path / "mlt", symlinks=True)
    for name in ("bin", "dev", "proc", "tmp"):
        (tmp_path / name).mkdir()
    for name in ("sh", "cp", "touch", "sleep"):
        shutil.copy("/bin/busybox", tmp_path / "bin" / name)
    (tmp_path / "dev/null").touch()
    (tmp_path / "job.yaml").write_text(json.dumps(manifest("job", command=shell(RESUMES))))
    enter = "mount --bind /dev/null dev/null && mount -t proc proc proc && chroot . /mlt/bin/mlt run job.yaml"
    run("unshare", "--mount", "--pid", "--fork", *shell(enter), cwd=tmp_path)
    assert (tmp_path / ".mlt/job/output/state").read_text() == "kept\n"


def test_the_image_has_a_notice_for_every_library():
    with (
        tarfile.open(ROOT / "build/mlt-image.tar") as image,
        tarfile.open(fileobj=image.extractfile("layer.tar")) as layer,
    ):
        notices = layer.extractfile("./usr/share/doc/mlt/THIRD-PARTY-NOTICES").read().decode(errors="replace")
        libraries = {os.path.basename(name) for name in layer.getnames() if ".so." in name}
    listed = {line.split()[0] for line in notices.partition("========")[0].splitlines() if line.startswith("  ")}
    assert {"libc6", "libjs-chart.js", "ca-certificates"} <= listed
    covered = {os.path.basename(path) for path in run("dpkg-query", "--listfiles", *listed).stdout.splitlines()}
    assert "libcurl.so.4" in libraries and libraries <= covered
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices and "Chart.js Contributors" in notices
