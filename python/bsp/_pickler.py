import sys
import types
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
