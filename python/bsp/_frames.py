"""pandas frames and series as matrices. Their index and their labels are ignored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsp._arrays import empty, matrix_of
from bsp._errors import InputError, warn

_BLOCK_BYTES = 2 << 20


def values_of(column: Any, name: str) -> NDArray[Any]:
    """Returns the values of a series, in NumPy's type for them if they have one of pandas' own."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return np.asarray(column)
    if (missing := np.flatnonzero(column.isna())).size:
        raise InputError(f"{name} has a missing value in row {missing[0]}")
    return np.asarray(column.to_numpy())


def _numbers_of(column: Any, name: str) -> NDArray[Any]:
    values = values_of(column, name)
    if values.dtype.kind not in "biuf" or column.dtype.name == "category":
        raise InputError(f"{name} holds {column.dtype}, and not real numbers; drop it, or convert it")
    return values


def _stacked(vectors: NDArray[Any], name: str) -> NDArray[Any]:
    rows = [np.asarray(vector) for vector in vectors]
    for number, row in enumerate(rows):
        if row.ndim != 1 or row.shape != rows[0].shape or row.dtype.kind not in "biuf":
            raise InputError(f"row {number} of {name} is not a vector of {rows[0].size} real numbers")
    matrix = empty((len(rows), rows[0].size), np.result_type(*{row.dtype for row in rows}))
    for target, row in zip(matrix, rows, strict=True):
        target[:] = row
    return matrix


def matrix_of_frame(frame: Any, name: str) -> NDArray[Any]:
    """A series is a vector, unless it holds a list or an array in each row, as embeddings are usually kept."""
    if frame.ndim == 1:
        holds_vectors = len(frame) > 0 and isinstance(frame.iloc[0], list | tuple | np.ndarray)
        return matrix_of(_stacked(values_of(frame, name), name) if holds_vectors else _numbers_of(frame, name), name)
    columns = [_numbers_of(column, f"column {label!r} of {name}") for label, column in frame.items()]
    matrix = empty(frame.shape, np.result_type(*{column.dtype for column in columns} or {np.dtype(float)}))
    for label, column in zip(frame.columns, columns, strict=True):
        is_rounded = column.dtype.kind in "iu" and matrix.dtype.kind == "f" and column.size
        if is_rounded and max(int(column.max()), -int(column.min())) > 2**53:
            warn(f"column {label!r} of {name} holds integers past 2**53, which are rounded to join the other columns")
    # Each column is spread over a block of rows that stays in the cache.
    height = max(1024, _BLOCK_BYTES // max(1, matrix[:1].nbytes))
    for top in range(0, len(matrix), height):
        for target, column in zip(matrix[top : top + height].T, columns, strict=True):
            target[:] = column[top : top + height]
    return matrix_of(matrix, name)
