"""What bsp adds to cloudpickle."""

import functools
import importlib
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import cloudpickle


def is_defined_by_script(value: object) -> bool:
    """Tells a class or a function that `__main__` has under its own name."""
    if not isinstance(value, type | types.FunctionType) or value.__module__ != "__main__":
        return False
    return getattr(sys.modules["__main__"], value.__qualname__, None) is value


class PeerPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Carries lambdas and local classes. What the script defines goes by name, since every process of the job has it.

    Unpickling a class that went by value would replace the methods of the receiver's own class.
    """

    def reducer_override(self, value: object) -> Any:
        return NotImplemented if is_defined_by_script(value) else super().reducer_override(value)


def _attribute_of_module(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


def _cached(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


class CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Carries the caller's function, and mends two things that cloudpickle gets wrong for it."""

    def reducer_override(self, value: Any) -> Any:
        # After `from random import random`, a copy of the generator would give every peer the same numbers.
        name = getattr(value, "__name__", "") if inspect.isroutine(value) else ""
        for module in ("random", "numpy.random") if name else ():
            if getattr(sys.modules.get(module), name, None) is value:
                return _attribute_of_module, (module, name)
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)
