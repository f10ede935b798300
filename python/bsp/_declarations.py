"""What the `inputs` and the `outputs` of bsp.run() can be."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

PathLike: TypeAlias = str | os.PathLike[str]

_STORED_NAMES: dict[type, str] = {int: "i64", float: "f64", str: "string", list: "vector<f64>"}


@dataclass(frozen=True)
class Matrix:
    """An output of one or two dimensions, which the peers' calls of Peer.write_block() must cover exactly once.

    The extension of `path` names the format. With no path, the result is an array.
    """

    shape: int | tuple[int, ...]
    dtype: DTypeLike = "float64"
    path: PathLike | None = None


@dataclass(frozen=True)
class Lines:
    """Lines of text. An input is a file, a directory or a list of them, which the peers split among themselves.

    An output is in the order of the peers. With no path, the result is a list of str.
    """

    path: PathLike | Sequence[PathLike] | None = None


@dataclass(frozen=True)
class Records:
    """Keys with values, in `.rows` or `.seq` files or in text with a tab between them. Paths are as for Lines.

    `key` is int, float or str, and `value` is one of those or else list, for a list of floats. An output is sorted by
    key. With no path, the result is a list of `(key, value)`.
    """

    key: type
    value: type
    path: PathLike | Sequence[PathLike] | None = None

    def __post_init__(self) -> None:
        if self.key not in (int, float, str) or self.value not in _STORED_NAMES:
            raise TypeError("the key of records is int, float or str, and the value is one of those or list")


def stored_names(records: Records) -> tuple[str, str]:
    """Returns what a `.rows` file calls the types of the key and of the value."""
    return _STORED_NAMES[records.key], _STORED_NAMES[records.value]
