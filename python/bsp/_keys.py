"""Keys as bytes that compare and sort as the keys do, in every process. Python's own hash() differs between runs."""

import operator
import struct
import sys
from typing import Any

_END, _NONE, _NUMBER, _TEXT, _BYTES, _TUPLE = (bytes([tag]) for tag in range(6))
_SIGN = 1 << 63


def encoded(key: Any) -> bytes:
    """Raises TypeError unless `key` is None, a number, a str, bytes, or a tuple of those."""
    if isinstance(key, str):
        return _TEXT + _ended(key.encode(errors="surrogatepass"))
    if isinstance(key, int):
        nearest = float(key)
        return _number(nearest, key - int(nearest))
    if isinstance(key, float):
        return _number(key, 0)
    if isinstance(key, bytes):
        return _BYTES + _ended(key)
    if isinstance(key, tuple):
        return _TUPLE + b"".join(map(encoded, key)) + _END
    if key is None:
        return _NONE
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(key, numpy.generic) and key.dtype.kind in "biuf" and key.itemsize <= 8:
        return encoded(key.item())
    if hasattr(type(key), "__index__"):
        return encoded(operator.index(key))
    raise TypeError(f"a key is None, a number, a str, bytes or a tuple of those, and not {type(key).__name__}")


def _ended(text: bytes) -> bytes:
    return text.replace(_END, _END + b"\xff") + _END


def _number(nearest: float, rest: int) -> bytes:
    """An int is its nearest float and what that leaves over, so that 1 and 1.0 are one key. NaN comes last."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", nearest + 0.0))
    ordered = 2 * _SIGN - 1 if nearest != nearest else bits ^ (2 * _SIGN - 1 if bits & _SIGN else _SIGN)
    # All rests that go with one float fit one width, so that their bytes sort as they do.
    width = max(int(abs(nearest)).bit_length() - 45, 0) // 8 if abs(nearest) < float("inf") else 0
    return _NUMBER + struct.pack(">Q", ordered) + (rest + (1 << 8 * width) // 2).to_bytes(width)
