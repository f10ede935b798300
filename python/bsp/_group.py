"""The calls that all members of a group make together."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeVar, overload

from bsp import _folds
from bsp._folds import Fold
from bsp._packing import is_array

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bsp._native import Session

T = TypeVar("T")

# Below this size, the members gain nothing by sharing the work of a fold.
_LEAST_SHARED_BYTES = 16 << 10
_ENTRY_TYPES = {
    f"{order}{kind}{size}": f"{kind}{8 * size}"
    for order, kinds, sizes in [("|", "iu", [1]), ("<", "iu", [2, 4, 8]), ("<", "f", [4, 8])]
    for kind in kinds
    for size in sizes
}


class _Outline(NamedTuple):
    """Stands for a large array while the members find out whether theirs are all alike. If not, `dtype` is empty."""

    dtype: str
    shape: tuple[int, ...]


def _fold_or_compare(function: _folds.Function, left: object, right: object) -> object:
    if type(left) is not _Outline and type(right) is not _Outline:
        return function(left, right)
    return left if type(left) is type(right) and left == right else _Outline("", ())


_WITH_OUTLINES = {name: functools.partial(_fold_or_compare, function) for name, function in _folds.BUILT_IN.items()}


def _items_of(values: Iterable[T]) -> list[T]:
    if isinstance(values, Mapping | Set) or hasattr(values, "columns"):
        raise TypeError(
            f"the values must be a sequence, with an item for each place, and not a {type(values).__name__}"
        )
    return [*values]


def _owned(total: Any) -> Any:
    """The result of a fold belongs to its member, so an array is made writable."""
    return total.copy() if is_array(total) else total


class Collectives:
    """The collectives of a Group. A Peer has them too, for the group of all peers.

    Every member must make the same call, with the same `root` and `fold`, and each call blocks until all have made it.
    A value is an array or any object that can be pickled. Arrays from a member arrive as messages do, and the result
    of a fold is a new array.

    A fold is "sum", "min", "max" or a function of two values, which must be associative. The first three work on arrays
    entry by entry, and on other objects with `+` and `<`. Values are folded in the order of the members, so the result
    has the same bits on every member and in every run.
    """

    index: int
    """This member's number, from 0 to `count` - 1."""
    count: int
    """The number of members."""

    def __init__(self, session: Session, number: int) -> None:
        self._session = session
        self._number = number
        self.index, self._peers, self._name = session.describe_group(number)
        self.count = len(self._peers)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} belongs to its process, so it cannot be sent, returned or saved")

    def barrier(self) -> None:
        """Returns once every member has called it. Unlike Peer.sync(), it delivers no messages."""
        self._session.barrier(self._number)

    def broadcast(self, value: Any = None, root: int = 0) -> Any:
        """Returns the `value` that member `root` gave. The values of the others are ignored."""
        return self._session.broadcast(self._number, value if self.index == root else None, root)

    def gather(self, value: T, root: int = 0) -> list[T]:
        """Returns every member's `value`, in order, at `root`, and an empty list at the others."""
        return self._session.gather(self._number, value, root)

    def all_gather(self, value: T) -> list[T]:
        """Returns every member's `value`, in order, at every member."""
        return self._session.all_gather(self._number, value, 0)

    def scatter(self, values: Iterable[Any] | None = None, root: int = 0) -> Any:
        """Returns `values[index]` of member `root`, which must give one value for each member."""
        return self._session.scatter(
            self._number, [] if values is None or self.index != root else _items_of(values), root
        )

    def all_to_all(self, values: Iterable[T]) -> list[T]:
        """Sends `values[m]` to member m, and returns what each member sent to this one, in order."""
        return self._session.all_to_all(self._number, _items_of(values), 0)

    def reduce(self, value: Any, fold: Fold = "sum", root: int = 0) -> Any:
        """Returns the fold of every member's `value` at `root`, and None at the others."""
        return _owned(self._session.reduce(self._number, *self._term(value, fold), root))

    def all_reduce(self, value: Any, fold: Fold = "sum", out: NDArray[Any] | None = None) -> Any:
        """Returns the fold of every member's `value`, at every member.

        The members share the work of "sum", "min" and "max" on large arrays. With `out`, which may be `value`, the
        result goes into that array.
        """
        value, name, function = self._term(value, fold)
        if name not in _WITH_OUTLINES:
            total = self._session.all_reduce(self._number, value, name, function, 0)
        else:
            is_large = is_array(value) and value.nbytes >= _LEAST_SHARED_BYTES and value.dtype.str in _ENTRY_TYPES
            offered = _Outline(value.dtype.str, value.shape) if is_large else value
            total = self._session.all_reduce(self._number, offered, name, _WITH_OUTLINES[name], 0)
            if type(total) is _Outline and total.dtype:
                return self._all_reduce_entries(value, name, out)
            if type(total) is _Outline:
                total = self._session.all_reduce(self._number, value, name, function, 0)
        return _owned(total) if out is None else _stored(total, out)

    def reduce_scatter(self, values: Any, fold: Fold = "sum") -> Any:
        """Folds each item of a list, or each row of an array, over all members, and returns this member's part."""
        name, function, prepare = _folds.resolved(fold)
        if not is_array(values):
            terms = [*map(prepare, _items_of(values))]
            return [*map(_owned, self._session.reduce_scatter(self._number, terms, name, function))]
        rows = prepare(values)
        parts = [self._part(rows, member) for member in range(self.count)]
        return _owned(self._session.reduce_scatter(self._number, parts, name, function)[0])

    def scan(self, value: Any, fold: Fold = "sum") -> Any:
        """Returns the fold of the values of the members from 0 up to and including this one."""
        return _owned(self._session.scan(self._number, *self._term(value, fold), 0))

    def exclusive_scan(self, value: Any, fold: Fold = "sum") -> Any:
        """Returns the fold of the values of the members before this one, which is None at member 0."""
        return _owned(self._session.exclusive_scan(self._number, *self._term(value, fold), 0))

    @staticmethod
    def _term(value: object, fold: Fold) -> tuple[Any, str, _folds.Function]:
        name, function, prepare = _folds.resolved(fold)
        return prepare(value), name, function

    def _all_reduce_entries(self, value: NDArray[Any], fold: str, out: NDArray[Any] | None) -> NDArray[Any]:
        numpy = sys.modules["numpy"]
        value = numpy.ascontiguousarray(value)
        fits = out is not None and (out.dtype, out.shape) == (value.dtype, value.shape) and out.flags.carray
        is_direct = fits and (out is value or not numpy.may_share_memory(out, value))
        totals: NDArray[Any] = out if out is not None and is_direct else numpy.empty_like(value)
        self._session.all_reduce_entries(self._number, value, totals, _ENTRY_TYPES[value.dtype.str], fold)
        return totals if out is None or is_direct else _stored(totals, out)

    def _part(self, whole: Any, member: int) -> Any:
        items = range(whole) if hasattr(whole, "__index__") and not getattr(whole, "ndim", 0) else whole
        least, longer = divmod(items.shape[0] if hasattr(items, "shape") else len(items), self.count)
        start = member * least + min(member, longer)
        return items[start : start + least + (member < longer)]


def _stored(total: object, out: NDArray[Any]) -> NDArray[Any]:
    numpy = sys.modules["numpy"]
    if numpy.shape(total) != out.shape:
        raise ValueError(f"the fold has the shape {numpy.shape(total)}, and `out` has {out.shape}")
    numpy.copyto(out, total)
    return out


Sliceable = TypeVar("Sliceable", bound="Sequence[Any] | NDArray[Any]")


class Group(Collectives):
    """Some of a job's peers, with their own numbering and their own collectives. MPI calls it a communicator.

    A checkpoint does not hold groups. Make them before Peer.rounds(), where a restart makes them again.
    """

    @property
    def name(self) -> str:
        """What errors, reports and traces call the group."""
        return self._name

    @property
    def peers(self) -> list[int]:
        """The index among all peers of each member, as Peer.send() takes it."""
        return [*self._peers]

    def split(self, colour: int, key: int = 0, label: str = "") -> Group:
        """A collective that returns the group of the members that gave the same `colour`, numbered by `key`."""
        number = self._session.split(self._number, operator.index(colour), operator.index(key), label)
        return Group(self._session, number)

    @overload
    def part(self, whole: Sliceable) -> Sliceable: ...  # type: ignore[overload-overlap]
    @overload
    def part(self, whole: SupportsIndex) -> range: ...
    def part(self, whole: Any) -> Any:
        """Returns this member's slice of a sequence or an array, or of `range(whole)` for a number."""
        return self._part(whole, self.index)

    def __repr__(self) -> str:
        return f"<member {self.index} of {self.count} in {self.name}>"
