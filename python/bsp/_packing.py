"""How objects become messages. The memory of an array is never pickled: it travels beside the rest, as a buffer."""

import io
import pickle
import sys
from collections.abc import Sequence
from typing import Any

PROTOCOL = 5
# No pickle starts with this byte.
_ARRAY_MARK = b"A"


def is_array(value: object) -> bool:
    """Tells a NumPy array of numbers or of other plain values, without importing NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) in (numpy.ndarray, numpy.memmap) and not value.dtype.hasobject  # type: ignore[attr-defined]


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
    return head, [buffer.raw() for buffer in buffers]


def unpack(head: bytes, buffers: Sequence[Any]) -> object:
    """Undoes pack()."""
    if not head.startswith(_ARRAY_MARK):
        return pickle.loads(head, buffers=buffers)
    import numpy as np

    dtype, shape = pickle.loads(head[1:])
    return np.ndarray(shape, dtype, buffers[0])
