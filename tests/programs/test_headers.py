"""What the compiler says to an app's author, and what may include what."""

import graphlib
import os
import re
from pathlib import Path

import pytest
from support import ROOT, run

LIBRARIES = ["bsp/graph", "bsp/testing", "bsp", "core", "io", "kernels", "linalg"]
INCLUDES = [f"-I{ROOT}/{library}/include" for library in LIBRARIES]


def compile_errors(source):
    Path("app.cpp").write_text(source)
    compiler = f"{os.environ.get('CXX', 'c++')} {os.environ.get('CXXFLAGS', '')}"
    return run(f"{compiler} -std=c++20 -fsyntax-only app.cpp", *INCLUDES, status=None).stderr


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('peer.send(0, bsp::Channel<const char*>{"c"}, "text");', "has no bsp::Codec"),
        ('struct S { std::string s; }; peer.send(0, bsp::Channel<S>{"c"}, S{});', "give it a fields() member"),
        ('struct S { int i; }; peer.write(bsp::Output<S, int>{"o"}, S{}, 1);', "needs operator<"),
        ('bsp::CombinedChannel<int, std::negate<int>> c{"c"};', "a fold must be callable"),
        ("bsp::Array<std::string> strings;", "holds numbers or plain structs"),
        ("int n = 0; bsp::testing::run({}, [n](bsp::Peer&) {});", "the lambda cannot capture"),
    ],
)
def test_a_misuse_gives_a_short_error(statement, message):
    errors = compile_errors(f"#include <bsp/testing.hpp>\nvoid f(bsp::Peer& peer) {{ {statement} }}\n")
    assert message in next(line for line in errors.splitlines() if "error" in line)
    assert len(errors.splitlines()) <= 20, errors


@pytest.mark.full
@pytest.mark.parametrize("header", sorted(ROOT.glob("[bcikl]*/**/include/bsp/**/*.hpp")), ids=lambda path: path.name)
def test_each_public_header_compiles_alone(header):
    assert compile_errors(f'#include "{header}"\n') == ""


BELOW_BSP = {"core", "io", "<core>", "<io>"}
PUBLIC = {"<core>", "<io>", "<bsp>"}
RUNTIME = BELOW_BSP | PUBLIC | {"bsp/os", "bsp/console", "bsp/memory_plan"}
UNDER_THE_ROLES = RUNTIME | {
    f"bsp/{part}" for part in ["checkpoint", "config", "input", "launch", "output", "shipping", "transport", "wire"]
}

# What each part may include beside itself. A name in angle brackets stands for a library's public headers.
MAY_INCLUDE = {
    "core": {"<core>"},
    "io": {"core", "<core>", "<io>"},
    "io/plugins": {"io", "<core>", "<io>"},
    "kernels": {"core", "<core>", "<kernels>"},
    "<core>": set(),
    "<io>": {"<core>"},
    "<kernels>": {"<core>"},
    "<bsp>": {"<core>", "<io>"},
    "bsp/os": BELOW_BSP,
    "bsp/console": BELOW_BSP | PUBLIC,
    "bsp/memory_plan": set(),
    "bsp/checkpoint": RUNTIME,
    "bsp/config": RUNTIME,
    "bsp/registry": RUNTIME,
    "bsp/wire": RUNTIME | {"bsp/checkpoint"},
    "bsp/client": BELOW_BSP | PUBLIC | {"bsp/os", "bsp/wire"},
    "bsp/input": RUNTIME | {"bsp/wire"},
    "bsp/output": RUNTIME | {"bsp/wire"},
    "bsp/shipping": RUNTIME | {"bsp/transport", "bsp/wire"},
    "bsp/transport": RUNTIME | {"bsp/config", "bsp/wire"},
    "bsp/launch": RUNTIME | {"bsp/config", "bsp/transport", "bsp/wire"},
    "bsp/collective": RUNTIME | {"bsp/transport", "bsp/wire"},
    "bsp/peer": UNDER_THE_ROLES | {"bsp/collective"},
    "bsp/master": UNDER_THE_ROLES | {"bsp/registry"},
    "bsp/run": UNDER_THE_ROLES | {"bsp/master", "bsp/peer"},
    "bsp/cli": UNDER_THE_ROLES | {"bsp/master", "bsp/peer", "bsp/registry", "bsp/graph", "<kernels>"},
    "<bsp/testing>": PUBLIC,
    "bsp/testing": BELOW_BSP | PUBLIC | {"<bsp/testing>", "bsp/launch", "bsp/os"},
    "<bsp/graph>": PUBLIC,
    "bsp/graph": PUBLIC | {"<bsp/graph>"},
    "<linalg>": PUBLIC | {"<kernels>"},
    "linalg": PUBLIC | {"<kernels>", "<linalg>"},
    "apps": PUBLIC | {"<bsp/graph>", "<kernels>", "<linalg>"},
    "python": PUBLIC | {"<kernels>"},
}
ONLY_IN = {
    r"zmq|openssl": "bsp/transport/",
    r"cu[db]": "kernels/cuda/",
    r"arrow/|parquet/|aws/|blosc|curl/|hdf5|libdeflate|zip\.h": "io/plugins/",
}


def sources():
    for folder in ["apps", "bsp", "core", "io", "kernels", "linalg", "python"]:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in {".cpp", ".hpp", ".cu", ".cuh"} and "templates" not in path.parts:
                yield path


def part_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    if "include" in parts:
        return f"<{'/'.join(parts[: parts.index('include')])}>"
    return "/".join(parts[: 2 if parts[0] == "bsp" or parts[1] == "plugins" else 1])


def includes_of(path):
    """Yields each name that the file includes, with its path if it is one of ours."""
    for name in re.findall(r'^#include [<"](.+?)[>"]', path.read_text(), re.MULTILINE):
        folders = [path.parent, ROOT, *(ROOT / library / "include" for library in LIBRARIES)]
        yield name, next(((folder / name).resolve() for folder in folders if (folder / name).is_file()), None)


def test_every_include_follows_the_table_of_layers():
    assert {part_of(path) for path in sources()} == set(MAY_INCLUDE)
    wrong = [
        (str(path.relative_to(ROOT)), name)
        for path in sources()
        for name, found in includes_of(path)
        if found and part_of(found) not in MAY_INCLUDE[part_of(path)] | {part_of(path)}
    ]
    assert wrong == []


def test_the_table_of_layers_has_no_cycle():
    assert len(list(graphlib.TopologicalSorter(MAY_INCLUDE).static_order())) == len(MAY_INCLUDE)


@pytest.mark.parametrize(("library", "folder"), ONLY_IN.items())
def test_one_folder_wraps_a_library(library, folder):
    users = [path for path in sources() if any(re.match(library, name) for name, _ in includes_of(path))]
    assert users
    assert [path for path in users if not path.is_relative_to(ROOT / folder)] == []


def test_the_libraries_above_the_runtime_and_the_apps_use_only_the_public_api():
    own_detail = "".join(path.read_text() for path in sources() if "graph" in part_of(path))
    own_names = set(re.findall(r"(?:class|concept|struct|using) (\w+)", own_detail))
    own_names |= set(re.findall(r"^\w[^(=\n]* (\w+)\(", own_detail, re.MULTILINE))  # Its free functions.
    for path in sources():
        if part_of(path) in {"apps", "bsp/graph", "<bsp/graph>", "linalg", "<linalg>", "python"}:
            text = path.read_text()
            assert not re.search(r"bsp::detail|<bsp/detail/|\.(tag|storage)\(\)", text), path
            assert set(re.findall(r"detail::(\w+)", text)) <= (own_names if "graph" in part_of(path) else set()), path
