"""What is committed, cloned and built from nothing."""

import shutil

import pytest

from tests.harness.packages import make, train_digits
from tests.harness.tools import ROOT, isolate_environment, run

isolate_environment()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder with a prefix and the packages, once the clone is gone."""
    folder = tmp_path_factory.mktemp("from-git")
    clone = folder / "a clone"
    run("git", "clone", "--depth=1", f"file://{ROOT}", clone)
    make("install", "deb", "tarball", f"PREFIX={folder}/prefix", folder=clone, timeout=1200)
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""
    for package in [*clone.glob("build/*.deb"), *clone.glob("build/*.tar.gz")]:
        shutil.move(package, folder)
    shutil.rmtree(clone)
    return folder


def test_it_trains_without_the_clone(installed, tmp_path):
    run("python", ROOT / "examples/digits/write_data.py", tmp_path)
    assert train_digits(installed / "prefix/bin/mlt", tmp_path / "work", tmp_path / "digits.csv") > 0.9


def test_the_deb_follows_debians_policy(installed):
    (package,) = installed.glob("*.deb")
    assert run("lintian", package).stdout == ""
