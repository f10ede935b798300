"""A checksum of a function and of all that it uses, by which `resume` tells whether the work is still the same.

A pickle would not do. It differs from one run of a script to the next, and it names an imported function without
holding its code.
"""

import hashlib
import pickle
import sys
import sysconfig
import types
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from bsp._packing import PROTOCOL, is_array

_INSTALLED = [Path(__file__).parent, *(Path(sysconfig.get_path(name)) for name in ["stdlib", "purelib", "platlib"])]
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_CLASS_BOOKKEEPING |= {"__dataclass_fields__", "__dataclass_params__", "__annotations__", "__annotations_cache__"}


def _is_users(module_name: str | None) -> bool:
    module = sys.modules.get(module_name or "")
    if module_name == "__main__" or module is None:
        return True
    file = getattr(module, "__file__", None)
    return file is not None and "site-packages" not in file and not any(map(Path(file).is_relative_to, _INSTALLED))


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _parts_of_function(function: types.FunctionType) -> object:
    used = {name for code in _codes(function.__code__) for name in code.co_names} & function.__globals__.keys()
    cells = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            cells.append(cell.cell_contents)
    variables = {name: function.__globals__[name] for name in sorted(used) if not name.startswith("__")}
    return function.__code__, function.__defaults__, function.__kwdefaults__, cells, variables


class _Digest:
    """Takes the place of a file for a pickler."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.hash.update(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


class _Summariser(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes the user's functions, classes and modules as their checksums, without file names and line numbers."""

    def __init__(self, digest: _Digest, seen: dict[int, tuple[object, str]]) -> None:
        super().__init__(digest, PROTOCOL)
        self._seen = seen

    def persistent_id(self, value: Any) -> object:
        if type(value) is str:
            return value.encode(errors="surrogatepass")  # Whether two equal strings are one object is chance.
        if isinstance(value, set | frozenset):
            return str(sorted(_checksum(item, self._seen) for item in value)).encode()
        if isinstance(value, types.CodeType):
            return _checksum((value.co_code, value.co_consts, value.co_names), self._seen).encode()
        if isinstance(value, types.ModuleType) and _is_users(value.__name__) and hasattr(value, "__file__"):
            return hashlib.sha256(Path(str(value.__file__)).read_bytes()).digest()
        if isinstance(value, type | types.FunctionType) and _is_users(value.__module__):
            if id(value) not in self._seen:
                self._seen[id(value)] = value, value.__qualname__  # It may refer to itself.
                self._seen[id(value)] = value, self._checksum_of_definition(value)
            return self._seen[id(value)][1].encode()
        return None

    def reducer_override(self, value: Any) -> Any:
        if is_array(value) and type(value) is not sys.modules["numpy"].ndarray:
            return sys.modules["numpy"].asarray(value).__reduce_ex__(PROTOCOL)
        return super().reducer_override(value)

    def _checksum_of_definition(self, value: Any) -> str:
        if isinstance(value, type):
            members = sorted((name, member) for name, member in vars(value).items() if name not in _CLASS_BOOKKEEPING)
            parts = [value.__bases__, *members]
        else:
            code, defaults, keyword_defaults, cells, variables = _parts_of_function(value)  # type: ignore[misc]
            parts = [code, defaults, keyword_defaults, *cells, *variables.items()]  # type: ignore[has-type]
        sums = [value.__qualname__]
        for part in parts:
            # An imported function may use what cannot be pickled, such as a lock, since it is never sent.
            with suppress(TypeError, pickle.PicklingError):
                sums.append(_checksum(part, self._seen))
        return _checksum(sums, self._seen)


def _checksum(value: object, seen: dict[int, tuple[object, str]]) -> str:
    digest = _Digest()
    _Summariser(digest, seen).dump(value)
    return digest.hash.hexdigest()[:16]


def checksum(value: object) -> str:
    """Changes if the user's code or data in `value` changes. Installed packages count only by their names."""
    return _checksum(value, {})
