import csv
import importlib
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BSP_BUILD_DIR", ROOT / "build")).resolve()
# Files that other programs have written. A checkout may have a larger set of them beside it.
CORPORA = [folder for folder in [ROOT / "tests/fixtures/corpus", ROOT.parent / "shared/corpus"] if folder.is_dir()]
PEER_COUNTS = [1, 2, 3, 7]


def run(command, *more, status=0, env=None, timeout=300, **options):
    """Runs the words of `command`, then each of `more` as one word, and checks the exit status."""
    words = [*command.split(), *map(str, more)]
    environment = {**os.environ, **(env or {})}
    result = subprocess.run(words, capture_output=True, text=True, env=environment, timeout=timeout, **options)
    assert status is None or result.returncode == status, f"{words}:\n{result.stdout}\n{result.stderr}"
    return result


needs_a_card = pytest.mark.skipif(
    "cuda has no usable GPU" in run("", BUILD / "bin/bsp", "devices").stdout, reason="there is no usable CUDA card"
)


def package():
    """Returns the Python package, or skips the caller's tests if this build has none."""
    pytest.importorskip("bsp._native", reason="the build has no Python package, which needs nanobind")
    return importlib.import_module("bsp")


def needs_plugin(*names):
    """Skips the caller's tests unless this build has those plugins."""
    for name in names:
        if not (BUILD / f"lib/bsp/io/{name}.so").exists():
            pytest.skip(f"the build has no plugin {name}; scripts/plugins adds it", allow_module_level=True)


def with_driver(**settings):
    """The environment for tests/kernels/mock_driver.cpp."""
    return {"LD_LIBRARY_PATH": str(BUILD / "tests/mock"), **{f"MOCK_CUDA_{k}": str(v) for k, v in settings.items()}}


def corpus_table(name):
    """The rows of that table in every corpus. Each row also has the table's `folder`."""
    return [
        row | {"folder": (corpus / name).parent}
        for corpus in CORPORA
        if (corpus / name).exists()
        for row in csv.DictReader((corpus / name).read_text().splitlines(), delimiter="\t")
    ]


def files_here():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refused(command, *more, saying, **options):
    """Checks for status 2, one line that gives the cause, and every file as it was."""
    before = files_here()
    result = run(command, *more, status=2, **options)
    assert result.stdout == ""
    assert result.stderr.startswith("bsp: error: ")
    assert result.stderr.count("\n") == 1, result.stderr
    assert saying in result.stderr
    assert files_here() == before
    return result


def counters(command):
    """Runs a job, and returns its counters."""
    run(command, "--report", "counted.json")
    return json.loads(Path("counted.json").read_text())["counters"]


def charts(command):
    """Runs a job, and returns the points of each series of its report's charts, by their titles."""
    run(command, "--report", "charted.json")
    found = json.loads(Path("charted.json").read_text())["charts"]
    return {chart["title"]: [np.array(series["points"]) for series in chart["series"]] for chart in found}


def until(condition):
    """Waits for another process to get somewhere, and returns what `condition` then gives."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def load(path):
    """Any matrix file, as NumPy reads it after `bsp convert`."""
    converted = Path("loaded.npy")
    run("bsp convert", path, converted)
    matrix = np.load(converted)
    converted.unlink()
    return matrix


def load_as_stored(path, *flags):
    """The same in the file's own element type."""
    run("bsp convert --dtype auto", path, "loaded.npy", *flags)
    matrix = np.load("loaded.npy")
    Path("loaded.npy").unlink()
    return matrix


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def random_matrix(rows, cols, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, cols))


def write_conf(path, properties, final=()):
    body = "".join(
        f"<property><name>{key}</name><value>{value}</value><final>{key in final}</final></property>\n"
        for key, value in properties.items()
    )
    Path(path).write_text(f"<configuration>\n{body}</configuration>\n")
