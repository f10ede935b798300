"""The graph jobs from Python. test_python_jobs.py has the forms that a table of edges may take."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_support import groups
from support import package

bsp = package()


def as_dict(result):
    frame = result.to_frame("value")
    return dict(zip(frame["vertex"], frame["value"], strict=True))


@pytest.fixture(params=["networkx", "frame", "file", "stored"])
def novel(request):
    """A graph with names and weights, the form in which bsp gets it, and the keywords that the form needs."""
    graph = nx.les_miserables_graph()
    if request.param == "networkx":
        return graph, graph, {}
    form = nx.to_pandas_edgelist(graph)
    if request.param == "file":
        form.to_csv("novel.csv")
        form = "novel.csv"
    if request.param == "stored":
        form = bsp.store_graph(form, "novel.rows")
    return graph, form, {"undirected": True}


@pytest.mark.filterwarnings("ignore:.*weights are ignored")
def test_each_job_agrees_with_networkx(novel):
    graph, form, keywords = novel
    assert as_dict(bsp.triangles(form, **keywords)) == nx.triangles(graph)
    assert as_dict(bsp.kcore(form, **keywords)) == nx.core_number(graph)
    assert as_dict(bsp.lcc(form, **keywords)) == pytest.approx(nx.clustering(graph))
    assert as_dict(bsp.bfs(form, "Cosette", **keywords)) == nx.shortest_path_length(graph, "Cosette")
    assert as_dict(bsp.cdlp(form, iterations=1, **keywords)) == {vertex: min(graph[vertex]) for vertex in graph}

    liked = {"Cosette": 2, "Javert": 1}
    expected = nx.pagerank(graph, personalization=liked, tol=1e-14, max_iter=999)
    for given in [liked, pd.Series(liked), ["Cosette", "Javert", "Cosette"]]:
        ranks = bsp.pagerank(form, weighted=True, tolerance=1e-12, personalize=given, **keywords)
        assert as_dict(ranks) == pytest.approx(expected)

    communities = bsp.louvain(form, seed=1, **keywords)
    assert communities.modularity == pytest.approx(nx.community.modularity(graph, groups(as_dict(communities))))
    assert communities.modularity > 0.55

    forest = nx.from_pandas_edgelist(bsp.msf(form, **keywords).to_frame(), edge_attr="weight")
    assert nx.is_tree(forest)
    assert forest.size("weight") == nx.minimum_spanning_tree(graph).size("weight")


def test_vertices_of_networkx_may_be_anything():
    grid = nx.grid_2d_graph(3, 4)
    grid.add_node((9, 9))
    assert as_dict(bsp.bfs(grid, (1, 1))) == nx.shortest_path_length(grid, (1, 1)) | {(9, 9): 2**63 - 1}
    assert as_dict(bsp.wcc(nx.DiGraph([(1, "a"), (2.5, "b")]))) == {1: 1, "a": 1, 2.5: 2.5, "b": 2.5}
    assert bsp.msf(nx.path_graph(3)).to_frame().to_numpy().tolist() == [[0, 1, 1], [1, 2, 1]]


@pytest.mark.parametrize("ids", [["#a", "b, c", "007"], [-5, 0, 7]])
def test_names_reach_a_file_as_they_are(ids):
    bsp.bfs([(ids[0], ids[1])], ids[0], vertices=[ids[2]], out="hops.csv")
    found = pd.read_csv("hops.csv", dtype={"vertex": type(ids[0])}, index_col="vertex")["hops"].to_dict()
    assert found == {ids[0]: 0, ids[1]: 1, ids[2]: 2**63 - 1}


def test_numbers_stay_numbers():
    source, target, weight = bsp.msf(np.array([[1, 2, 5], [2, 3, 4], [1, 3, 9], [7, 3, 2]]))
    assert (source.dtype, source.tolist(), target.tolist(), weight.tolist()) == (
        np.int64,
        [1, 2, 3],
        [2, 3, 7],
        [5, 4, 2],
    )
    with pytest.raises(ValueError, match="no vertex"):
        bsp.pagerank([(1, 2)], personalize=[3])


def test_other_objects_that_hold_edges():
    graph = nx.DiGraph([("a", "b", {"weight": 4}), ("b", "c")])
    for form in [graph.edges(data=True), list(graph.edges(data=True))]:
        assert as_dict(bsp.sssp(form, "a")) == {"a": 0, "b": 4, "c": 5}
    assert as_dict(bsp.sssp(graph.edges, "a")) == {"a": 0, "b": 1, "c": 2}


def test_a_graph_of_igraph():
    graph = pytest.importorskip("igraph").Graph.TupleList([("a", "b", 4), ("b", "c", 1)], weights=True)
    assert as_dict(bsp.sssp(graph, "c")) == {"a": 5, "b": 1, "c": 0}


def test_keywords_for_text_apply_only_to_the_files_of_the_caller():
    Path("g.txt").write_bytes(b"Title\na;b\nb;Zo\xeb\n")
    text = {"header_row": False, "separator": ";", "skip_lines": 1}
    ranks = bsp.pagerank("g.txt", vertices=["id"], personalize=["id"], damping=0, **text)
    assert as_dict(ranks) == {"Zo\udceb": 0, "a": 0, "b": 0, "id": 1}


def test_what_would_be_misread_is_refused_or_warned_of():
    with pytest.raises(ValueError, match="the same name"):
        bsp.wcc(nx.Graph([(1, 2), ("1", 3)]), out="out.csv")
    with pytest.raises(ValueError, match="lists vertices"):
        bsp.pagerank(nx.path_graph(3), personalize=np.array([0, 0, 1.0]))
    with pytest.warns(bsp.JobWarning, match="took the column 'id'"):
        bsp.wcc(pd.DataFrame({"id": [1, 2], "user": [5, 7], "friend": [6, 8]}))
