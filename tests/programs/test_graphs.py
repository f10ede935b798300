import gzip
import json
from pathlib import Path

import igraph
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from graph_support import groups
from support import BUILD, PEER_COUNTS, corpus_table, load, refused, run

APPS = {"BFS": "bfs", "SSSP": "sssp", "PR": "pagerank", "WCC": "wcc", "CDLP": "cdlp", "LCC": "lcc"}


def values_in(path, kind=float):
    return {
        int(vertex): kind(value) for vertex, value in (line.split(" ") for line in Path(path).read_text().splitlines())
    }


def result(command, *more, kind=float):
    run(f"bsp-submit {command} -o values.txt", *more)
    values = values_in("values.txt", kind)
    assert list(values) == sorted(values)
    return values


@pytest.mark.parametrize(
    "case", corpus_table("graph/CASES.tsv") + corpus_table("graph/CASES-2.tsv"), ids=lambda case: case.get("expected")
)
def test_graphalytics(case):
    flags = "".join(f" --{name} {case[name]}" for name in ["source", "damping", "iterations"] if case[name] != "-")
    flags += " --undirected" * (case["directed"] == "false")
    kind = float if case["algorithm"] in ["PR", "SSSP", "LCC"] else int
    expected = values_in(case["folder"] / case["expected"], kind)
    runs = [(peers, ".e") for peers in PEER_COUNTS] + [(2, ".adj")] * (case["algorithm"] != "SSSP")
    for peers, suffix in runs:
        files = [
            "--edges",
            case["folder"] / (case["graph"] + suffix),
            "--vertices",
            case["folder"] / f"{case['graph']}.v",
        ]
        found = result(f"{APPS[case['algorithm']]} --peers {peers} {flags}", *files, kind=kind)
        if case["algorithm"] == "WCC":
            assert groups(found) == groups(expected)
        else:
            assert found == (expected if kind is int else pytest.approx(expected, rel=1e-4))


@pytest.fixture(scope="module")
def million_edges(tmp_path_factory):
    """A file with sparse ids and weights, igraph's copy, and each of its vertices' ids."""
    path = tmp_path_factory.mktemp("graph") / "edges.txt"
    run("", BUILD / "bin/bsp", "generate", path, "--graph", "kronecker", "--scale", 16)
    ends = np.loadtxt(path, dtype=np.uint64)
    ends = np.where(ends % 2 == 0, ends, ends << np.uint64(47))
    weights = np.random.default_rng(0).integers(1, 1000, len(ends)) / 8
    path.write_text(
        "".join(f"{a}\t{b}\t{weight}\n" for (a, b), weight in zip(ends.tolist(), weights.tolist(), strict=True))
    )
    ids, numbered = np.unique(ends, return_inverse=True)
    return path, igraph.Graph(numbered.reshape(-1, 2), directed=True, edge_attrs={"weight": weights}), ids.tolist()


@pytest.mark.parametrize("app", ["bfs", "sssp", "pagerank", "wcc"])
def test_an_app_agrees_with_igraph_and_survives_a_death(app, million_edges):
    path, graph, ids = million_edges
    hub = int(np.argmax(graph.outdegree()))
    flags = {"pagerank": "--iterations 100", "wcc": ""}.get(app, f"--source {ids[hub]}")
    command = f"{app} {flags} --edges {path} --peers 3"
    found = result(f"{command} --report report.json", kind=int if app in ["bfs", "wcc"] else float)
    assert list(found) == ids
    if app == "pagerank":
        np.testing.assert_allclose(list(found.values()), graph.pagerank(), rtol=1e-6)
    elif app == "wcc":
        assert groups(found) == groups(dict(zip(ids, graph.connected_components("weak").membership, strict=True)))
    else:
        distances = graph.distances(hub, weights="weight" if app == "sssp" else None)[0]
        assert list(found.values()) == [2**63 - 1 if app == "bfs" and hops == np.inf else hops for hops in distances]

    edges = [peer["counters"]["graph.edges"] for peer in json.loads(Path("report.json").read_text())["by_peer"]]
    assert max(edges) < 1.1 * min(edges)
    # Without --iterations, wcc has no rounds.
    command += " --iterations 99" * (app == "wcc")
    killed = run(
        f"bsp-submit {command} -o again.txt -Dbsp.checkpoint.interval=3 -Dbsp.test.kill.peer=1 -Dbsp.test.kill.round=4"
    )
    assert "from the checkpoint of round 3" in killed.stderr
    assert Path("again.txt").read_bytes() == Path("values.txt").read_bytes()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\t0.5\n\n2\t3\t2\n"),
        ("g.csv", "\ufeffsource,target,weight\r\n1, 2, 0.5\r\n2,3,2,\r\n,,\r\n"),
        ("g.csv", 'My graph\n"from";"to";"weight"\n"1";"2";0,5\n2;3;2'),
        ("g.txt", "% konect\n1 2 0.5 1234567\n2 3 2 1234568  # late\n"),
        ("g.txt", "1.0e+00 2.0e+00 5.0e-01\n2.0e+00 3.0e+00 2.0e+00\n"),
        ("g.csv", "year,Target ID,weight,SourceID\n2019,2,0.5,1\n2021,3,2,2\n"),
        ("g.csv", "cost,u,v\n0.5,1,2\n2,2,3\n"),
        ("g.csv", "from,to,road,km\n1,2,High Street,0.5\n2,3,,2\n"),
        ("g.csv", ",source,target,weight\n#a,1,2,0.5\nb,2,3,2\n"),
        ("g.tsv", "1\t2\t0.5\tLong Acre Row\n2\t3\t2\tStrand\n"),
        ("g.txt", "1\t2\t5D-1\n2 3 2\n"),
        ("g.txt", "1 2 {'via': \"'weight': 9\", 'weight': 0.5}\n2 3 {'weight': np.int64(2)}\n"),
        ("g.txt", "% sym posweighted\n2 1 0.5\n3 2 2\n"),
        ("g.txt", "# Undirected graph: g.txt\n2\t1\t0.5\n3\t2\t2\n"),
        ("g.e.gz", "1 2 0.5\n2 3 2\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 2 2\n"),
    ],
)
def test_edges_as_people_publish_them(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert result(f"sssp --source 1 --peers 7 --edges {name}") == {1: 0, 2: 0.5, 3: 2.5}


@pytest.mark.parametrize(
    "text",
    [
        '"from" "to"\n"1" 5 7\n"2" 7 9\n',
        "\tsource\ttarget\n0\t5\t7\n1\t7\t9\n",
        ",0,1\n0,5,7\n1,7,9\n",
        '"","from","to"\n"1",5,7\n"2",7,9\n',
    ],
)
def test_numbered_rows_are_not_taken_for_vertices(text):
    Path("g.txt").write_text(text)
    assert result("wcc --edges g.txt") == result("wcc --edges g.txt --label-column yes") == {5: 5, 7: 5, 9: 5}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("from to\n1 5 7\n2 7 9\n", "--label-column yes"),
        ("9 2\n5 7\n7 9\n", "--skip-lines 1"),
        ("% sizes\n9 9 2\n5 7 1\n7 9 1\n", "--skip-lines 2"),
        ("old data\nleft right\n5 7\n7 9\n", "--skip-lines 2"),
    ],
)
def test_the_advice_of_a_refusal_works(text, advice):
    Path("g.txt").write_text(text)
    refused("bsp-submit wcc --edges g.txt --quiet -o values.txt", saying=advice)
    assert result(f"wcc --edges g.txt {advice}") == {5: 5, 7: 5, 9: 5}


def test_columns_are_chosen_in_the_order_source_target_weight():
    Path("g.csv").write_text("b,a,hours,toll\n2,1,3,0.5\n")
    refused("bsp-submit sssp --source 1 --edges g.csv --quiet -o values.txt", saying="--columns")
    assert result("sssp --source 1 --edges g.csv --columns a,b,toll") == {1: 0, 2: 0.5}


@pytest.mark.parametrize(
    ("app", "text", "note"),
    [
        ("pagerank", "1 2 0.5\n", "weights are ignored; --weighted uses them"),
        ("sssp --source 1", "source,target,weight\n1,2,\n", "weights is empty"),
        ("wcc", "042 1\n42 2\n", '"042" is the same vertex as "42"'),
    ],
)
def test_what_might_surprise_draws_a_note(app, text, note):
    Path("g.txt").write_text(text)
    assert note in run(f"bsp-submit {app} --quiet --edges g.txt -o values.txt").stderr


def test_a_flag_for_the_edges_may_not_cost_the_vertices_a_line():
    Path("g.txt").write_text("3 1\n5 7\n")
    Path("v.txt").write_text("2\n5\n7\n")
    command = "wcc --edges g.txt --vertices v.txt --quiet --skip-lines"
    refused(f"bsp-submit {command} 1 -o values.txt", saying="v.txt: --skip-lines would change")
    assert result(f"{command} g.txt=1") == {2: 2, 5: 5, 7: 5}


def test_numbered_columns_draw_a_note():
    Path("g.csv").write_text("0,1\n5,7\n")
    assert "--header-row yes" in run("bsp-submit wcc --edges g.csv -o values.txt").stderr
    assert result("wcc --edges g.csv --header-row yes") == {5: 5, 7: 5}


def test_isolated_and_unreachable_vertices():
    Path("g.adj").write_text("5 7 9\n2\n")
    result("sssp --source 5 --peers 2 --edges g.adj")
    assert Path("values.txt").read_text() == "2 Infinity\n5 0\n7 1\n9 1\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2\n" * 999 + "3 x\n", 'g.txt:1000: "x" is not a vertex id'),
        ("1 2\n3\n", "g.txt:2: a vertex is missing"),
        ("1 2\n3.5 4\n", 'g.txt:2: "3.5" is not a vertex id'),
        ("1 18446744073709551616\n", "is not a vertex id"),
        ("1,,2\n", "g.txt:1: a field is empty"),
        ("1 2\n2 3 4 5\n", "--adjacency"),
        ("p1 q2\nq2 r3\n1 2\n", 'g.txt:2: "q2" is not a vertex id'),
        ("1\t2\t\t1987\n", "g.txt:1: its weight is empty"),
        ("0 1 1\n0 0 1\n1 0 0\n", "adjacency matrix"),
        ("*Vertices 2\n*Arcs\n1 2\n", "Pajek"),
        ("1 2 heavy\n", '"heavy" is not a weight'),
        ("1 2 1\n3 4 -5\n", 'g.txt:2: "-5" is not a weight from 0'),
        ("1 2 nan\n", '"nan" is not a weight from 0'),
        ("NA 5 0.3\n1 2 0.5\n", 'g.txt:1: "NA" is not a vertex id'),
        ("1,2,#DIV/0!\n", '"#DIV/0!" is not a weight'),
        ("1,1.23457E+11\n", "has lost digits"),
        ("2 3\n", "--source: the graph has no vertex 1"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "1 entries fewer"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 4\n", "g.txt:3: the entry lies outside"),
        ("%%MatrixMarket matrix coordinate pattern general\n99999999999999 3 0\n", "vertices need"),
    ],
    ids=lambda value: value[-16:],
)
def test_a_bad_line_is_refused(text, cause):
    Path("g.txt").write_text(text)
    refused("bsp-submit sssp --source 1 --peers 3 --quiet --edges g.txt -o values.txt", saying=cause)


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_spmv_agrees_with_scipy(symmetry):
    matrix = scipy.sparse.random_array((900, 900), density=0.01, rng=1).tocsr()
    matrix = {"general": matrix[:700], "symmetric": matrix + matrix.T, "skew-symmetric": matrix - matrix.T}[symmetry]
    scipy.io.mmwrite("a.mtx", matrix, symmetry=symmetry)
    np.save("x.npy", x := np.random.default_rng(2).standard_normal(900))
    for peers in PEER_COUNTS:
        run(f"bsp-submit spmv -a a.mtx -x x.npy -o y{peers}.npy --peers {peers}")
        assert Path(f"y{peers}.npy").read_bytes() == Path("y1.npy").read_bytes()
    np.testing.assert_allclose(load("y1.npy")[:, 0], matrix @ x, atol=1e-13)
    refused("bsp-submit spmv -a a.mtx -x a.mtx", saying="A needs a vector of 900")
    refused("bsp-submit spmv -a x.npy -x x.npy", saying="is not a Matrix Market coordinate file")


def test_a_matrix_too_large_to_be_dense_can_be_described_and_multiplied():
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n1000000 1000000 1\n9 1 2\n")
    assert "1000000 x 1000000" in run("bsp info a.mtx").stdout
    np.save("x.npy", np.ones(1000000))
    run("bsp-submit spmv -a a.mtx -x x.npy -o y.npy --memory 32M --peers 2")
    assert np.flatnonzero(np.load("y.npy")).tolist() == [8]
