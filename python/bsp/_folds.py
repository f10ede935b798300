"""The ways in which two values become one, for the collectives and for the channels that combine."""

import operator
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

Function: TypeAlias = Callable[[Any, Any], Any]
Fold: TypeAlias = Literal["sum", "min", "max"] | Callable[..., Any]


def _has_arrays(left: object, right: object) -> bool:
    """Raises ValueError for two arrays whose shapes differ, which NumPy might broadcast against each other."""
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return False
    shapes = [value.shape for value in (left, right) if isinstance(value, numpy.ndarray)]
    if len(shapes) == 2 and shapes[0] != shapes[1] and all(shapes):
        raise ValueError(f"cannot fold arrays of the shapes {shapes[0]} and {shapes[1]}")
    return any(getattr(value, "ndim", 0) for value in (left, right)) or bool(shapes)


def _counted(value: Any) -> Any:
    """NumPy and pandas add booleans with `or`, but their sum should count them."""
    if hasattr(value, "select_dtypes"):
        return value.astype(dict.fromkeys(value.select_dtypes(bool).columns, "int64"))
    return value.astype("int64") if getattr(getattr(value, "dtype", None), "kind", "") == "b" else value


def _unchanged(value: Any) -> Any:
    return value


def _for_numpy(value: Any) -> Any:
    """NumPy's functions take a list for an array."""
    return sys.modules["numpy"].asarray(value) if isinstance(value, list | tuple) else value


def _counted_for_numpy(value: Any) -> Any:
    return _counted(_for_numpy(value))


def _add(left: Any, right: Any) -> Any:
    _has_arrays(left, right)
    return left + right


def _least(left: Any, right: Any) -> Any:
    if _has_arrays(left, right):
        return sys.modules["numpy"].minimum(left, right)
    return right if right < left or right != right else left


def _greatest(left: Any, right: Any) -> Any:
    if _has_arrays(left, right):
        return sys.modules["numpy"].maximum(left, right)
    return right if left < right or right != right else left


BUILT_IN: dict[str, Function] = {"sum": _add, "min": _least, "max": _greatest}
_PYTHON_FOLDS: list[tuple[object, str]] = [(sum, "sum"), (operator.add, "sum"), (min, "min"), (max, "max")]
_NUMPY_FOLDS = {
    **dict.fromkeys(["add", "sum"], "sum"),
    **dict.fromkeys(["minimum", "min", "amin"], "min"),
    **dict.fromkeys(["maximum", "max", "amax"], "max"),
}


class Resolved(NamedTuple):
    name: str
    """The peers compare their folds by it."""
    function: Function
    prepare: Callable[[Any], Any]
    """Each value passes through it before it is folded, even if it is the only one."""


_BY_NAME = {name: Resolved(name, BUILT_IN[name], _counted if name == "sum" else _unchanged) for name in BUILT_IN}


def resolved(fold: Fold) -> Resolved:
    if isinstance(fold, str) and fold in _BY_NAME:
        return _BY_NAME[fold]
    if not callable(fold):
        kind = ValueError if isinstance(fold, str) else TypeError
        raise kind(f'a fold is "sum", "min", "max" or a function of two values, and not {fold!r}')
    # Some of these would take their second argument for a start or an axis.
    name = getattr(fold, "__name__", type(fold).__name__)
    if name in _NUMPY_FOLDS and getattr(sys.modules.get("numpy"), name, None) is fold:
        meaning = _NUMPY_FOLDS[name]
        return _BY_NAME[meaning]._replace(prepare=_counted_for_numpy if meaning == "sum" else _for_numpy)
    for known, meaning in _PYTHON_FOLDS:
        if fold is known:
            return _BY_NAME[meaning]
    return Resolved(f"{name}()", fold, _unchanged)
