"""Tables of edges whose columns have names."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsp._arrays import is_frame
from bsp._errors import InputError, warn
from bsp._frames import values_of

Column = Callable[[], NDArray[Any]]

_ROLES = {
    **dict.fromkeys(["source", "src", "from"], "source"),
    **dict.fromkeys(["target", "dst", "dest", "destination", "to"], "target"),
    **dict.fromkeys(["weight", "weights", "cost", "distance", "length"], "weight"),
}


def column_of(values: Any, name: str) -> NDArray[Any]:
    """NumPy would give the items of a list one type, which rounds long ids and turns numbers into text."""
    if is_frame(values) and values.ndim == 1:
        return values_of(values, name)
    is_plain = isinstance(values, list | tuple | set | frozenset)
    column = np.fromiter(values, object, len(values)) if is_plain else np.asarray(values)
    if column.ndim != 1:
        raise InputError(f"{name} must be a list or an array of one dimension")
    return column


def named_columns(table: Any) -> list[tuple[object, Column]] | None:
    """Returns the label of each column and a way to its values, or None if the columns of `table` have no names."""

    def reader(label: object, select: Callable[[], object]) -> tuple[object, Column]:
        return label, lambda: column_of(select(), f"column {label!r} of the edges")

    if is_frame(table) and table.ndim == 2:
        if len(table) > 1 and table.index.equals(table.columns) and not np.diagonal(table).astype(bool).any():
            raise InputError("the frame looks like an adjacency matrix, which must be sparse")
        # After a groupby, the ends of the edges are levels of the index.
        if levels := [name for name in table.index.names if _role_of(name) and name not in table.columns]:
            table = table.reset_index(levels)
        return [reader(label, lambda column=column: column) for label, column in table.items()]  # type: ignore[misc]
    labels = getattr(getattr(table, "dtype", None), "names", None) or getattr(table, "column_names", None)
    labels = labels or (table.keys() if isinstance(table, Mapping) else getattr(table, "columns", None))
    if labels is None:
        return None
    if isinstance(table, Mapping) and not {"source", "target"} <= {*map(_role_of, labels)}:
        raise InputError("a dict of edges needs the columns source and target")
    return [reader(label, lambda label=label: table[label]) for label in labels]  # type: ignore[misc]


def _role_of(label: object) -> str | None:
    return _ROLES.get(str(label).strip().lower())


def columns_by_role(columns: list[tuple[object, Column]], needs_weights: bool) -> dict[str, Column]:
    """Finds the source, the target and the weight by their names, or else by position where that leaves no doubt."""
    found: dict[str, Column] = {}
    unnamed = [column for label, column in columns if _role_of(label) is None]
    is_clear = True
    for label, column in columns:
        if role := _role_of(label):
            is_clear &= role not in found or (role == "weight" and not needs_weights)
            found.setdefault(role, column)
    ends = [end for end in ("source", "target") if end not in found]
    # With one end named, a column that is to spare could be the other end as well.
    spare = len(unnamed) - len(ends)
    is_clear &= spare == 0 or (spare > 0 and not ends) or (spare == 1 and not found)
    is_clear &= not needs_weights or "weight" in found or spare <= 1
    if not is_clear:
        labels = [label for label, _ in columns]
        raise InputError(f"name the columns of the edges source, target and weight, once each; they are {labels}")
    if spare and ends and str(columns[0][0]).lower() in ("id", "index", "edge_id", "time", "timestamp", "date"):
        warn(f"took the column {columns[0][0]!r} as one end of the edges; name the right ones source and target")
    roles = [*ends, *(["weight"] if needs_weights and "weight" not in found else [])]
    return found | dict(zip(roles, unnamed, strict=False))
