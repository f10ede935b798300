"""Times a library's algorithms on a graph that it has loaded: graph_algorithms.py LIBRARY EDGES SOURCE.

EDGES is a .npy file of sources, targets and weights, with ids from 0 and no gaps. Each line on stdin names an app, and
is answered with the seconds that the library takes for it, or with inf if it has no such algorithm. Except for
PageRank, the library gets the graph undirected and without loops or repeated edges, which costs it no time.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Algorithms = dict[str, Callable[[], object]]
Edges = NDArray[np.int64]


def simplified(edges: Edges) -> Edges:
    lesser, greater = np.sort(edges[:, :2], axis=1).T
    _, kept = np.unique(lesser << 32 | greater, return_index=True)
    kept = kept[lesser[kept] != greater[kept]]
    return np.column_stack([lesser[kept], greater[kept], edges[kept, 2]])


def of_igraph(edges: Edges, simple: Edges, count: int, source: int) -> Algorithms:
    import igraph

    directed = igraph.Graph(count, edges[:, :2], directed=True)
    graph = igraph.Graph(count, simple[:, :2])
    weights = simple[:, 2].astype(float)
    return {
        "pagerank": directed.pagerank,
        "bfs": lambda: graph.distances(source),
        "wcc": graph.connected_components,
        "sssp": lambda: graph.distances(source, weights=weights),
        "cdlp": graph.community_label_propagation,
        "lcc": graph.transitivity_local_undirected,
        "triangles": graph.transitivity_local_undirected,
        "kcore": graph.coreness,
        "louvain": graph.community_multilevel,
        "msf": lambda: graph.spanning_tree(weights, return_tree=False),
    }


def of_networkit(edges: Edges, simple: Edges, count: int, source: int) -> Algorithms:
    import networkit as nk

    def graph_of(rows: Edges, **kind: bool) -> Any:  # noqa: ANN401
        ends = tuple(rows[:, column].astype(np.uint64) for column in range(2))
        return nk.GraphFromCoo((rows[:, 2].astype(float), ends) if "weighted" in kind else ends, count, **kind)

    directed, graph, weighted = graph_of(edges, directed=True), graph_of(simple), graph_of(simple, weighted=True)

    def pagerank() -> None:
        ranks = nk.centrality.PageRank(directed, tol=0, distributeSinks=nk.centrality.SinkHandling.DistributeSinks)
        ranks.maxIterations = 20
        ranks.run()

    return {
        "pagerank": pagerank,
        "bfs": lambda: nk.distance.BFS(graph, source, storePaths=False).run(),
        "wcc": lambda: nk.components.ParallelConnectedComponents(graph).run(),
        "sssp": lambda: nk.distance.Dijkstra(weighted, source, storePaths=False).run(),
        "cdlp": lambda: nk.community.PLP(graph, maxIterations=10).run(),
        "lcc": lambda: nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run(),
        "triangles": lambda: nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run(),
        "kcore": lambda: nk.centrality.CoreDecomposition(graph).run(),
        "louvain": lambda: nk.community.PLM(graph).run(),
        "msf": lambda: nk.graph.KruskalMSF(weighted).run(),
    }


def of_graphblas(edges: Edges, simple: Edges, count: int, source: int) -> Algorithms:
    import graphblas as gb

    def matrix_of(rows: NDArray[Any], cols: NDArray[Any], values: object) -> Any:  # noqa: ANN401
        return gb.Matrix.from_coo(rows, cols, values, nrows=count, ncols=count)

    incoming = gb.Matrix.from_coo(
        edges[:, 1], edges[:, 0], np.ones(len(edges)), nrows=count, ncols=count, dup_op="plus"
    )
    both = np.concatenate([simple, simple[:, [1, 0, 2]]])
    weighted, graph = (
        matrix_of(both[:, 0], both[:, 1], both[:, 2].astype(float)),
        matrix_of(both[:, 0], both[:, 1], True),
    )

    def pagerank() -> None:
        degrees = incoming.reduce_columnwise("plus").new().to_dense(0)
        ranks = np.full(count, 1 / count)
        for _ in range(20):
            inflows = incoming.mxv(gb.Vector.from_dense(ranks / np.maximum(degrees, 1))).new().to_dense(0)
            ranks = (0.15 + 0.85 * ranks[degrees == 0].sum()) / count + 0.85 * inflows

    def bfs() -> None:
        """It pulls from a large frontier, as LAGraph does."""
        hops, frontier = gb.Vector(int, count), gb.Vector.from_coo([source], True, size=count)
        level = 0
        while frontier.nvals:
            hops(frontier.S)[:] = level
            semiring = gb.semiring.any_pair[bool]
            step = graph.mxv(frontier, semiring) if frontier.nvals > count // 100 else frontier.vxm(graph, semiring)
            frontier(~hops.S, replace=True) << step
            level += 1

    def sssp() -> None:
        distances, changed = gb.Vector.from_dense(np.full(count, np.inf)), gb.Vector.from_coo([source], 0.0, size=count)
        while changed.nvals:
            distances(gb.binary.min) << changed
            offers = changed.vxm(weighted, gb.semiring.min_plus).new()
            changed = offers.dup(mask=offers.ewise_mult(distances, gb.binary.lt).new().V)

    def triangles() -> None:
        order = np.argsort(graph.reduce_rowwise(gb.agg.count).new().to_dense(0), kind="stable")
        upper = gb.select.triu(graph[order, order].new()).new()
        pairs = gb.semiring.plus_pair[int]
        outer = upper.mxm(upper.T, pairs).new(mask=upper.S)
        outer.reduce_rowwise("plus").new()
        outer.reduce_columnwise("plus").new()
        upper.mxm(upper, pairs).new(mask=upper.S).reduce_columnwise("plus").new()

    return {"pagerank": pagerank, "bfs": bfs, "sssp": sssp, "lcc": triangles, "triangles": triangles}


LIBRARIES = {"igraph": of_igraph, "NetworKit": of_networkit, "python-graphblas": of_graphblas}


def main() -> None:
    library, path, source = sys.argv[1:]
    edges = np.load(path)
    algorithms = LIBRARIES[library](edges, simplified(edges), int(edges[:, :2].max()) + 1, int(source))
    print("ready", flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        if algorithm := algorithms.get(line.strip()):
            algorithm()
        print(time.perf_counter() - start if algorithm else "inf", flush=True)


if __name__ == "__main__":
    main()
