"""Products on a peer's own device."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bsp._arrays import described, dtype_named, matrix_of, window_of
from bsp._native import Session, promoted


def gemm(
    session: Session, a: ArrayLike, b: ArrayLike, out: NDArray[Any] | None, alpha: float, beta: float
) -> NDArray[Any]:
    """See Peer.gemm()."""
    left, right = matrix_of(a, "a"), matrix_of(b, "b")
    if left.ndim != 2 or right.ndim != 2 or left.shape[1] != right.shape[0]:
        raise ValueError(f"gemm() cannot multiply the shapes {left.shape} and {right.shape}")
    shape = (left.shape[0], right.shape[1])
    # The arrays must outlive their windows, which hold only addresses.
    (_a_entries, a_window), (_b_entries, b_window) = described(left), described(right)
    if out is None:
        if beta != 0:
            raise ValueError("gemm() needs `out` if beta is not 0")
        out = np.empty(shape, dtype_named(promoted(a_window, b_window)))
    if out.shape != shape or out.dtype not in (np.float32, np.float64) or not out.flags.writeable:
        raise ValueError(f"`out` must be a writable array of float32 or float64 with the shape {shape}")
    window = window_of(out)
    overlaps = np.may_share_memory(out, left) or np.may_share_memory(out, right)
    result = out if window is not None and not window.by_columns and out.flags.aligned and not overlaps else out.copy()
    result, result_window = described(result)
    session.gemm(a_window, b_window, result_window, alpha, beta)
    if result is not out:
        out[...] = result
    return out
