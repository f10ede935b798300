"""Graphs that `bsp convert` has stored."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from graph_support import random_edges, table, values, write_edges
from support import ROOT, load, refused, run

APPS = ["pagerank --weighted", "pagerank --undirected", "wcc", "lcc", "kcore", "cdlp", "msf"]


@pytest.mark.parametrize(
    ("shape", "rename"),
    [("dense", str), ("sparse", lambda vertex: vertex - 99), ("skewed", lambda vertex: f"v{vertex}")],
)
def test_a_stored_graph_gives_what_its_text_does(shape, rename):
    edges = [(rename(a), rename(b), weight) for a, b, weight in random_edges(shape)]
    write_edges("g.txt", edges)
    Path("v.txt").write_text(f"{rename(5)}\n")
    run("bsp convert g.txt g.rows --graph --vertices v.txt")
    assert f"edges       {len(edges)}\n" in run("bsp info g.rows").stdout
    for app in [*APPS, f"sssp --source {edges[0][0]}", f"bfs --undirected --source {edges[0][0]}"]:
        expected = table(f"{app} --edges g.txt --vertices v.txt --peers 1")
        assert table(f"{app} --edges g.rows --peers 1") == expected
        found = table(f"{app} --edges g.rows --peers 7")
        if app.startswith("pagerank"):
            assert [float(rank) for _, rank in found] == pytest.approx([float(rank) for _, rank in expected], rel=1e-12)
        else:
            assert found == expected


def test_a_long_list_of_edges_is_stored_as_both_a_matrix_and_a_graph():
    run("bsp generate g.txt --graph kronecker --scale 12")
    assert "Stored a graph" in run("bsp convert g.txt g.rows").stderr
    np.testing.assert_array_equal(load("g.rows"), np.loadtxt("g.txt"))
    assert table("wcc --edges g.rows") == table("wcc --edges g.txt")
    Path("v.txt").write_text("99999\n")
    assert table("wcc --edges g.rows --vertices v.txt")[-1] == ["99999", "99999"]


@pytest.mark.parametrize("name", ["g.txt", "g.txt.gz"])
@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\n",
        "a b 2\nb c 3\n",
        "source,target,weight\nAnn,1,5\nBob,2,3\n",
        "weight,target,source\n5,1,2\n7,2,3\n",
        "# Undirected graph\n1 2\n2 3\n",
        "% sym positive\n% 2 3 3\n1 2 3 1000\n2 3 4 1001\n",
        "1 2 {'weight': 3}\n",
        "p sp 3 1\na 1 2 5\n",
    ],
)
def test_text_that_says_it_is_a_graph_needs_no_flag(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    run(f"bsp convert {name} g.rows")
    assert table("pagerank --weighted --edges g.rows --peers 1") == table(
        f"pagerank --weighted --edges {name} --peers 1"
    )


@pytest.mark.parametrize("flags", ["--vertices v.txt", "--ids text", "--edge-weights w.npy"])
@pytest.mark.parametrize("text", ["target,source\n1,2\n2,3\n", "# Undirected graph\n1 2\n2 3\n"])
def test_a_matrix_does_not_stand_in_for_a_graph_with_other_edges(text, flags):
    Path("g.txt").write_text(text)
    Path("v.txt").write_text("9\n")
    np.save("w.npy", [5.0, 7.0])
    run("bsp convert g.txt g.rows")
    refused(f"bsp-submit bfs --source 3 --edges g.rows {flags} -o out.txt", saying="store it again")


def test_a_matrix_stands_in_for_a_graph_with_the_same_edges():
    Path("g.txt").write_text("source,target,weight\n2,3,0.1\n-1,2,4\n")
    Path("v.txt").write_text("9\n")
    run("bsp convert g.txt g.rows")
    found = values("sssp --source -1 --edges g.rows --vertices v.txt", kind=float)
    assert found == {-1: 0, 2: 4, 3: 4.1, 9: np.inf}


def test_stored_names_may_be_called_text():
    Path("g.txt").write_text("a b\nb c\n")
    run("bsp convert g.txt g.rows")
    assert table("bfs --source b --edges g.rows --ids text")[1:] == [["b", "0"], ["c", "1"]]


def test_a_matrix_with_a_bad_cell_does_not_become_a_graph():
    Path("m.csv").write_text("r1,1.5,2\nr2,2.5,4\nr3,oops,6\n")
    refused("bsp convert m.csv m.rows", saying='"oops" is not a number')


@pytest.mark.parametrize("text", ["1 2\n3 4\n", "name,age\nann,30\nbob,40\n"])
def test_a_small_matrix_stays_one(text):
    Path("m.txt").write_text(text)
    run("bsp convert m.txt m.rows")
    assert ".rows, version 1" in run("bsp info m.rows").stdout


def test_what_a_stored_graph_refuses():
    Path("g.txt").write_text("1 2 -1\n2 3 4\n")
    run("bsp convert g.txt g.rows --graph")
    job = "--edges g.rows --quiet -o out.txt"
    assert "--weighted" in run(f"bsp-submit pagerank {job}").stderr
    refused(f"bsp-submit sssp --source 1 {job}", saying="has the weight -1")
    refused(f"bsp-submit wcc --vertices g.txt {job}", saying="is a stored graph")
    refused("bsp convert g.rows g.npy", saying="holds a graph")
    refused("bsp convert g.txt g.npy --graph", saying="must end in .rows")
    Path("g.txt").write_text("1 2\n2 3\n3 x\n")
    refused("bsp convert g.txt g.rows --graph", saying='g.txt:3: "x" is not a vertex id')
    damaged = bytearray(Path("g.rows").read_bytes())
    damaged[4096 + 110] ^= 1
    Path("g.rows").write_bytes(damaged)
    refused(f"bsp-submit wcc {job}", saying="checksum")
    refused("bsp info g.rows", saying="checksum")


def test_the_first_version_still_loads():
    """The fixture holds `Ulm Kiel 0.5` and `Kiel Jena 2`."""
    stored = ROOT / "tests/fixtures/graph-v3.rows"
    assert values("sssp --source Jena --undirected", "--edges", stored, key=str, kind=float) == {
        "Jena": 0,
        "Kiel": 2,
        "Ulm": 2.5,
    }
    np.testing.assert_array_equal(load(stored), [[0.5], [2]])
