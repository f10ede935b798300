"""Hands a graph to a shipped job, and turns the job's table into arrays with the caller's ids."""

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from bsp._arrays import is_frame
from bsp._edges import Edges
from bsp._errors import InputError
from bsp._files import read_records
from bsp._job import run_job
from bsp._loans import Loans, existing, is_path, stored_at
from bsp._options import TEXT_KEYWORDS, JobOptions, PathLike
from bsp._results import Stored


def _frame_of(**columns: Any) -> Any:
    import pandas as pd

    if any(map(is_path, columns.values())):
        raise ValueError("this result went to the file that `out` named")
    try:
        return pd.DataFrame(columns, copy=False)
    except UnicodeEncodeError:  # pandas' own strings hold only UTF-8.
        return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})


def _spelling(vertex: object) -> str:
    return os.fsdecode(vertex) if isinstance(vertex, bytes) else str(vertex)


class VertexValues(NamedTuple):
    """The result of a graph job, in the order of the vertices. `pandas.Series(values, vertices)` labels it."""

    vertices: Stored
    values: Stored

    def to_frame(self, name: str = "value") -> Any:
        """Returns a pandas frame with the columns `vertex` and `name`."""
        return _frame_of(vertex=self.vertices, **{name: self.values})


class Communities(NamedTuple):
    """The result of louvain(). Each value is the least id in the vertex's community."""

    vertices: Stored
    values: Stored
    modularity: float

    def to_frame(self, name: str = "community") -> Any:
        """Returns a pandas frame with the columns `vertex` and `name`."""
        return _frame_of(vertex=self.vertices, **{name: self.values})


class Forest(NamedTuple):
    """The result of msf(), with an entry for each edge."""

    source: Stored
    target: Stored
    weight: Stored

    def to_frame(self) -> Any:
        """Returns a pandas frame with these three columns."""
        return _frame_of(**self._asdict())


class GraphOptions(JobOptions, total=False):
    """The keywords of every graph job."""

    vertices: object
    """Vertices that may have no edge, as a path, an array or a list."""
    undirected: bool
    adjacency: bool
    metis: bool
    ids: Literal["auto", "numbers", "text"] | None
    """What a file calls its vertices."""
    iterations: int | None
    """For pagerank, cdlp, bfs, sssp and wcc."""
    top: int | None
    """With `quiet=False`, the job prints this many of the leading results."""
    out: PathLike | None
    """A path for the result as a table, such as a `.csv` or a `.parquet` file. The arrays are then that Path."""


class GraphJob(Loans):
    """One job, from its inputs to its results. Its `keywords` may be changed until run()."""

    def __init__(
        self, app: str, graph: Any, options: Mapping[str, Any], weights: Literal["unused", "noted", "needed"]
    ) -> None:
        """A job whose weights are "noted" gets them only so that it can say that it ignores them."""
        super().__init__()
        self._app = app
        self.keywords: dict[str, Any] = dict(options)
        self._out = self.keywords.pop("out", None)
        self._graph, self._weights = graph, weights
        self._words: list[str] = []
        self._folder: Path | None = None
        self._files_of_caller: list[str] = []
        self._own_tables: list[Path] = []
        # They are kept only if the job gets the positions of names, and not the names themselves.
        self._numbered: Edges | None = None
        self.figures: dict[str, Any] = {}

    def add_graph(self) -> None:
        vertices = self.keywords.pop("vertices", None)
        paths = [self._graph] if is_path(self._graph) else self._graph
        if isinstance(paths, list | tuple) and paths and all(map(is_path, paths)):
            self._words = [f"--edges={self._file(path)}" for path in paths]
        else:
            edges = Edges(self._graph, None if is_path(vertices) else vertices, self._weights == "needed")
            self.keywords["undirected"] = self.keywords.get("undirected") or edges.is_undirected
            vertices = self._add_edges(edges, vertices)
        if is_path(vertices):
            self.keywords["vertices"] = self._file(vertices)
        elif vertices is not None and np.asarray(vertices).dtype.kind in "OSUT":
            self.keywords["vertices"] = self._table("vertices", ["id"], ([_spelling(vertex)] for vertex in vertices))
        elif vertices is not None:
            self.keywords["vertices"] = self.matrix(vertices, "vertices")

    def _add_edges(self, edges: Edges, vertices: Any) -> Any:
        """Returns the vertices that go with them."""
        weights = None if self._weights == "unused" else edges.weights
        ends, own_vertices = edges.ends, edges.vertices
        if edges.names is not None and self._out is None and not is_path(vertices):
            self._numbered = edges
        elif edges.names is not None:
            # A file has the names themselves, so the job must see those.
            names = edges.names
            if names.dtype.kind not in "iu":
                names = np.array([*map(_spelling, names)], dtype=object)
                if len({*names}) != len(names):
                    raise InputError("two vertices, such as 1 and '1', would have the same name in a file")
            ends = names[ends]
            own_vertices = None if own_vertices is None else names[own_vertices]
        if edges.names is not None and ends.dtype.kind not in "iu":
            rows = zip(
                ends[:, 0], ends[:, 1], *([] if weights is None else [weights.astype(float).tolist()]), strict=True
            )
            header = ["source", "target", "weight"][: 2 if weights is None else 3]
            self._words = [f"--edges={self._table('edges', header, rows)}"]
            self.keywords["ids"] = "text"
        else:
            self._words = [f"--edges={self.matrix(ends, 'edges')}"]
            if weights is not None:
                self.keywords["edge_weights"] = self.matrix(weights, "weights")
        return vertices if is_path(vertices) else own_vertices

    def _table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Path:
        """Returns the path of a CSV file that lasts as long as the job."""
        if self._folder is None:
            import tempfile

            self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=self.keywords.get("scratch_dir"))))
        path = self._folder / f"{name}.csv"
        with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(header)
            writer.writerows(rows)
        self._own_tables.append(path)
        return path

    def _file(self, path: PathLike) -> str:
        self._files_of_caller.append(existing(path))
        return self._files_of_caller[-1]

    def _start(self) -> Any:
        """The keywords for text are about the caller's files, and must not reach the job's own tables."""
        if self._own_tables:
            for keyword in TEXT_KEYWORDS & self.keywords.keys():
                if (value := self.keywords[keyword]) is not None and not isinstance(value, Mapping):
                    self.keywords[keyword] = dict.fromkeys(self._files_of_caller, value)
            self.keywords["header_row"] = {
                **(self.keywords.get("header_row") or {}),
                **dict.fromkeys(self._own_tables, True),
            }
        return run_job(f"bsp/{self._app}", self.keywords, self, self._words)

    def vertex(self, vertex: Any, role: str) -> Any:
        """Returns what the job calls one of the caller's vertices."""
        if self._numbered is not None:
            return self._numbered.number_of(vertex, role)
        if vertex is None or (np.ndim(vertex) != 0 and not isinstance(vertex, tuple)):
            raise InputError(f"{role} must be one vertex, and not {vertex!r}")
        return _spelling(vertex)

    def vertex_weights(self, given: Any, name: str) -> str:
        """Takes a path, a dict or a series from vertices to weights, or a list of vertices. Returns a path."""
        if is_path(given):
            if self._numbered is not None:
                raise InputError(
                    f"with ids that are text or negative, `{name}` must be a dict or a list, and not a path"
                )
            return self._file(given)
        if isinstance(given, np.ndarray) and given.dtype.kind in "fb":
            raise InputError(f"an array in `{name}` lists vertices; give their weights as a dict or a series")
        pairs = given.items() if isinstance(given, Mapping) or is_frame(given) else ((vertex, 1) for vertex in given)
        rows = [(str(self.vertex(vertex, f"in `{name}`,")), float(weight)) for vertex, weight in pairs]
        return str(self._table(name, ["id", "weight"], rows))

    def run(self) -> tuple[Any, Any]:
        """Returns the keys, with the caller's ids, and the values. With `out`, both are that path."""
        output = self.keywords["output"] = self.output(self._out, "values", ".rows")
        self.figures = self._start().figures
        if self._out is not None:
            return stored_at(output), stored_at(output)
        keys, values = read_records(self.path_of(output))
        return self.named(keys), values

    def store(self) -> Stored:
        output = self.keywords["output"] = self.output(self._out, "graph")
        self._start()
        return stored_at(output)

    def named(self, ids: Any) -> Any:
        """Returns the caller's ids for those of the job."""
        if self._out is not None:
            return ids
        if isinstance(ids, list):
            return np.array(ids, dtype=object)
        if self._numbered is not None and self._numbered.names is not None:
            return self._numbered.names[ids]
        # Unsigned integers turn into floats when they meet signed ones.
        return ids.view(np.int64) if ids.dtype == np.uint64 and ids.max(initial=0) < 2**63 else ids
