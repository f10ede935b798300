"""An installed copy, outside the checkout and moved after installation."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT, refused, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake --install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def installed(prefix, monkeypatch):
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("BSP_CONF_DIR")
    return prefix


def test_the_main_job_runs_from_it_alone(installed):
    result = run("bsp-submit apps/matmul --peers 2", env={"LD_DEBUG": "libs"})
    assert result.stdout.endswith("Verify PASSED!\n")
    assert f"{installed}/lib/bsp/cpu.so" in result.stderr
    assert str(BUILD) not in result.stderr
    assert str(ROOT) not in run("bsp conf").stdout


def test_installing_again_keeps_the_site_file():
    run("cmake --install", BUILD, "--prefix", Path.cwd())
    Path("share/bsp/conf/bsp-site.xml").write_text("<configuration/>")
    run("cmake --install", BUILD, "--prefix", Path.cwd())
    assert Path("share/bsp/conf/bsp-site.xml").read_text() == "<configuration/>"


def follow(commands):
    """Runs printed shell commands one by one, and returns what the last one printed."""
    for line in commands:
        words = shlex.split(line)
        if words[0] == "cd":
            os.chdir(words[1])
        else:
            result = run(*words)
    return result


def test_a_new_app_builds_passes_and_runs_by_the_printed_commands(installed):
    printed = run("bsp new my-app").stdout
    refused("bsp new my-app", saying="exists already")
    refused("bsp new", "my app", saying="is not a name for an app")
    assert follow(re.findall(r"^  (.+)$", printed, re.MULTILINE)).stdout == "500500\n"


@pytest.mark.skipif(not (BUILD / "lib/bsp/cuda.so").exists(), reason="built without CUDA")
def test_a_new_cuda_app_builds_passes_and_runs(installed):
    printed = run("bsp new --cuda ring").stdout
    assert follow(re.findall(r"^  (.+)$", printed, re.MULTILINE)).stdout == "4000\n"


def test_the_tutorial(installed, monkeypatch):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(installed))
    text = (ROOT / "docs/tutorial.md").read_text()
    checked = 0
    for language, body in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "sh":
            printed = run("bash -ec", f"{body}\npwd >&2")
            os.chdir(printed.stderr.splitlines()[-1])
        elif language == "cpp":
            Path(re.match(r"// (\S+)\n", body)[1]).write_text(body)
        elif language == "text":
            assert printed.stdout.endswith(body)
            checked += 1
    assert checked >= 2


@pytest.mark.parametrize(
    ("block", "flags", "expected"),
    [(0, "", "a g\nb g\nc c\ng g\ni i\n"), (-1, "--source g", "a 1\nb 1\nc 0\ng 1\ni 0\n")],
    ids=["vertex program", "traversal"],
)
def test_the_graph_programs_of_the_docs(installed, monkeypatch, block, flags, expected):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(installed))
    run("bsp new mine")
    sources = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs/graph-programs.md").read_text(), re.MULTILINE | re.DOTALL)
    Path("mine/mine.cpp").write_text(sources[block])
    lists = Path("mine/CMakeLists.txt")
    lists.write_text(lists.read_text().replace("bsp::bsp", "bsp::graph"))
    run("cmake -S mine -B build")
    run("cmake --build build --target mine")
    Path("edges.txt").write_text("g a\na b\nc b\nb i\n")
    run(f"build/mine --edges edges.txt -o values.txt --peers 2 {flags}")
    assert Path("values.txt").read_text() == expected


def test_the_caller_of_the_docs(installed, monkeypatch):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(installed))
    run("bsp new caller")
    (source,) = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs/calling.md").read_text(), re.MULTILINE | re.DOTALL)
    Path("caller/caller.cpp").write_text(source)
    run("cmake -S caller -B build")
    run("cmake --build build --target caller")
    assert run("build/caller").stdout.endswith(f"C is in {Path.cwd() / 'C.npy'}\n")


def test_the_example_in_the_readme_is_the_hello_app():
    (example,) = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    assert example in (ROOT / "apps/hello/hello.cpp").read_text()


@pytest.mark.parametrize(
    ("generator", "pattern", "unpack"), [("TGZ", "*.tar.gz", "tar -xf {}"), ("DEB", "*.deb", "dpkg-deb -x {} .")]
)
def test_a_package_runs_the_main_job(generator, pattern, unpack):
    if not shutil.which(unpack.split()[0]):
        pytest.skip(f"{unpack.split()[0]} is not installed")
    run("cpack -B packages -G", generator, "--config", BUILD / "CPackConfig.cmake")
    (package,) = Path("packages").glob(pattern)
    run(unpack.format(package))
    (submit,) = Path.cwd().glob("*/bin/bsp-submit")
    assert run(f"{submit} matmul --size 64 --peers 2").stdout.endswith("Verify PASSED!\n")


def test_a_parent_project_gets_an_optimised_bsp_with_its_back_ends_and_installs_none_of_it():
    shutil.copy(ROOT / "apps/hello/hello.cpp", ".")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(hello CXX)
        include(FetchContent)
        FetchContent_Declare(bsp SOURCE_DIR {ROOT})
        FetchContent_MakeAvailable(bsp)
        add_executable(hello hello.cpp)
        target_link_libraries(hello PRIVATE bsp::bsp bsp::kernels)
        install(FILES hello.cpp DESTINATION share)
    """)
    configure = "cmake -B build -G Ninja -DBSP_CUDA=OFF"
    run(configure)
    commands = run("ninja -C build -t commands hello").stdout
    assert "lib/bsp/cpu.so" in commands
    assert all(" -O2 " in line for line in commands.splitlines() if f" -c {ROOT}/" in line)
    assert "bin/bsp-submit" in run("ninja -C build -t commands all").stdout
    run(configure)
    assert run("ninja -C build -t commands hello").stdout == commands
    run("cmake --install build --prefix installed")
    assert [path.name for path in Path("installed").rglob("*.*")] == ["hello.cpp"]


@pytest.mark.full
def test_fetchcontent_from_a_git_url():
    shutil.copy(ROOT / "apps/hello/hello.cpp", ".")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(hello CXX)
        include(FetchContent)
        FetchContent_Declare(bsp GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {run("git rev-parse HEAD", cwd=ROOT).stdout})
        FetchContent_MakeAvailable(bsp)
        add_executable(hello hello.cpp)
        target_link_libraries(hello PRIVATE bsp::bsp)
    """)
    run("cmake -B build -G Ninja")
    run("cmake --build build --target hello", timeout=1800)
    assert "[peer 0] hello from 1" in run("build/hello --peers 2").stderr
