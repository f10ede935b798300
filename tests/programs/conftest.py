"""These tests run the built programs as a user would. BSP_BUILD_DIR names a build tree other than build/."""

import contextlib
import os
import shutil
import sys

import pytest
from cluster import whole_cluster  # noqa: F401 - it is a fixture
from support import BUILD, needs_plugin

sys.path.insert(0, str(BUILD / "python"))


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("slow: run scripts/test --full")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    monkeypatch.setenv("BSP_PYTHON", sys.executable)
    monkeypatch.setenv("BSP_STRICT_KEYS", "1")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("BSP_CONF_DIR", str(tmp_path_factory.mktemp("conf")))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    needs_plugin("s3")
    if not shutil.which("minio"):
        pytest.skip("there is no minio on PATH; scripts/test gets one if it has micromamba")
    from object_store import Minio

    folder = tmp_path_factory.mktemp("minio")
    # The hosts of scripts/cluster-test reach their head at this address, which no other machine can.
    with contextlib.closing(Minio(folder, "10.77.0.1" if "BSP_CLUSTER" in os.environ else "127.0.0.1")) as server:
        yield server
    shutil.rmtree(folder)


@pytest.fixture
def proxy(minio, monkeypatch, tmp_path_factory):
    """Sends all that bsp asks of S3 through a proxy to the tests' own server."""
    from object_store import Proxy, environment_for, is_foreign_variable

    with contextlib.closing(Proxy(minio.address)) as server:
        for name in list(filter(is_foreign_variable, os.environ)):
            monkeypatch.delenv(name)
        for name, value in environment_for(server.endpoint).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
        yield server


@pytest.fixture
def bucket(minio, proxy):
    from object_store import Bucket

    return Bucket(minio)
