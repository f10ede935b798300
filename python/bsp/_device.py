"""Products on a peer's own device."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bsp._arrays import described, matrix_of, window_of
from bsp._native import Session


def gemm(
    session: Session, a: ArrayLike, b: ArrayLike, out: NDArray[Any] | None, alpha: float, beta: float
) -> NDArray[Any]:
    """See Peer.gemm()."""
    left, right = matrix_of(a, "a"), matrix_of(b, "b")
    if left.ndim != 2 or right.ndim != 2 or left.shape[1] != right.shape[0]:
        raise ValueError(f"gemm() cannot multiply the shapes {left.shape} and {right.shape}")
    shape = (left.shape[0], right.shape[1])
    if out is None:
        if beta != 0:
            raise ValueError("gemm() needs `out` if beta is not 0")
        fits_floats = all(operand.itemsize <= 2 or operand.dtype.name == "float32" for operand in (left, right))
        has_fractions = left.dtype.kind not in "iu" or right.dtype.kind not in "iu"
        out = np.empty(shape, np.float32 if fits_floats and has_fractions else np.float64)
    if out.shape != shape or out.dtype not in (np.float32, np.float64) or not out.flags.writeable:
        raise ValueError(f"`out` must be a writable array of float32 or float64 with the shape {shape}")
    window = window_of(out)
    overlaps = np.may_share_memory(out, left) or np.may_share_memory(out, right)
    result = out if window is not None and not window.by_columns and out.flags.aligned and not overlaps else out.copy()
    # The arrays must outlive their windows, which hold only addresses.
    operands = [described(array) for array in (left, right, result)]
    session.gemm(operands[0][1], operands[1][1], operands[2][1], alpha, beta)
    if result is not out:
        out[...] = result
    return out
