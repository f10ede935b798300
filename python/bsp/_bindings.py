"""Notices the ways of using a variable in a rounds() loop that a restart would get wrong without a word."""

import dis
import enum
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from bsp._refilling import attributes_of, is_instance_with_attributes

_NEVER_CHANGED = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, enum.Enum, tuple, type(None))


class _Variable(NamedTuple):
    name: str
    read: Callable[[], object]
    first_value: object

    def has_changed(self) -> bool:
        return self.read() is not self.first_value


def _variables_of(frame: types.FrameType, state: Mapping[str, object]) -> Iterator[_Variable]:
    """Yields the locals, the globals that the function names, and the attributes of locals such as `self`."""
    named = {id(value) for value in state.values()}
    for name, value in [*frame.f_locals.items()]:
        yield _Variable(name, lambda name=name: frame.f_locals.get(name), value)  # type: ignore[misc]
        if id(value) not in named and is_instance_with_attributes(value):
            yield from _attributes(value, f"{name}.")
    for name in frame.f_globals.keys() & frame.f_code.co_names:
        yield _Variable(name, lambda name=name: frame.f_globals.get(name), frame.f_globals[name])  # type: ignore[misc]


def _attributes(holder: object, prefix: str = "") -> Iterator[_Variable]:
    for name, value in attributes_of(holder).items():
        yield _Variable(prefix + name, lambda name=name: getattr(holder, name, None), value)  # type: ignore[misc]


def _names_read_later(frame: types.FrameType) -> set[str]:
    later = (step for step in dis.get_instructions(frame.f_code) if step.offset > frame.f_lasti)
    read = [
        step.argval for step in later if "LOAD" in step.opname and not step.opname.endswith(("ATTR", "METHOD", "CONST"))
    ]
    names = {name for operand in read for name in (operand if isinstance(operand, tuple) else [operand])}
    return {name for name in names if isinstance(name, str)} | {*frame.f_code.co_cellvars}


def _may_change(value: Any) -> bool:
    """An object that is hashed by its value cannot change. PyTorch gives its tensors a hash of their identity."""
    if isinstance(value, _NEVER_CHANGED):
        return False
    hashing: object = type(value).__hash__
    return hashing in (None, object.__hash__) or hasattr(value, "__setitem__")


class Bindings:
    """The variables of the function that has called rounds(), as far as they hold some of its state."""

    def __init__(self, frame: types.FrameType, state: Mapping[str, object]) -> None:
        self._variables = [*_variables_of(frame, state)]
        self._read_later = _names_read_later(frame)
        # Each entry has variables that hold one object, and the attribute of the state that holds it too, if any.
        self._watched: list[tuple[list[_Variable], _Variable | None]] = []
        for keyword, value in state.items():
            holders = [variable for variable in self._variables if variable.first_value is value]
            self._watched.append(([one for one in holders if one.name == keyword] or holders, None))
            for attribute in _attributes(value) if isinstance(value, types.SimpleNamespace) else ():
                twins = [one for one in self._variables if one.name == attribute.name]
                self._watched.append(([one for one in twins if one.first_value is attribute.first_value], attribute))

    def require_no_alias(self, replaced: Mapping[int, object]) -> None:
        """Raises TypeError if the loop has a variable of its own for one of the objects that a restart replaces."""
        for name, _, value in self._variables:
            if id(value) in replaced and name in self._read_later and _may_change(value):
                raise TypeError(
                    f"a restart replaces {name}, of type {type(value).__name__}, in the state and not in your "
                    "variable; from rounds() on, use it only through the state"
                )
        self._variables = []

    def require_unchanged(self) -> None:
        """Raises RuntimeError if a round has assigned to a variable, where the state still has its old value."""
        for holders, attribute in self._watched:
            if holders and all(one.has_changed() for one in holders) and not (attribute and attribute.has_changed()):
                name = holders[0].name
                advice = f"change it in place, as with {name}[...] =, or make it an attribute of a bsp.State"
                raise RuntimeError(
                    f"a round has assigned to {name}, so a checkpoint would miss its new value; "
                    f"{'assign to that attribute of the state' if attribute else advice}"
                )
