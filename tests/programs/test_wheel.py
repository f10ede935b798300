"""The wheel of scripts/wheel, in fresh environments that cannot see the checkout or the system's libraries."""

import os
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from support import BUILD, ROOT, run

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CLAIMED = re.findall(r"Python :: (3\.\d+)", " ".join(PROJECT["classifiers"]))
HIDDEN = r"lib(zmq|boost_|openblas|blas|lapack|gfortran|fmt|pugixml|snappy|sodium|xxhash|hdf5|blosc|zip\.|deflate|curl)"
NEIGHBOURS = "import numpy, scipy.linalg, pyarrow, zmq"
WORK = """
def app(peer):
    assert zmq.Context().socket(zmq.PAIR).bind("inproc://own") and scipy.linalg.det(numpy.eye(2)) == 1
    return peer.all_reduce(peer.gemm(numpy.eye(2), numpy.eye(2))).trace()
x = pyarrow.array([1.0, 2.0, 4.0])
for name in ["x.parquet", "x.h5", "x.zarr"]:
    bsp.write(name, numpy.eye(2))
    assert bsp.gram(name).trace() == 2 == bsp.read(name).sum()
assert bsp.run(app, peers=2) == [4, 4] and bsp.matmul(x, x) == 21 and bsp.lstsq(x, x).rank == 1
"""


@pytest.fixture(autouse=True)
def nothing_of_the_build(own_folder, monkeypatch):
    for name in ["PYTHONPATH", "BSP_PYTHON", "BSP_CONF_DIR"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", os.environ["PATH"].removeprefix(f"{BUILD}/bin:"))


@pytest.fixture
def wheel():
    return next((BUILD / "dist").glob("*.whl"), None) or pytest.skip("there is no wheel; scripts/wheel builds it")


def environment(python, *requirements):
    run("", python, "-m", "venv", "env")
    run("env/bin/pip install --quiet --disable-pip-version-check", *requirements, timeout=1800)
    return Path("env").resolve()


def interpreter(version):
    for folder in os.get_exec_path():
        python = shutil.which(f"python{version}", path=folder)
        if python and run("", python, "-c", "", status=None).returncode == 0:
            return python
    pytest.skip(f"there is no python{version} on PATH; scripts/test gets one if it has micromamba")


def in_isolation(env, script):
    """Runs a shell script in a mount namespace, where the checkout and the system's libraries are empty."""
    namespace = "unshare --mount" if os.geteuid() == 0 else "unshare --mount --map-root-user"
    if run(namespace, "true", status=None).returncode != 0:
        pytest.skip("hiding the system's libraries needs a mount namespace")
    listed = re.findall(r"=> (.*)", run("/sbin/ldconfig -p").stdout)
    libraries = {os.path.realpath(path) for path in listed if re.match(HIDDEN, Path(path).name)}
    assert any("libzmq" in path for path in libraries)
    hide = [f"mount --bind /dev/null {shlex.quote(path)}" for path in libraries]
    hide.append(f"mount -t tmpfs none {shlex.quote(str(ROOT))}")
    lines = "\n".join([*hide, script])
    return run(namespace, "sh", "-ec", lines, env={"PATH": f"{env}/bin:{os.environ['PATH']}"}, timeout=900)


@pytest.mark.parametrize("version", [CLAIMED[0], CLAIMED[-1]])
def test_the_wheel_works_by_itself(wheel, version):
    oldest = [re.sub(r">=(.*)", r"==\1.*", need) for need in PROJECT["dependencies"]] if version == CLAIMED[0] else []
    others = ["scipy<1.19", "pyarrow==27.*", "pyzmq==27.*", "pandas==3.1.*", "pytest==9.*", "threadpoolctl==3.*"]
    others.append("networkx==3.*")
    env = environment(interpreter(version), "--only-binary=:all:", wheel, *oldest, *others)
    package = env / f"lib/python{version}/site-packages/bsp"
    assert (package / "py.typed").exists()
    assert (package / "_tree/lib/bsp/cuda.so").exists() == (BUILD / "lib/bsp/cuda.so").exists()
    plugins = sorted((package / "_tree/lib/bsp/io").iterdir())
    assert [plugin.stem for plugin in plugins] == ["hdf5", "http", "npz", "parquet", "s3", "zarr"]
    Path("first.py").write_text(f"from bsp import *\nimport bsp\n{NEIGHBOURS}{WORK}")
    Path("last.py").write_text(f"{NEIGHBOURS}\nimport bsp{WORK}")
    for part in ["tests/programs", "tests/fixtures/corpus", "docs"]:
        shutil.copytree(ROOT / part, Path("copy") / part)
    for file in ["README.md", "pyproject.toml"]:
        shutil.copy(ROOT / file, "copy")
    script = f"""
        python first.py
        python -c 'import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:]))' {" ".join(map(str, plugins))}
        bsp-submit last.py
        bsp-submit matmul --size 64 --peers 2 -Dbsp.cpu.kernel=openblas
        bsp new app 2>&1 | grep 'no C++ headers'
        cd copy
        BSP_BUILD_DIR={package}/_tree pytest -q tests/programs/test_python_*.py -k 'not launcher'
    """
    printed = in_isolation(env, script).stdout
    assert "Verify PASSED!" in printed
    assert int(re.search(r"(\d+) passed", printed)[1]) > 100


@pytest.mark.full
@pytest.mark.skipif(not (BUILD / "lib/bsp/cuda.so").exists(), reason="built without CUDA")
def test_the_cuda_back_end_finds_cublas_in_nvidias_wheel(wheel):
    env = environment(sys.executable, f"{wheel}[cuda]")
    (module,) = env.rglob("bsp/cuda.so")
    found = re.findall(r"libcublas\S* => (\S+)", run("env -u LD_LIBRARY_PATH ldd", module).stdout)
    assert len(found) == 2
    assert all(Path(path).resolve().is_relative_to(env) for path in found)


def test_a_build_by_pip_names_all_that_is_missing():
    Path("none").mkdir()
    hidden = {"PKG_CONFIG_LIBDIR": "none", "CMAKE_ARGS": "-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON"}
    words = ["-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    printed = run("", sys.executable, *words, ROOT, env=hidden, status=1).stderr
    assert {"libzmq3-dev", "libopenblas-dev", "libboost-program-options-dev"} <= set(printed.split())
    assert "libfmt-dev" not in printed


@pytest.mark.full
def test_pip_installs_from_git():
    env = environment(sys.executable, f"git+file://{ROOT}")
    assert run("", env / "bin/python", "-c", "import bsp; print(bsp.matmul([2, 3], [4, 5]))").stdout == "23\n"
    assert "hello from" in run("", env / "bin/bsp-submit", "hello").stderr
