"""The state of a rounds() loop, which a checkpoint saves and a restart puts back into the same objects."""

import collections
import io
import pickle
import sys
import types
from typing import Any

from bsp._packing import PROTOCOL, is_ndarray
from bsp._refilling import can_refill, contents_of, members_of, refill


class State(types.SimpleNamespace):
    """Holds the variables of a Peer.rounds() loop as attributes, which a round may assign to."""

    __module__ = "bsp"


def _view(base: Any, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    return sys.modules["numpy"].ndarray(shape, dtype, base.ravel("K"), offset, strides)


def _as_view(array: Any) -> Any:
    """Returns how to pickle an array so that it is still a view of its base afterwards, or None if it need not be."""
    base = array.base
    if (
        not is_ndarray(base)
        or not base.flags.writeable
        or not base.flags.forc
        or base.dtype.hasobject
        or not array.size
    ):
        return None
    offset = array.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    return _view, (base, offset, array.shape, array.strides, array.dtype)


class LoopState:
    """The mutable objects that the state reaches as the loop is entered.

    Every attempt makes these again, in the same order. A checkpoint refers to them by number, so that a restart can
    refill them. Other variables that refer to them, and views of their arrays, then stay right.
    """

    def __init__(self, state: dict[str, object]) -> None:
        for name, value in state.items():
            if not can_refill(value):
                raise TypeError(
                    f"rounds() cannot restore {name}, of type {type(value).__name__}, in place; "
                    "make it an attribute of a bsp.State, and use it only as that attribute"
                )
        self._roots = [*state.values()]
        self._objects: list[object] = []
        self._numbers: dict[int, int] = {}
        self.replaced: dict[int, object] = {}
        """The objects that a restart replaces by copies, because it cannot refill them, by their ids."""
        waiting = collections.deque(self._roots)
        while waiting:
            value = waiting.popleft()
            if type(value) in (int, float, str) or id(value) in self._numbers or id(value) in self.replaced:
                continue
            if can_refill(value):
                self._numbers[id(value)] = len(self._objects)
                self._objects.append(value)
            else:
                self.replaced[id(value)] = value
            waiting.extend(members_of(value))

    def save(self) -> bytes:
        """Saves the contents of each object that the state still reaches."""
        from bsp._pickler import PeerPickler

        reached: set[int] = set()
        unsaved: list[int] = []
        numbers = self._numbers

        class Pickler(PeerPickler):
            def persistent_id(self, value: object) -> int | None:
                number = numbers.get(id(value))
                if number is not None and number not in reached:
                    reached.add(number)
                    unsaved.append(number)
                return number

            def reducer_override(self, value: object) -> Any:
                return (is_ndarray(value) and _as_view(value)) or super().reducer_override(value)

        stream = io.BytesIO()
        pickler = Pickler(stream, PROTOCOL)
        pickler.dump((len(self._objects), self._roots))
        while unsaved:
            number = unsaved.pop()
            pickler.dump((number, contents_of(self._objects[number])))
        return stream.getvalue()

    def restore(self, saved: bytes) -> None:
        objects = self._objects

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> object:
                return objects[number]

        # An object may be built from one that is refilled after it, as an iterator is from its list. The second pass
        # builds it again from the right contents.
        for _ in range(2):
            stream = io.BytesIO(saved)
            unpickler = Unpickler(stream)
            if unpickler.load()[0] != len(objects):
                raise RuntimeError("the code before rounds() has made other state than it did before the restart")
            loaded = []
            while stream.tell() < len(saved):
                loaded.append(unpickler.load())
            for number, contents in loaded:
                refill(objects[number], contents)
