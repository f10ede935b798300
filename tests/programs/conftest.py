"""These tests run the built programs as a user would. BSP_BUILD_DIR names a build tree other than build/."""

import os
import sys

import pytest
from support import BUILD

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
