"""What the compiler says to an app's author, and what may include what."""

import os
import re
from pathlib import Path

import pytest
from support import ROOT, run

INCLUDES = [f"-I{ROOT}/{library}/include" for library in ["bsp", "bsp/graph", "bsp/testing", "core", "io", "kernels"]]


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
@pytest.mark.parametrize("header", sorted(ROOT.glob("[bcik]*/**/include/bsp/**/*.hpp")), ids=lambda path: path.name)
def test_each_public_header_compiles_alone(header):
    assert compile_errors(f'#include "{header}"\n') == ""


def includes_in(folder):
    for path in (ROOT / folder).rglob("*"):
        if path.suffix in {".cpp", ".hpp", ".cu", ".cuh"} and "templates" not in path.parts:
            for name in re.findall(r'^#include ([<"].+)[>"]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT).as_posix(), name


@pytest.mark.parametrize(
    ("folder", "forbidden", "exception"),
    [
        ("core", r".(bsp/(?!core/)|io/|kernels/|apps/)|<(zmq|cu[db])", None),
        ("io", r".(bsp/(?!io/|core/)|kernels/|apps/)|<(zmq|cu[db])", None),
        ("kernels", r".(bsp/(?!kernels/|core/)|io/|apps/)|<zmq", None),
        ("kernels", r"<cu[db]", "kernels/cuda/"),
        ("apps", r"<cu[db]", None),
        ("bsp", r".(bsp/)?kernels/", "bsp/cli/"),
        ("bsp", r"<zmq", "bsp/transport/"),
        ("bsp", r'"apps/|<cu[db]', None),
        ("bsp/graph", r'"(bsp|core|io)/', None),
        ("apps", r'"(bsp|core|io|kernels)/|<zmq', None),
    ],
)
def test_includes_point_one_way(folder, forbidden, exception):
    includes = list(includes_in(folder))
    assert includes
    assert [
        (path, name)
        for path, name in includes
        if re.match(forbidden, name) and not (exception and path.startswith(exception))
    ] == []
