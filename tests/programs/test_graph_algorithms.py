"""Each graph app against NetworkX, on graphs that take each of its paths."""

import json
import re
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from graph_support import figures, groups, multigraph, random_edges, simple, table, values, write_edges
from support import BUILD, counters, refused, run


@pytest.fixture(params=[("dense", 2), ("sparse", 1), ("sparse", 7), ("skewed", 3), ("chain", 2)], ids=str)
def case(request):
    """The edges, and the flags that name them."""
    shape, peers = request.param
    write_edges("g.txt", edges := random_edges(shape))
    return edges, f"--edges g.txt --peers {peers}"


def shortest_distances(graph, source):
    return dict.fromkeys(graph, float("inf")) | nx.single_source_dijkstra_path_length(graph, source)


@pytest.mark.parametrize("directed", [True, False])
def test_distances(case, directed):
    edges, flags = case
    graph, source = multigraph(edges, directed), Counter(edge[0] for edge in edges).most_common(1)[0][0]
    flags += f" --source {source}" + " --undirected" * (not directed)
    hops = nx.single_source_shortest_path_length(graph, source)
    assert values(f"bfs {flags}") == dict.fromkeys(graph, 2**63 - 1) | hops
    near = {vertex: count for vertex, count in hops.items() if count <= 2}
    assert values(f"bfs {flags} --iterations 2") == dict.fromkeys(graph, 2**63 - 1) | near
    assert values(f"sssp {flags}", kind=float) == shortest_distances(graph, source)


def test_distances_over_weights_of_every_size():
    edges = [
        (a, b, 10.0 ** (7 * weight - 30) if weight < 9 else weight * float("inf"))
        for a, b, weight in random_edges("sparse")
    ]
    write_edges("g.txt", edges)
    graph = multigraph(edges, False)
    source = min(max(nx.connected_components(graph), key=len))
    expected = shortest_distances(graph, source)
    assert values(f"sssp --edges g.txt --undirected --peers 3 --source {source}", kind=float) == expected


def core_and_fringe(weights, core_is_far):
    """Returns a graph that is dense enough for a search from vertex 0 to set a horizon, with long edges to its fringe.

    If the core is far, the search sets the horizon in a small cluster, and most edges lie beyond it.
    """
    rng = np.random.default_rng(1)
    core = (400 * rng.random((12000, 2)) ** 2).astype(int) + 100 * core_is_far
    cluster = rng.integers(0, 30, (600 * core_is_far, 2))
    fringe = np.column_stack([np.arange(500, 900), rng.integers(100, 900, 400)])
    ends = np.concatenate([core, cluster, fringe, [(2000, 2001)]])
    drawn = {"even": rng.random(len(ends)), "equal": np.full(len(ends), 2.0), "whole": rng.integers(0, 256, len(ends))}
    return [(*pair, weight) for pair, weight in zip(ends.tolist(), drawn[weights].tolist(), strict=True)] + [
        (7, 107, 900)
    ]


@pytest.mark.parametrize(("weights", "peers"), [("even", 1), ("even", 3), ("equal", 2), ("whole", 5)])
@pytest.mark.parametrize("core_is_far", [False, True])
def test_distances_beyond_a_horizon(weights, peers, core_is_far):
    write_edges("g.txt", edges := core_and_fringe(weights, core_is_far))
    expected = shortest_distances(multigraph(edges, False), 0)
    assert values(f"sssp --edges g.txt --undirected --peers {peers} --source 0", kind=float) == expected


@pytest.mark.parametrize("round_", range(5, 12))
def test_a_horizon_outlives_a_death(round_):
    write_edges("g.txt", edges := core_and_fringe("even", False))
    expected = shortest_distances(multigraph(edges, False), 0)
    death = f"-Dbsp.checkpoint.interval=1 -Dbsp.test.kill.peer=1 -Dbsp.test.kill.round={round_}"
    killed = run(f"bsp-submit sssp --edges g.txt --undirected --peers 3 --source 0 -o killed.txt {death}")
    assert "from the checkpoint of round" in killed.stderr
    assert dict(np.loadtxt("killed.txt").tolist()) == expected


def test_components(case):
    edges, flags = case
    components = list(nx.connected_components(multigraph(edges, False)))
    expected = {vertex: min(members) for members in components for vertex in members}
    assert values(f"wcc {flags}") == values(f"wcc {flags} --iterations 1000") == expected
    found = figures(f"wcc {flags}")
    assert found["components"] == [len(components)]
    assert found["largest components"] == sorted(map(len, components), reverse=True)[:5]


def test_triangles_and_cores(case):
    edges, flags = case
    graph = simple(edges)
    assert values(f"triangles {flags}") == nx.triangles(graph)
    assert figures(f"triangles {flags}")["transitivity"] == [pytest.approx(nx.transitivity(graph))]
    assert values(f"kcore {flags}") == nx.core_number(graph)
    assert values(f"lcc {flags} --undirected", kind=float) == pytest.approx(nx.clustering(graph), rel=1e-14)


def test_directed_clustering(case):
    edges, flags = case
    graph = simple(edges, directed=True)
    around = {vertex: {*nx.all_neighbors(graph, vertex)} for vertex in graph}
    expected = {vertex: nx.density(graph.subgraph(others)) for vertex, others in around.items()}
    assert values(f"lcc {flags}", kind=float) == pytest.approx(expected, rel=1e-14)


def test_label_propagation(case):
    edges, flags = case
    labels = {vertex: vertex for edge in edges for vertex in edge[:2]}
    for _ in range(10):
        votes = {vertex: Counter() for vertex in labels}
        for a, b, _ in edges:
            votes[a][labels[b]] += 1
            votes[b][labels[a]] += a != b
        labels = {
            vertex: min(poll, key=lambda label, poll=poll: (-poll[label], label)) for vertex, poll in votes.items()
        }
    assert values(f"cdlp {flags}") == labels


@pytest.mark.parametrize("weighted", [False, True])
def test_pagerank(case, weighted):
    edges, flags = case
    graph = multigraph(edges, True)
    flags += " --tolerance 1e-12" + " --weighted" * weighted
    exact = {"weight": "weight" if weighted else None, "tol": 1e-15, "max_iter": 1000}
    assert values(f"pagerank {flags}", kind=float) == pytest.approx(nx.pagerank(graph, **exact), abs=1e-10)
    liked = {edges[0][0]: 3, edges[9][1]: 0.5}
    Path("liked.csv").write_text("node,weight\n" + "".join(f"{vertex},{weight}\n" for vertex, weight in liked.items()))
    expected = nx.pagerank(graph, 0.7, liked, **exact)
    assert values(f"pagerank {flags} --damping 0.7 --personalize liked.csv", kind=float) == pytest.approx(
        expected, abs=1e-10
    )


def test_pagerank_takes_weights_that_are_nearly_zero():
    edges = random_edges("sparse")
    write_edges("g.txt", ((a, b, weight * 2.0**-1060 if a < 900 else weight) for a, b, weight in edges))
    expected = nx.pagerank(multigraph(edges, True), tol=1e-15, max_iter=1000)
    found = values("pagerank --edges g.txt --weighted --tolerance 1e-12 --peers 3", kind=float)
    assert found == pytest.approx(expected, abs=1e-10)


def test_a_tolerance_ends_pagerank_at_the_first_small_change():
    write_edges("g.txt", random_edges("skewed"))
    found = figures("pagerank --edges g.txt --tolerance 1e-4")
    earlier = figures(f"pagerank --edges g.txt --iterations {found['iterations'][0] - 1:.0f}")
    assert found["change"][0] < 1e-4 <= earlier["change"][0]


@pytest.mark.parametrize(
    ("edges", "flags", "liked", "cause"),
    [
        ("1 2\n2 1\n3 1\n", "--damping 1 --tolerance 1e-3 --peers 1", "", "the ranks still change"),
        ("1 2\n", "--tolerance 0", "", "must be above 0"),
        ("1 2 -1\n", "--weighted", "", '"-1" is not a weight from 0'),
        ("1 2\n", "--personalize p.txt", "1\n7\n", 'p.txt: the graph has no vertex "7"'),
        ("1 2\n", "--personalize p.txt", "1 0\n", "gives no vertex a weight"),
        ("1 2\n", "--personalize p.txt", "1 2\n2 -1\n", 'p.txt:2: "-1" is not a weight'),
        ("1 2\n", "--personalize p.txt", "1 2\n2\n", "p.txt:2: it has 1 fields"),
    ],
)
def test_pagerank_refuses(edges, flags, liked, cause):
    Path("g.txt").write_text(edges)
    Path("p.txt").write_text(liked)
    refused(f"bsp-submit pagerank --edges g.txt --quiet -o ranks.txt {flags}", saying=cause)


@pytest.mark.parametrize("resolution", [1, 2.5])
def test_louvain_prints_its_modularity_and_does_as_well_as_networkx(case, resolution):
    edges, flags = case
    graph = multigraph(edges, False)
    labels = values(f"louvain {flags} --resolution {resolution}")
    assert all(labels[members[0]] == members[0] for members in groups(labels))
    modularity = nx.community.modularity(graph, groups(labels), resolution=resolution)
    printed = run(f"bsp-submit louvain {flags} --resolution {resolution} -o labels.txt").stdout
    assert float(re.search(r"The modularity is (\S+)", printed)[1]) == pytest.approx(modularity, abs=1e-9)
    theirs = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    assert modularity > nx.community.modularity(graph, theirs, resolution=resolution) - 0.015


def test_louvain_repeats_for_a_seed_on_any_peers():
    write_edges("g.txt", random_edges("sparse"))
    first, *others = (table(f"louvain --edges g.txt --seed 5 --peers {peers}") for peers in [1, 2, 3, 3])
    assert others == 3 * [first]
    assert table("louvain --edges g.txt --seed 6") != first


def test_spanning_forest(case):
    edges, flags = case
    edges = [(a, b, weight - 2) for a, b, weight in edges]
    write_edges("g.txt", edges)
    found = [(int(a), int(b), float(weight)) for a, b, weight in table(f"msf {flags}")]
    assert {*found} <= {(min(a, b), max(a, b), weight) for a, b, weight in edges}
    assert nx.is_forest(multigraph(found, False))
    expected = nx.minimum_spanning_tree(multigraph(edges, False))
    assert sorted(edge[2] for edge in found) == sorted(weight for *_, weight in expected.edges(data="weight"))
    assert table(f"msf {flags}") == table("msf --edges g.txt --peers 4")


@pytest.mark.parametrize("weights", [[1], [1, 2, 3], [-np.inf, 0, np.inf], range(1000)])
def test_ties_on_a_grid_go_to_the_lesser_ends_with_any_peers(weights):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    drawn = np.random.default_rng(0).choice(weights, grid.number_of_edges())
    edges = [(min(ends), max(ends), weight) for ends, weight in zip(grid.edges, drawn.tolist(), strict=True)]
    write_edges("g.txt", edges)
    for rank, (a, b, _) in enumerate(sorted(edges, key=lambda edge: (edge[2], edge[:2]))):
        grid[a][b]["rank"] = rank
    expected = sorted(sorted(ends) for ends in nx.minimum_spanning_tree(grid, "rank").edges)
    for peers in [1, 2, 5]:
        assert [[int(a), int(b)] for a, b, _ in table(f"msf --edges g.txt --peers {peers}")] == expected


@pytest.mark.parametrize(
    "app",
    ["bfs --source 1 --undirected", "sssp --source 1", "pagerank --weighted", "cdlp", "kcore", "louvain", "msf"],
)
@pytest.mark.parametrize("round_", [1, 2])
def test_a_death_changes_nothing(app, round_):
    write_edges("g.txt", random_edges("skewed"))
    command = f"bsp-submit {app} --edges g.txt --peers 3"
    whole = run(f"{command} -o whole.txt")
    killed = run(
        f"{command} -o killed.txt -Dbsp.checkpoint.interval=1 -Dbsp.test.kill.peer=1 -Dbsp.test.kill.round={round_}"
    )
    assert "from the checkpoint of round" in killed.stderr
    assert (Path("killed.txt").read_bytes(), killed.stdout) == (Path("whole.txt").read_bytes(), whole.stdout)


@pytest.mark.parametrize(
    ("app", "summary", "top"),
    [
        ("bfs --source b", "4 of 6 vertices are reached; the farthest is 2 hops away", "b\t0\nc\t1\n"),
        ("sssp --source b", "the farthest is at 7", "b\t0\nc\t2\n"),
        ("wcc", "2 components in 6 vertices; they have 4 and 2 vertices", "a\t4\nx\t2\n"),
        ("pagerank --iterations 0", "a has the highest rank, 0.166667", f"a\t{1 / 6}\nb\t{1 / 6}\n"),
        ("cdlp", "3 communities", "a\t4\nx\t1\n"),
        ("triangles", "1 triangle among 6 vertices", "a\t1\nb\t1\n"),
        ("lcc --undirected", "coefficient of 6 vertices is 0.388889", "a\t1\nb\t1\n"),
        ("kcore", "the 2-core, with 3 of 6 vertices", "a\t2\nb\t2\n"),
        ("louvain", "3 communities", "a\t2\nc\t2\n"),
        ("msf", "4 edges of total weight 9 join 6 vertices in 2 trees", "c\td\t5\nb\tc\t2\n"),
    ],
)
def test_an_app_sums_up_and_prints_its_leaders(app, summary, top):
    Path("g.txt").write_text("a b 3\nb c 2\nc a 1\nc d 5\nx y 1\n")
    result = run(f"bsp-submit {app} --edges g.txt -o out.txt --peers 3")
    assert summary in result.stdout
    assert f"The {'edges between' if app == 'msf' else 'values of'} 6 vertices are in" in result.stderr + result.stdout
    assert run(f"bsp-submit {app} --edges g.txt -o out.txt --peers 3 --top 2 --quiet").stdout == top


@pytest.mark.parametrize("app", ["wcc", "pagerank", "cdlp", "triangles", "lcc", "kcore", "louvain", "msf"])
def test_graphs_without_edges(app):
    Path("g.txt").write_text("# nothing\n")
    Path("v.txt").write_text("4\n")
    assert table(f"{app} --edges g.txt --top 3 --peers 2") == []
    assert len(table(f"{app} --edges g.txt --vertices v.txt --top 3 --peers 2")) == (app != "msf")


@pytest.fixture(scope="module")
def many_edges(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "edges.txt"
    run("", BUILD / "bin/bsp", "generate", path, "--graph", "kronecker", "--scale", 15, "--edge-factor", 128)
    return path


@pytest.mark.parametrize("app", ["pagerank", "kcore", "wcc --iterations 9"])
def test_edges_past_the_budget_go_to_a_scratch_file(app, many_edges):
    command = f"bsp-submit {app} --edges {many_edges} --peers 2"
    assert "graph.bytes.on.disk" not in counters(f"{command} -o roomy.txt")
    assert counters(f"{command} -o tight.txt --memory 24M")["graph.bytes.on.disk"] > 24 << 20
    assert max(peer["peak_memory"] for peer in json.loads(Path("counted.json").read_text())["by_peer"]) < 24 << 20
    assert Path("tight.txt").read_bytes() == Path("roomy.txt").read_bytes()


def test_vertices_past_the_budget_are_refused_with_a_budget_that_does():
    write_edges("g.txt", ((2 * at, 2 * at + 1) for at in range(500_000)))
    command = "bsp-submit pagerank --edges g.txt --peers 2 --quiet -o ranks.txt --memory"
    needed = re.search(r"need (\d+M) in a peer", refused(f"{command} 16M", saying="raise --memory").stderr)[1]
    run(f"{command} {needed}")
