"""The forms in which a graph job takes its edges, other than a path."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsp._arrays import array_of, empty, is_sparse
from bsp._errors import InputError
from bsp._tables import column_of, columns_by_role, named_columns

_MIXED_IDS = "the ids of the vertices must be all text or all numbers, and none may be missing"


class Edges:
    """A graph as the arrays that a job reads.

    A job numbers its vertices with integers from 0. If the ids are anything else, such as text, `names` has them in
    order, and the arrays have their positions in it.
    """

    def __init__(self, graph: Any, vertices: Any, needs_weights: bool) -> None:
        self.weights: NDArray[Any] | None = None
        self.vertices = None if vertices is None else column_of(vertices, "vertices")
        self.names: NDArray[Any] | None = None
        self.ends: NDArray[Any]
        self.is_undirected = False
        if hasattr(graph, "is_directed") and hasattr(graph, "nodes"):
            self._take_networkx(graph, needs_weights)
            return
        if hasattr(graph, "to_networkx"):  # A graph of igraph's.
            self._take_networkx(graph.to_networkx(vertex_attr_hashable="name"), needs_weights)
            return
        if type(graph).__module__.startswith("networkx."):  # A view of the edges of a graph.
            graph = [*graph]
        if isinstance(graph, list) and graph and isinstance(graph[0], tuple) and isinstance(graph[0][-1], dict):
            graph = [(source, target, data.get("weight", 1)) for source, target, data in graph]
        if is_sparse(graph):
            sources, targets = self._take_sparse(graph)
        elif (columns := named_columns(graph)) is not None:
            found = columns_by_role(columns, needs_weights)
            sources, targets = found["source"](), found["target"]()
            self._take_weights(found["weight"]() if "weight" in found else None, needs_weights)
        else:
            table = self._table_of(graph)
            if table.shape[1] not in (2, 3) or (_are_numbers(table) and _are_numbers(self.vertices)):
                self.ends = table  # The job judges its shape.
                return
            sources, targets = table[:, 0], table[:, 1]
            self._take_weights(table[:, 2] if table.shape[1] == 3 else None, needs_weights)
        self._take_ends(sources, targets)

    def number_of(self, vertex: Any, role: str = "the source") -> Any:
        # NetworkX calls the vertices of a grid by tuples.
        if vertex is None or (np.ndim(vertex) != 0 and (self.names is None or not isinstance(vertex, tuple))):
            raise InputError(f"{role} must be one vertex, and not {vertex!r}")
        if self.names is None:
            return vertex
        if vertex not in self._numbers:
            raise InputError(f"{role} {vertex!r} is not a vertex of the graph")
        return self._numbers[vertex]

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        assert self.names is not None
        return {
            name: number
            for number, name in enumerate(self.names if self.names.dtype.kind in "mM" else self.names.tolist())
        }

    def _take_networkx(self, graph: Any, needs_weights: bool) -> None:
        if self.vertices is not None:
            raise InputError("a graph of NetworkX has all its vertices, so leave out `vertices`")
        nodes = list(graph.nodes)
        with suppress(TypeError):  # Vertices that cannot be compared keep the graph's order.
            nodes = sorted(nodes)
        self.names = _narrowed(names) if _are_integers(names := column_of(nodes, "vertices")) else names
        self.vertices = np.arange(len(nodes))
        self.is_undirected = not graph.is_directed()
        edges = list(graph.edges(data="weight", default=1))
        numbers = self._numbers
        self.ends = np.array([(numbers[source], numbers[target]) for source, target, _ in edges], np.int64).reshape(
            -1, 2
        )
        weights = [weight for _, _, weight in edges]
        self._take_weights(
            column_of(weights, "weights") if any(weight != 1 for weight in weights) else None, needs_weights
        )

    @staticmethod
    def _table_of(graph: Any) -> NDArray[Any]:
        if isinstance(graph, Iterator | set | frozenset):
            graph = [*graph]
        if isinstance(graph, list) and len(graph) == 3 and all(map(_may_be_row_of_adjacency_matrix, graph)):
            table = np.array(graph)  # The job tells the two apart, or says that it cannot.
        elif isinstance(graph, list | tuple):
            # One type for all would round long ids beside a weight, or turn numbers into text.
            table = np.array(graph, dtype=object).reshape(len(graph), -1) if graph else np.empty((0, 2), np.int64)
        else:
            table = array_of(graph, "edges")
        if table.dtype == np.bool_:
            raise InputError("the edges are booleans; an adjacency matrix must be sparse")
        if table.ndim != 2 or (table.dtype.kind == "O" and table.shape[1] not in (2, 3)):
            raise InputError("edges need a source, a target and perhaps a weight in each row")
        return table

    def _take_sparse(self, graph: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        if graph.ndim != 2 or graph.shape[0] != graph.shape[1] or self.vertices is not None:
            raise InputError(f"an adjacency matrix is square and has all vertices, but its shape is {graph.shape}")
        if graph.format == "bsr":
            graph = graph.tocsr()
            graph.eliminate_zeros()  # They only fill up its blocks.
        entries = graph.tocoo(copy=False)
        if not getattr(graph, "has_canonical_format", True):
            entries = entries.tocsr().tocoo(copy=False)  # SciPy adds up the entries of one place.
        self.vertices = np.arange(graph.shape[0])
        self.weights = None if np.all(entries.data == 1) else entries.data
        return entries.row, entries.col

    def _take_weights(self, column: NDArray[Any] | None, needs_weights: bool) -> None:
        """A job that needs no weights is still given numbers, so that it can say that it ignores them."""
        try:
            self.weights = None if column is None else column if column.dtype.kind in "biuf" else _parsed(column)
        except (TypeError, ValueError) as error:
            if needs_weights:
                raise InputError(f"the weights of the edges must be numbers: {error}") from None

    def _take_ends(self, sources: NDArray[Any], targets: NDArray[Any]) -> None:
        columns = [_narrowed(ids) for ids in (sources, targets, *([] if self.vertices is None else [self.vertices]))]
        if not all(ids.dtype.kind in "iu" and _are_numbers(ids) for ids in columns):
            self.names, columns = _numbered(columns)
        ends = empty((2, len(sources)), np.uint32 if all(ids.itemsize <= 4 for ids in columns) else np.uint64)
        ends[0], ends[1] = columns[:2]
        self.ends = ends.T
        self.vertices = columns[2] if len(columns) == 3 else None


def _may_be_row_of_adjacency_matrix(row: object) -> bool:
    return (
        isinstance(row, list)
        and len(row) == 3
        and all(type(entry) in (int, float) and 0 <= entry < 2**53 for entry in row)
    )


def _are_numbers(ids: NDArray[Any] | None) -> bool:
    """Tells ids that a job can take as they are, or whose faults it will name."""
    if ids is None or ids.dtype.kind in "uf":
        return True
    return ids.dtype.kind == "i" and (ids.size == 0 or (ids[:, :2] if ids.ndim == 2 else ids).min() >= 0)


def _are_integers(ids: NDArray[Any]) -> bool:
    return all(isinstance(name, int | np.integer) for name in ids)


def _narrowed(ids: NDArray[Any]) -> NDArray[Any]:
    """Returns integers if that is what the ids are. pandas turns a column of them into floats if one is missing."""
    if ids.size == 0:
        return ids.astype(np.uint32)
    if ids.dtype.kind == "O" and _are_integers(ids):
        exact = np.array(ids.tolist())
        return exact if exact.dtype.kind in "iu" else ids
    if ids.dtype.kind == "O" and not all(isinstance(name, str | bytes) for name in ids):
        if not all(isinstance(name, int | float | np.integer | np.floating) for name in ids):
            raise InputError(_MIXED_IDS)
        ids = ids.astype(np.float64)
    if ids.dtype.kind != "f":
        return ids
    if not np.all((ids == np.round(ids)) & (np.abs(ids) < 2.0 ** (np.finfo(ids.dtype).nmant + 1))):
        raise InputError("an id of a vertex is missing, or has a fraction, or has lost digits as a float")
    return ids.astype(np.int64)


def _numbered(columns: list[NDArray[Any]]) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    filled = [ids for ids in columns if ids.size]
    is_one_kind = len({ids.dtype.kind for ids in filled}) == 1
    try:
        names, numbers = np.unique(np.concatenate(filled, dtype=None if is_one_kind else object), return_inverse=True)
    except TypeError:
        raise InputError(_MIXED_IDS) from None
    return names, np.split(numbers, np.cumsum([len(ids) for ids in columns])[:-1])


def _parsed(column: NDArray[Any]) -> NDArray[np.float64]:
    if column.dtype.kind not in "OUT":
        raise TypeError(f"they are {column.dtype}")
    return column.astype(np.float64)
