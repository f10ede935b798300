"""The shipped jobs on graphs. docs/graphs.md defines their results."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Unpack

from bsp._errors import InputError
from bsp._graph_job import Communities, Forest, GraphJob, GraphOptions, VertexValues
from bsp._loans import is_path
from bsp._options import PathLike, require_known
from bsp._results import Stored


@contextmanager
def _job(
    app: str, graph: Any, options: GraphOptions, weights: Literal["unused", "noted", "needed"] = "unused", **own: Any
) -> Iterator[GraphJob]:
    require_known(options, GraphOptions, app)
    with GraphJob(app, graph, {**options, **own}, weights) as job:
        job.add_graph()
        yield job


def _labels(job: GraphJob) -> VertexValues:
    vertices, labels = job.run()
    return VertexValues(vertices, job.named(labels))


def pagerank(
    graph: object,
    *,
    damping: float = 0.85,
    weighted: bool = False,
    tolerance: float | None = None,
    personalize: object = None,
    **options: Unpack[GraphOptions],
) -> VertexValues:
    """Returns each vertex's rank after `iterations`, which is 20 by default.

    With a `tolerance`, it iterates until the ranks together change by less. Every edge counts alike unless `weighted`.

    `graph` is a path or a list of paths, a graph of NetworkX, a sparse adjacency matrix, or edges. Those are the rows
    of an array, a frame or a list, each with a source, a target and perhaps a weight. `undirected=True` makes them go
    both ways. `personalize` has the vertices that jumps lead to: a list, a dict or a series of weights, or a path.
    """
    weights: Literal["noted", "needed"] = "needed" if weighted else "noted"
    with _job("pagerank", graph, options, weights, damping=damping, weighted=weighted, tolerance=tolerance) as job:
        if personalize is not None:
            job.keywords["personalize"] = job.vertex_weights(personalize, "personalize")
        return VertexValues(*job.run())


def bfs(graph: object, source: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the hops from `source` to each vertex, or 2**63 - 1 where there is no way. See pagerank() for `graph`."""
    with _job("bfs", graph, options) as job:
        job.keywords["source"] = job.vertex(source, "the source")
        return VertexValues(*job.run())


def sssp(graph: object, source: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the least total weight from `source` to each vertex, or infinity. See pagerank() for `graph`."""
    with _job("sssp", graph, options, "needed") as job:
        job.keywords["source"] = job.vertex(source, "the source")
        return VertexValues(*job.run())


def wcc(graph: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Labels each vertex with the least id in its weakly connected component. See pagerank() for `graph`."""
    with _job("wcc", graph, options) as job:
        return _labels(job)


def cdlp(graph: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Labels each vertex by label propagation, for 10 `iterations` by default. See pagerank() for `graph`."""
    with _job("cdlp", graph, options, "noted") as job:
        return _labels(job)


def louvain(graph: object, *, seed: int = 0, resolution: float = 1, **options: Unpack[GraphOptions]) -> Communities:
    """Finds communities of high modularity, using any weights and no directions. See pagerank() for `graph`."""
    with _job("louvain", graph, options, "needed", seed=seed, resolution=resolution) as job:
        vertices, labels = _labels(job)
        return Communities(vertices, labels, job.figures["modularity"][0])


def lcc(graph: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the share of the possible edges between each vertex's neighbours that exist. See pagerank()."""
    with _job("lcc", graph, options, "noted") as job:
        return VertexValues(*job.run())


def triangles(graph: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the number of triangles at each vertex, whatever their directions. See pagerank() for `graph`."""
    with _job("triangles", graph, options) as job:
        return VertexValues(*job.run())


def kcore(graph: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the core number of each vertex, whatever the directions of the edges. See pagerank() for `graph`."""
    with _job("kcore", graph, options) as job:
        return VertexValues(*job.run())


def msf(graph: object, **options: Unpack[GraphOptions]) -> Forest:
    """Returns the edges of a minimum spanning forest. See pagerank() for `graph`."""
    with _job("msf", graph, options, "needed") as job:
        ends, weights = job.run()
        sources, targets = (ends, ends) if is_path(ends) else ends.reshape(-1, 2).T
        return Forest(sources, targets, weights)


def store_graph(graph: object, out: PathLike, **options: Any) -> Stored:
    """Writes a `.rows` file from which later jobs load the graph without parsing it, and returns its path.

    It takes the keywords of a graph job. The file does not say whether the graph is undirected, so each job must.
    """
    keywords: Any = {**options, "out": out}
    if options.get("undirected"):
        raise InputError("a stored graph has each edge as it is given; say `undirected` to the jobs that read it")
    with _job("storegraph", graph, keywords, "needed") as job:
        return job.store()
