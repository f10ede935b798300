"""How objects become messages. The memory of an array is never pickled: it travels beside the rest, as a buffer."""

import io
import pickle
import sys
from collections.abc import Sequence
from typing import Any

PROTOCOL = 5
# No pickle starts with these bytes.
_ARRAY_MARK = b"A"
_COPY_MARK = b"C"


def is_ndarray(value: object) -> bool:
    """Tells a NumPy array of any dtype, without importing NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) in (numpy.ndarray, numpy.memmap)


def is_array(value: Any) -> bool:
    """Tells a NumPy array of numbers or of other plain values."""
    return is_ndarray(value) and not value.dtype.hasobject


def _count_arrays(value: Any, seen: set[int]) -> int:
    """Counts the buffers of the arrays that lie directly in tuples, lists and dicts.

    Only those arrive as views. An array inside a model or a frame is copied, because the library that owns it may write
    to it without asking whether it is read-only.
    """
    if type(value) in (int, float, str) or id(value) in seen:
        return 0
    seen.add(id(value))
    if is_array(value):
        return int(value.flags.forc and value.dtype.kind not in "mM" and type(value).__name__ == "ndarray")
    if isinstance(value, tuple | list | dict):
        return sum(_count_arrays(item, seen) for item in (value.values() if isinstance(value, dict) else value))
    return 0


def pack(value: Any) -> tuple[bytes, Sequence[object]]:
    """Returns a head, and the buffers that go with it."""
    if is_array(value):
        dtype = value.dtype
        description = pickle.dumps((dtype if dtype.kind == "V" else dtype.str, value.shape), PROTOCOL)
        return _ARRAY_MARK + description, [value if value.flags.c_contiguous else value.copy()]
    buffers: list[pickle.PickleBuffer] = []
    try:
        head = pickle.dumps(value, PROTOCOL, buffer_callback=buffers.append)
    except (pickle.PicklingError, AttributeError):
        from bsp._pickler import PeerPickler

        buffers.clear()
        PeerPickler(stream := io.BytesIO(), PROTOCOL, buffers.append).dump(value)
        head = stream.getvalue()
    if buffers and _count_arrays(value, set()) < len(buffers):
        head = _COPY_MARK + head
    return head, [buffer.raw() for buffer in buffers]


def unpack(head: bytes, buffers: Sequence[Any]) -> object:
    """Undoes pack()."""
    if head.startswith(_COPY_MARK):
        return pickle.loads(head[1:], buffers=map(bytearray, buffers))
    if not head.startswith(_ARRAY_MARK):
        return pickle.loads(head, buffers=buffers)
    import numpy as np

    dtype, shape = pickle.loads(head[1:])
    return np.ndarray(shape, dtype, buffers[0])
