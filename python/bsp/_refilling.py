"""Which objects a restart can refill in place, and how their contents are taken out and put back."""

import collections
import copyreg
import random
import sys
import types
from collections.abc import Iterable
from typing import Any

from bsp._packing import is_ndarray

_CONTAINERS = {list, dict, set, bytearray, collections.deque}
_CONTAINERS |= {collections.Counter, collections.OrderedDict, collections.defaultdict}


def _generator_in(value: Any) -> Any:
    """Returns the object whose __reduce__() has the state of a random generator, or None for any other value."""
    numpy_random = sys.modules.get("numpy.random")
    if numpy_random is not None and isinstance(value, numpy_random.Generator):
        return value.bit_generator
    is_old = numpy_random is not None and type(value) is numpy_random.RandomState
    return value if is_old or isinstance(value, random.Random) else None


def is_instance_with_attributes(value: object) -> bool:
    """Tells an object that pickle would make empty and then fill, so that filling this one does as well."""
    kind = type(value)
    if isinstance(value, types.SimpleNamespace):
        return True
    is_ordinary = kind.__reduce_ex__ is object.__reduce_ex__ and kind.__reduce__ is object.__reduce__
    has_attributes = hasattr(value, "__dict__") or bool(_slots_of(value))
    return is_ordinary and kind.__new__ is object.__new__ and has_attributes


def _slots_of(value: object) -> list[str]:
    names: list[str] = copyreg._slotnames(type(value))  # type: ignore[attr-defined]
    return names


def _chooses_its_state(value: object) -> bool:
    return any("__getstate__" in vars(kind) for kind in type(value).__mro__[:-1])


def attributes_of(value: object) -> dict[str, object]:
    slots = {name: getattr(value, name) for name in _slots_of(value) if hasattr(value, name)}
    return {**getattr(value, "__dict__", {}), **slots}


def can_refill(value: object) -> bool:
    if type(value) in _CONTAINERS or is_ndarray(value):
        return True
    return _generator_in(value) is not None or is_instance_with_attributes(value)


class _Entries:
    """Is pickled as a new array, and never as a view of the one that it is about to refill."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __reduce_ex__(self, protocol: Any) -> Any:
        return sys.modules["numpy"].asarray(self._array).__reduce_ex__(protocol)


def contents_of(value: Any) -> object:
    """Returns what an object holds. The objects among that are not copied."""
    if is_ndarray(value):
        return _Entries(value) if value.flags.writeable else None
    if type(value) in _CONTAINERS:
        return [*value.items()] if isinstance(value, dict) else bytes(value) if type(value) is bytearray else [*value]
    if (generator := _generator_in(value)) is not None:
        return generator.__reduce__()[2]
    if hasattr(value, "__setstate__"):
        state = value.__getstate__()
        return dict(state) if type(state) is dict else state
    return dict(value.__getstate__()) if _chooses_its_state(value) else attributes_of(value)


def refill(value: Any, contents: Any) -> None:
    """Undoes contents_of()."""
    if is_ndarray(value):
        if contents is not None:
            sys.modules["numpy"].copyto(value, contents.reshape(value.shape), casting="no")
    elif type(value) in _CONTAINERS:
        value.clear()
        if isinstance(value, dict):
            for key, item in contents:
                value[key] = item
        else:
            (value.update if type(value) is set else value.extend)(contents)
    elif (generator := _generator_in(value)) is not None:
        generator.__setstate__(contents)
    elif hasattr(value, "__setstate__"):
        value.__setstate__(contents)
    else:
        # What a class leaves out of its own state, such as a lock, stays as it is.
        if not _chooses_its_state(value):
            for name in attributes_of(value).keys() - contents.keys():
                object.__delattr__(value, name)
        for name, item in contents.items():
            if name in _slots_of(value):
                object.__setattr__(value, name, item)
            else:
                vars(value)[name] = item


def members_of(value: Any) -> Iterable[object]:
    """Returns the objects that `value` refers to. A set is not entered, since a restart may change its order."""
    if isinstance(value, dict):
        return [*value.keys(), *value.values()]
    if isinstance(value, list | tuple | collections.deque):
        return value
    if is_ndarray(value):
        return [value.base] if is_ndarray(value.base) else []
    return attributes_of(value).values() if is_instance_with_attributes(value) else ()
