"""The pickle that carries a function and its arguments from the caller to the peers."""

import io
import linecache
import marshal
import mmap
import pickle
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bsp import _native
from bsp._loans import Loans
from bsp._packing import PROTOCOL, is_array
from bsp._pickler import CallPickler, is_defined_by_script

LEAST_SHARED_BYTES = 1 << 20
# Each costs a descriptor in every process.
_MOST_SHARED_ARRAYS = 64


def _is_mapped(array: Any) -> bool:
    while is_array(array):
        array = array.base
    return isinstance(array, mmap.mmap) or (isinstance(array, _native.Memory) and _native.is_memory_file(array))


class _Findings:
    """Is pickled last, as what the pickler has met by then.

    That is the script's classes and functions, and the source that is in no file, such as that of a notebook.
    """


class _Pickler(CallPickler):
    def __init__(self, stream: io.BytesIO, buffer_callback: Callable[[pickle.PickleBuffer], bool]) -> None:
        super().__init__(stream, PROTOCOL, buffer_callback)
        self._definitions: dict[str, object] = {}
        self._sources: dict[str, object] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _Findings):
            return tuple, ([self._definitions, self._sources],)
        if isinstance(value, types.CodeType):
            if not Path(value.co_filename).exists() and (lines := linecache.getlines(value.co_filename)):
                self._sources[value.co_filename] = (0, None, lines, value.co_filename)
            return marshal.loads, (marshal.dumps(value),)  # cloudpickle would drop the file's name from tracebacks.
        if is_array(value) and value.nbytes >= LEAST_SHARED_BYTES:
            # NumPy would put a memmap, or an array with gaps, into the pickle itself.
            plain = sys.modules["numpy"].asarray(value)
            return (plain if plain.flags.forc else plain.copy()).__reduce_ex__(PROTOCOL)
        if is_array(value) and _is_mapped(value):
            # Writing to a copy would look as if it reached the file, or the caller.
            copy = sys.modules["numpy"].array(value)
            copy.flags.writeable = False
            return copy.__reduce_ex__(PROTOCOL)
        if is_defined_by_script(value):
            self._definitions[value.__qualname__] = value
        return super().reducer_override(value)


def pickled(function: Callable[..., object], arguments: tuple[object, ...], loans: Loans) -> tuple[bytes, list[str]]:
    """Returns the pickle, and the words of the large arrays that `loans` lends to all peers in place of copies."""
    shared: list[str] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < LEAST_SHARED_BYTES or len(shared) == _MOST_SHARED_ARRAYS:
            return True
        import numpy as np

        shared.append(loans.matrix(np.frombuffer(buffer.raw(), np.uint8)[None], f"<argument {len(shared)}>"))
        return False

    stream = io.BytesIO()
    try:
        _Pickler(stream, stays_in_pickle).dump(((function, arguments), _Findings()))
    except (TypeError, pickle.PicklingError) as error:
        error.add_note("bsp.run() sends the function to the peers, with its arguments and the variables that it uses.")
        raise
    return stream.getvalue(), shared
