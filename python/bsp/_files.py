"""Reading and writing files in the caller's own process."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bsp import _native
from bsp._arrays import available_memory, described, dtype_named, matrix_of, threads, type_name, view_of
from bsp._errors import InputError
from bsp._loans import existing, writable
from bsp._options import PathLike, columns_text


def _one_of(keyword: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"`{keyword}` must be one of {', '.join(map(repr, choices))}, and not {value!r}")


def read(
    path: PathLike,
    *,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    header_row: bool | None = None,
    label_column: bool | None = None,
    columns: str | Sequence[str | int] | None = None,
    empty_cells: Literal["nan", "skip"] | None = None,
    skip_lines: int = 0,
    verify: bool = True,
    quiet: bool = False,
) -> NDArray[Any]:
    """Returns the matrix in a file of any format, or in a directory of parts, as a read-only array.

    `path` may be a URL, and `FILE:NAME` picks one of a file's arrays. The result has the file's dtype, except that
    booleans come as uint8. It is mapped if the format allows that, and otherwise decoded. A job reads the array where
    it lies in both cases.
    `verify=False` spares the pass over a `.rows` file that checks it for damage.

    The layout of text is worked out from the file, unless the keywords give it. `columns` is a list of names or of
    positions from 0. What was taken for a header or for labels is noted on stderr, unless `quiet` is set.
    """
    separator = {"tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or not separator.isascii()):
        raise InputError(f"`separator` must be one character, and not {separator!r}")
    _one_of("decimal", decimal, [".", ",", None])
    _one_of("empty_cells", empty_cells, ["nan", "skip", None])
    _one_of("header_row", header_row, [True, False, None])
    _one_of("label_column", label_column, [True, False, None])
    if skip_lines < 0:
        raise InputError(f"`skip_lines` must be at least 0, and not {skip_lines}")
    are_nan = None if empty_cells is None else empty_cells == "nan"
    chosen = "" if columns is None else columns_text(columns)
    layout = _native.TextLayout(separator, decimal, header_row, label_column, skip_lines, are_nan, chosen)
    memory, window, notes = _native.read_matrix(existing(path), layout, verify, available_memory() // 2, threads())
    for note in [] if quiet else notes:
        print(f"bsp: note: {note}", file=sys.stderr)
    return view_of(memory, window)


def write(
    path: PathLike,
    x: object,
    *,
    dtype: DTypeLike | None = None,
    seq_class: Literal["hama", "mahout"] = "hama",
    seq_codec: Literal["none", "zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"] = "none",
    seq_unit: Literal["block", "record"] = "block",
) -> None:
    """Writes a matrix or a vector in the format that the extension names. The file appears whole or not at all.

    It keeps the dtype of `x` where the format has types, unless `dtype` names another. A value that does not fit raises
    ValueError. Of a frame it writes the values, and not the labels.
    """
    _one_of("seq_class", seq_class, ["hama", "mahout"])
    _one_of("seq_codec", seq_codec, ["none", "zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"])
    _one_of("seq_unit", seq_unit, ["block", "record"])
    target = writable(path)
    _array, window = described(matrix_of(x, "x"))
    stored = window.type if dtype is None else type_name(dtype)
    _native.write_matrix(target, window, stored, seq_class == "mahout", seq_codec, seq_unit == "record", threads())


def read_records(path: PathLike) -> tuple[Any, Any]:
    """Returns the keys and the values of a `.rows` or `.seq` file of records, as arrays of numbers or as lists."""
    key_type, keys, value_type, values = _native.read_records(existing(path))

    def column(name: str, contents: Any) -> Any:
        if isinstance(contents, list):
            return contents
        if name.startswith("tuple<"):  # Two numbers of one type, such as the ends of an edge.
            return np.frombuffer(contents, dtype_named(name[-4:-1])).reshape(-1, 2)
        return np.frombuffer(contents, bool if name == "bool" else dtype_named(name))

    return column(key_type, keys), column(value_type, values)
