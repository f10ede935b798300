"""The state of a rounds() loop, which a checkpoint saves and a restart puts back into the same objects."""

import collections
import io
import pickle
import random
import sys
import types
from collections.abc import Iterable
from typing import Any

from bsp._packing import PROTOCOL, is_array


class State(types.SimpleNamespace):
    """Holds the variables of a Peer.rounds() loop as attributes, which a round may assign to."""

    __module__ = "bsp"


def _generator_of(value: Any) -> Any:
    """Returns the bit generator behind one of NumPy's random generators, or None."""
    numpy_random = sys.modules.get("numpy.random")
    return value.bit_generator if numpy_random is not None and isinstance(value, numpy_random.Generator) else None


def _is_old_generator(value: object) -> bool:
    numpy_random = sys.modules.get("numpy.random")
    return isinstance(value, random.Random) or (numpy_random is not None and type(value) is numpy_random.RandomState)


def _is_plain_object(value: object) -> bool:
    """Tells an instance all of whose state lies in its attributes, as far as pickle knows."""
    kind = type(value)
    if kind in (State, types.SimpleNamespace):
        return True
    hooks = ["__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__slots__"]
    is_ordinary = all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in hooks)
    return is_ordinary and kind.__new__ is object.__new__ and hasattr(value, "__dict__")


_CONTAINERS = {list, dict, set, bytearray, collections.deque}
_CONTAINERS |= {collections.Counter, collections.OrderedDict, collections.defaultdict}


def _can_refill(value: object) -> bool:
    if type(value) in _CONTAINERS or is_array(value):
        return True
    return _generator_of(value) is not None or _is_old_generator(value) or _is_plain_object(value)


def _contents(value: Any) -> object:
    """Returns a shallow copy of what an object holds."""
    if is_array(value):
        return value.view(sys.modules["numpy"].ndarray) if value.flags.writeable else None
    if type(value) in _CONTAINERS:
        return [*value.items()] if isinstance(value, dict) else bytes(value) if type(value) is bytearray else [*value]
    if generator := _generator_of(value):
        return generator.state
    return value.__reduce__()[2] if _is_old_generator(value) else dict(vars(value))


def _refill(value: Any, contents: Any) -> None:
    if is_array(value):
        if contents is not None:
            sys.modules["numpy"].copyto(value, contents.reshape(value.shape), casting="no")
    elif isinstance(value, dict):
        value.clear()
        for key, item in contents:
            value[key] = item
    elif type(value) in _CONTAINERS:
        value.clear()
        (value.update if type(value) is set else value.extend)(contents)
    elif generator := _generator_of(value):
        generator.state = contents
    elif _is_old_generator(value):
        value.__setstate__(contents)
    else:
        vars(value).clear()
        vars(value).update(contents)


def _members(value: Any) -> Iterable[object]:
    """A set is not entered, because its order may differ in the next attempt."""
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | collections.deque):
        return value
    return vars(value).values() if _is_plain_object(value) else ()


class LoopState:
    """The mutable objects that the state reaches as the loop is entered.

    Every attempt makes these again, in the same order. A checkpoint refers to them by number, so that a restart can
    refill them. Other variables that refer to them, and views of their arrays, then stay right.
    """

    def __init__(self, state: dict[str, object]) -> None:
        for name, value in state.items():
            if not _can_refill(value):
                raise TypeError(
                    f"rounds() cannot restore {name}, of type {type(value).__name__}, in place; "
                    "make it an attribute of a bsp.State, and give that"
                )
        self._objects: list[object] = []
        self._numbers: dict[int, int] = {}
        waiting = collections.deque(state.values())
        while waiting:
            value = waiting.popleft()
            if type(value) in (int, float, str) or id(value) in self._numbers:
                continue
            if _can_refill(value):
                self._numbers[id(value)] = len(self._objects)
                self._objects.append(value)
            waiting.extend(_members(value))
        self._roots = [*state.values()]

    def save(self) -> bytes:
        """Saves the contents of each object that the state still reaches."""
        from bsp._pickler import PeerPickler

        reached: dict[int, None] = {}
        unsaved: list[int] = []
        numbers = self._numbers

        class Pickler(PeerPickler):
            def persistent_id(self, value: object) -> int | None:
                number = numbers.get(id(value))
                if number is not None and number not in reached:
                    reached[number] = None
                    unsaved.append(number)
                return number

        stream = io.BytesIO()
        pickler = Pickler(stream, PROTOCOL)
        pickler.dump((len(self._objects), self._roots))
        while unsaved:
            number = unsaved.pop()
            pickler.dump((number, _contents(self._objects[number])))
        return stream.getvalue()

    def restore(self, saved: bytes) -> None:
        objects = self._objects

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> object:
                return objects[number]

        stream = io.BytesIO(saved)
        unpickler = Unpickler(stream)
        if unpickler.load()[0] != len(objects):
            raise RuntimeError("the code before rounds() has made other state than it did before the restart")
        while stream.tell() < len(saved):
            number, contents = unpickler.load()
            _refill(objects[number], contents)


class Bindings:
    """Notices when a loop assigns to a variable that held some of its state, which a checkpoint would then miss."""

    def __init__(self, frame: types.FrameType, state: Iterable[object]) -> None:
        self._frame = frame
        wanted = {id(value) for value in state}
        self._variables = {name: value for name, value in frame.f_locals.items() if id(value) in wanted}

    def require_unchanged(self) -> None:
        now = self._frame.f_locals
        for name, value in self._variables.items():
            if now.get(name) is not value:
                raise RuntimeError(
                    f"a round has assigned to {name}, so a checkpoint would miss its new value; "
                    f"change it in place, as with {name}[...] = or +=, or make it an attribute of a bsp.State"
                )
