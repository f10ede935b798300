"""A checksum of a function and of all that it uses, by which `resume` tells whether the work is still the same.

A pickle would not do. It differs from one run of a script to the next, and it names an imported function without
holding its code.
"""

import dis
import hashlib
import pickle
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

from bsp._packing import PROTOCOL, is_array
from bsp._pickler import CallPickler
from bsp._user_code import checksum_of_modules

_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_CLASS_BOOKKEEPING |= {"__dataclass_fields__", "__dataclass_params__"}
_CLASS_BOOKKEEPING |= {"__annotations__", "__annotations_cache__", "__annotate_func__"}


def _is_imported(definition: Any) -> bool:
    """Tells a class or a function that the peers get from its module, and not from the pickle."""
    found = None if definition.__module__ == "__main__" else sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _parts_of_class(kind: type) -> list[object]:
    return [kind.__bases__, *sorted(member for member in vars(kind).items() if member[0] not in _CLASS_BOOKKEEPING)]


def _parts_of_function(function: types.FunctionType) -> list[object]:
    names = {name for code in _codes(function.__code__) for name in code.co_names}
    parts: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            parts.append(cell.cell_contents)
    parts += [
        (name, function.__globals__[name]) for name in sorted(names & function.__globals__.keys()) if name != "__file__"
    ]
    return [*parts, sys.argv[1:]] if "argv" in names else parts


class _Digest:
    """Takes the place of a file for a pickler."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.hash.update(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


class _Survey:
    """What one checksum has met so far."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._definitions: dict[int, tuple[object, str]] = {}

    def checksum(self, value: object) -> str:
        digest = _Digest()
        _Summariser(digest, self).dump(value)
        return digest.hash.hexdigest()[:16]

    def checksum_of_definition(self, value: type | types.FunctionType) -> str:
        if id(value) not in self._definitions:
            self._definitions[id(value)] = value, value.__qualname__  # It may refer to itself.
            parts = _parts_of_class(value) if isinstance(value, type) else _parts_of_function(value)
            self._definitions[id(value)] = value, self.checksum([value.__qualname__, *parts])
        return self._definitions[id(value)][1]


class _Summariser(CallPickler):
    """Writes code without its file name and its line numbers, and notes each module that the peers will import."""

    def __init__(self, digest: _Digest, survey: _Survey) -> None:
        super().__init__(digest, PROTOCOL)
        self._survey = survey

    def persistent_id(self, value: Any) -> bytes | None:
        if type(value) is str:
            return value.encode(errors="surrogatepass")  # Whether two equal strings are one object is chance.
        if isinstance(value, set | frozenset):
            return str(sorted(map(self._survey.checksum, value))).encode()
        if isinstance(value, TypeVar | ParamSpec | TypeVarTuple):
            return value.__name__.encode()
        if isinstance(value, types.CodeType):
            self._survey.modules |= {
                step.argval for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME"
            }
            return self._survey.checksum((value.co_code, value.co_consts, value.co_names)).encode()
        if isinstance(value, types.ModuleType):
            self._survey.modules.add(value.__name__)
        elif callable(value) and isinstance(module := getattr(value, "__module__", None), str):
            self._survey.modules.add(module)
        if isinstance(value, type | types.FunctionType) and value.__module__ != "builtins" and not _is_imported(value):
            return self._survey.checksum_of_definition(value).encode()
        return None

    def reducer_override(self, value: Any) -> Any:
        if is_array(value) and type(value) is not sys.modules["numpy"].ndarray:
            return sys.modules["numpy"].asarray(value).__reduce_ex__(PROTOCOL)
        return super().reducer_override(value)


def checksum(value: object) -> str:
    """Changes if the user's code or data in `value` changes. Installed packages count only by their names."""
    survey = _Survey()
    return survey.checksum([survey.checksum(value), checksum_of_modules(survey.modules)])
