"""The shipped jobs from Python, beside NumPy and SciPy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from support import package, random_matrix

bsp = package()
pytestmark = pytest.mark.filterwarnings("error::bsp.JobWarning")

X = random_matrix(300, 12) * np.arange(1, 13)


@pytest.mark.parametrize(("metric", "theirs"), [("l2", "euclidean"), ("cosine", "cosine")])
def test_knn(metric, theirs):
    x = X.astype(np.float32)
    exact = cdist(x, x, theirs) + np.diag(np.full(len(x), np.inf))
    ids, distances = bsp.knn(x, k=10, metric=metric)
    np.testing.assert_array_equal(ids, exact.argsort()[:, :10], strict=True)
    np.testing.assert_allclose(distances, np.sort(exact)[:, :10], rtol=1e-6)
    assert distances.dtype == np.float32
    assert bsp.knn(x, 2, x[5], metric=metric, peers=2).ids.tolist() == [[5, ids[5, 0]]]
    assert bsp.knn([0, 10, 20], 1, [19, 1]).ids.tolist() == [[2], [0]]
    assert bsp.knn(x, 10, metric=metric, out="ids.npy").ids == Path("ids.npy")
    np.testing.assert_array_equal(np.load("ids.npy"), ids)
    with pytest.raises(ValueError, match=r"^k: it must be at least 1"):
        bsp.knn(x, 0)


@pytest.mark.parametrize("dtype", [None, "float64"])
def test_kmeans(dtype):
    x = X.astype(np.float32)
    found = bsp.kmeans(x, 5, seed=1, restarts=2, dtype=dtype)
    assert found.converged
    assert found.centres.dtype == (dtype or "float32")
    np.testing.assert_array_equal(found.labels, cdist(x, found.centres).argmin(axis=1), strict=True)
    np.testing.assert_allclose(found.centres, [X[found.labels == label].mean(axis=0) for label in range(5)], atol=1e-5)
    assert found.inertia == pytest.approx(((x - found.centres[found.labels]) ** 2).sum())
    stopped = bsp.kmeans(x, start=x[:5], iterations=2)
    assert (stopped.iterations, stopped.converged) == (2, False)


def test_gram_and_pca():
    np.testing.assert_allclose(bsp.gram(X), X.T @ X)
    np.testing.assert_allclose(bsp.gram(pd.DataFrame(X), "correlation"), np.corrcoef(X.T), atol=1e-12)
    found = bsp.pca(X, 3)
    variances, axes = np.linalg.eigh(np.cov(X.T))
    np.testing.assert_allclose(found.variances, variances[:-4:-1])
    np.testing.assert_allclose(abs(found.components), abs(axes.T[:-4:-1]), atol=1e-9)
    np.testing.assert_allclose(found.scores, (X - found.mean) @ found.components.T, atol=1e-9)
    assert found.total_variance == pytest.approx(variances.sum())
    assert found.residual < 1e-9


def test_lstsq():
    b = random_matrix(300, 2, seed=1)
    x, squares, rank, values = np.linalg.lstsq(X, b, rcond=None)
    found = bsp.lstsq(X, b)
    for ours, theirs in zip(found, [x, np.sqrt(squares), rank, values], strict=True):
        np.testing.assert_allclose(ours, theirs)
    np.testing.assert_allclose(bsp.lstsq(X, X[:, 0] + 7, intercept=True).x, [1, *11 * [0], 7], atol=1e-12)
    with pytest.warns(bsp.JobWarning, match="only 1 of the 2 columns"):
        assert bsp.lstsq(X[:, [0, 0]], b).rank == 1


@pytest.mark.parametrize("form", ["csr", "coo", "dia", "dense"])
def test_cg(form):
    a = scipy.sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], (300, 300))
    found = bsp.cg(a.toarray() if form == "dense" else a.asformat(form), X[:, 0], tolerance=1e-12, peers=3)
    np.testing.assert_allclose(found.x, np.linalg.solve(a.toarray(), X[:, 0]), atol=1e-10)
    assert found.iterations > 5
    assert found.residual <= 1e-12


def test_cg_says_what_is_wrong():
    a = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (300, 300))
    with pytest.raises(bsp.JobError, match="after 3 iterations"):
        bsp.cg(a, X[:, 0], iterations=3)
    for wrong, cause in [(scipy.sparse.triu(a), "not symmetric"), (scipy.sparse.eye(5), "a vector of 5")]:
        with pytest.raises(ValueError, match=cause):
            bsp.cg(wrong, X[:, 0])


def test_a_summary_and_a_report_come_when_asked_for(capsys):
    bsp.pca(X, 2)
    assert capsys.readouterr() == ("", "")
    bsp.pca(X, 2, quiet=False, report="report.json", peers=3)
    assert "2 components explain" in capsys.readouterr().out
    report = json.loads(Path("report.json").read_text())
    assert (report["peers"], report["outputs"]) == (3, {})
    assert report["figures"]["total variance"] == [pytest.approx(X.var(axis=0, ddof=1).sum())]


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_a_job_on_arrays_resumes_only_with_the_same_entries(dtype):
    x = X.astype(dtype)
    dying = {"bsp.test.kill.peer": 1, "bsp.test.kill.round": 2, "bsp.tasks.max.attempts": 1}
    keywords = {"peers": 2, "checkpoint_dir": "work", "checkpoint_interval": 1}
    with pytest.raises(bsp.JobError, match="SIGKILL") as failure:
        bsp.kmeans(x, 9, config=dying, **keywords)
    assert (failure.value.peer, failure.value.traceback) == (1, None)
    with pytest.raises(ValueError, match="belongs to another job"):
        bsp.kmeans(x[::-1], 9, resume=True, **keywords)
    resumed = bsp.kmeans(np.asfortranarray(x), 9, resume=True, **keywords)
    np.testing.assert_array_equal(resumed.centres, bsp.kmeans(x, 9, peers=2).centres)


def test_a_product_of_integers_survives_a_restart(capsys):
    a, b = (np.random.default_rng(0).integers(0, 9, shape, np.int32) for shape in [(80, 7000), (7000, 90)])
    found = bsp.matmul(a, b, peers=3, config={"bsp.test.kill.peer": 1, "bsp.test.kill.superstep": 0})
    assert "restarting" in capsys.readouterr().err
    np.testing.assert_array_equal(found, a @ b, strict=True)


def random_graph():
    rng = np.random.default_rng(0)
    places = rng.choice(60 * 60, 90, replace=False)
    return scipy.sparse.csr_array((rng.integers(1, 9, 90) / 4, (places // 60, places % 60)), shape=(60, 60))


def forms_of(graph):
    """Yields the same graph in each form, with the ids that its vertices have there, and the keywords that it needs."""
    entries, numbers = graph.tocoo(), np.arange(60)
    yield graph, numbers, {}
    yield np.column_stack([entries.row, entries.col, entries.data]), numbers, {"vertices": numbers}
    np.savetxt("edges.txt", np.column_stack([entries.row, entries.col, entries.data]), "%d %d %g")
    yield "edges.txt", numbers, {"vertices": numbers}
    for ids in [numbers + 2**62, numbers - 30, np.array([f"v{number:02}" for number in numbers])]:
        frame = pd.DataFrame({"Weight": entries.data, "target": ids[entries.col], "source": ids[entries.row], "n": 0})
        yield frame, ids, {"vertices": pd.Series(ids), "peers": 3}
        yield [*frame[["source", "target", "Weight"]].itertuples(index=False)], ids, {"vertices": ids.tolist()}


def test_graph_jobs_agree_with_scipy_for_every_form_of_graph():
    graph = random_graph()
    hops = csgraph.shortest_path(graph, unweighted=True, indices=3, directed=False)
    components = csgraph.connected_components(graph, connection="weak")[1]
    for form, ids, keywords in forms_of(graph):
        vertices, distances = bsp.sssp(form, ids[3], **keywords)
        assert vertices.tolist() == ids.tolist()
        np.testing.assert_array_equal(distances, csgraph.dijkstra(graph, indices=3))
        found = bsp.bfs(form, ids[3], undirected=True, **keywords).values
        assert found.tolist() == [2**63 - 1 if hop == np.inf else hop for hop in hops]
        assert bsp.wcc(form, **keywords).values.tolist() == [ids[components == label][0] for label in components]


def test_pagerank():
    graph = random_graph()
    links = (graph.toarray() != 0) + (graph.sum(axis=1) == 0)[:, None].astype(float)
    ranks = np.full(60, 1 / 60)
    for _ in range(7):
        ranks = 0.1 / 60 + 0.9 * ranks @ (links / links.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(bsp.pagerank(graph != 0, damping=0.9, iterations=7).values, ranks)
    with pytest.warns(bsp.JobWarning, match="weights are ignored"):
        assert bsp.pagerank(graph, damping=0.9, iterations=7, out="ranks.txt").values == Path("ranks.txt")
    np.testing.assert_allclose(np.loadtxt("ranks.txt")[:, 1], ranks)


@pytest.mark.parametrize("labels", [["Target", "src", "w"], ["dest", "u", "cost"], ["to", "from", "length"]])
def test_columns_are_found_by_their_names_in_any_table(labels):
    columns = dict(zip(labels, [[1, 2], [0, 1], [5, 7]], strict=True))
    frame = pd.DataFrame(columns)
    if labels[1] == "u":
        frame = frame[labels[::-1]]
    for table in [frame, frame.to_records(index=False), frame.set_index(labels[0])]:
        assert bsp.sssp(table, 0).values.tolist() == [0, 5, 12]


def test_what_only_fills_up_a_table_is_no_part_of_the_graph():
    blocks = scipy.sparse.bsr_array(np.array([[0, 1], [1, 1.0]]), blocksize=(2, 2))
    np.testing.assert_allclose(bsp.pagerank(blocks).values, bsp.pagerank([(0, 1), (1, 0), (1, 1)]).values)
    assert bsp.wcc(zip("ab", "bc", ["knows", "likes"], strict=True)).values.tolist() == ["a"] * 3


def test_entries_of_one_place_add_up_as_in_scipy():
    graph = scipy.sparse.coo_array(([1.0, 2.0], ([0, 0], [1, 1])), shape=(2, 2))
    assert bsp.sssp(graph, 0).values.tolist() == [0, 3]


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (np.eye(5), "an adjacency matrix must be sparse"),
        (np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), "looks like an adjacency matrix"),
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], "looks like an adjacency matrix"),
        (np.zeros((2, 7), int), "transpose it"),
        (np.array([[0, 1.5]]), "1.5"),
        (np.array([[0, 2**24]], np.float32), "may have lost digits"),
        ([(0, 1, -1)], "not a weight from 0"),
        ([(0, 1, "heavy")], "must be numbers"),
        ([(0, "a")], "all text or all numbers"),
        ([(0, 1), (1, 2, 3)], "in each row"),
        ([(5, 6)], "--source"),
        ([("a", "b")], "the source 0 is not a vertex"),
        (pd.DataFrame({"a": [0, 1], "b": [1, None]}), "missing"),
        (pd.DataFrame({"a": [0], "b": [1], "c": [2], "d": [3]}), "name the columns"),
        ([(3, 0), (np.nan, 2), (0, 2)], "missing"),
        ([(0, 2.0**60)], "lost digits"),
        ([(frozenset("a"), frozenset("b"))], "all text or all numbers"),
        (np.eye(3, dtype=bool), "must be sparse"),
        (pd.DataFrame(1 - np.eye(3)), "must be sparse"),
        (pd.DataFrame({"id": [5], "source": [0], "other": [1]}), "name the columns"),
        ({0: [1], 1: [0]}, "needs the columns source and target"),
        (scipy.sparse.eye(2, 3), "square"),
    ],
)
def test_what_is_no_graph_is_refused(graph, cause):
    with pytest.raises(ValueError, match=cause):
        bsp.sssp(graph, 0)
