"""The ways in which two values become one, for the collectives and for the channels that combine."""

import operator
import sys
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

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
    return bool(shapes)


def counted(value: Any) -> Any:
    """NumPy adds booleans with `or`, but their sum should count them."""
    return value.astype("int64") if getattr(getattr(value, "dtype", None), "kind", "") == "b" else value


def _add(left: Any, right: Any) -> Any:
    _has_arrays(left, right)
    return counted(left) + counted(right)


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


def resolved(fold: Fold) -> tuple[str, Function]:
    """Returns the name by which the peers compare their folds, and the function of two values."""
    if isinstance(fold, str):
        if fold not in BUILT_IN:
            raise ValueError(f'a fold is "sum", "min", "max" or a function of two values, and not {fold!r}')
        return fold, BUILT_IN[fold]
    if not callable(fold):
        raise TypeError(f'a fold is "sum", "min", "max" or a function of two values, and not {fold!r}')
    # Some of these would take their second argument for a start or an axis.
    name = getattr(fold, "__name__", type(fold).__name__)
    if name in _NUMPY_FOLDS and getattr(sys.modules.get("numpy"), name, None) is fold:
        return _NUMPY_FOLDS[name], BUILT_IN[_NUMPY_FOLDS[name]]
    for known, meaning in _PYTHON_FOLDS:
        if fold is known:
            return meaning, BUILT_IN[meaning]
    return f"{name}()", fold
