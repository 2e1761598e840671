import atexit
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.harness.cloud import offline_tofu
from tests.harness.cluster import enter_private_network, why_no_cluster
from tests.harness.tools import ROOT, isolate_environment, run

PULUMI_EXAMPLE = Path(tempfile.mkdtemp(prefix="mlt-pulumi-"))
atexit.register(shutil.rmtree, PULUMI_EXAMPLE)


def pytest_collection_finish(session):
    """npm needs the caller's network and settings, so it runs before the tests are cut off from both."""
    if any("pulumi_example" in item.fixturenames for item in session.items):
        without = shutil.ignore_patterns("node_modules")
        shutil.copytree(ROOT / "examples/pulumi", PULUMI_EXAMPLE, ignore=without, dirs_exist_ok=True)
        run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=PULUMI_EXAMPLE, timeout=600)
    isolate_environment()
    if reason := why_no_cluster():
        pytest.exit(f"these tests need a network of their own, and {reason}", returncode=1)
    enter_private_network()


@pytest.fixture(scope="session")
def tofu_variables(tmp_path_factory):
    return offline_tofu(tmp_path_factory.mktemp("tofu"))


@pytest.fixture
def pulumi_example():
    return PULUMI_EXAMPLE
