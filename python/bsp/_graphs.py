"""The shipped jobs on graphs. docs/graphs.md defines their results."""

from typing import Any, NamedTuple, Unpack

import numpy as np

from bsp._edges import Edges
from bsp._errors import InputError
from bsp._files import read_records
from bsp._job import run_job
from bsp._loans import Loans, existing, is_path, stored_at
from bsp._options import JobOptions, PathLike, require_known
from bsp._results import Stored


class VertexValues(NamedTuple):
    """The result of a graph job, in the order of the vertices. `pandas.Series(values, vertices)` labels it."""

    vertices: Stored
    values: Stored


class GraphOptions(JobOptions, total=False):
    """The keywords of every graph job."""

    vertices: object
    """Vertices that may have no edge, as a path, an array or a list."""
    undirected: bool
    adjacency: bool
    iterations: int | None
    out: PathLike | None
    """A path for a line of each vertex and its value. Both fields of the result then hold that Path."""


def _signed(ids: Any) -> Any:
    """Unsigned integers turn into floats when they meet signed ones."""
    return ids.view(np.int64) if ids.dtype == np.uint64 and ids.max(initial=0) < 2**63 else ids


def _run(app: str, graph: Any, options: GraphOptions, **own: Any) -> VertexValues:
    require_known(options, GraphOptions, app)
    keywords: dict[str, Any] = {**options, **own}
    vertices, out = keywords.pop("vertices", None), keywords.pop("out", None)
    paths = [graph] if is_path(graph) else graph
    with Loans() as loans:
        keywords["output"] = loans.output(out, "values", ".rows")
        names = None
        if isinstance(paths, list | tuple) and paths and all(map(is_path, paths)):
            words = [f"--edges={existing(path)}" for path in paths]
        else:
            edges = Edges(graph, None if is_path(vertices) else vertices, needs_weights=app == "sssp")
            names = edges.names
            if names is not None and (out is not None or is_path(vertices)):
                raise InputError("ids that are text or negative cannot go with a path for `out` or for `vertices`")
            words = [f"--edges={loans.matrix(edges.ends, 'edges')}"]
            vertices = vertices if is_path(vertices) else edges.vertices
            if edges.weights is not None and app in ("sssp", "pagerank"):
                keywords["edge_weights"] = loans.matrix(edges.weights, "weights")
            if "source" in keywords:
                keywords["source"] = edges.number_of(keywords["source"])
        if vertices is not None:
            keywords["vertices"] = loans.matrix(vertices, "vertices")
        run_job(f"bsp/{app}", keywords, loans, words)
        if out is not None:
            return VertexValues(stored_at(keywords["output"]), stored_at(keywords["output"]))
        ids, values = map(_signed, read_records(loans.path_of(keywords["output"])))
    if names is None:
        return VertexValues(ids, values)
    return VertexValues(names[ids], names[values] if app == "wcc" else values)


def pagerank(graph: object, *, damping: float = 0.85, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns each vertex's rank after `iterations`, which is 20 by default. Every edge counts alike.

    `graph` is a path or a list of paths, or a sparse adjacency matrix, or edges. Those are the rows of an array, a
    frame or a list, each with a source, a target and perhaps a weight. `undirected=True` makes them go both ways.
    """
    return _run("pagerank", graph, options, damping=damping)


def bfs(graph: object, source: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the hops from `source` to each vertex, or 2**63 - 1 where there is no way. See pagerank() for `graph`."""
    return _run("bfs", graph, options, source=source)


def sssp(graph: object, source: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Returns the least total weight from `source` to each vertex, or infinity. See pagerank() for `graph`."""
    return _run("sssp", graph, options, source=source)


def wcc(graph: object, **options: Unpack[GraphOptions]) -> VertexValues:
    """Labels each vertex with the least id in its weakly connected component. See pagerank() for `graph`."""
    return _run("wcc", graph, options)
