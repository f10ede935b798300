from pathlib import Path
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bsp._arrays import array_of, is_frame, is_sparse
from bsp._job import run_job
from bsp._linalg import result_type
from bsp._loans import Loans, is_path
from bsp._options import DeviceOptions, PathLike, require_known


class MatmulOptions(DeviceOptions, total=False):
    """The keywords of matmul() that mirror its flags."""

    verify: Literal["fast", "full", "off"] | None
    transpose_a: bool
    transpose_b: bool
    output_parts: bool
    algorithm: Literal["classic", "strassen"] | None
    precision: Literal["f64", "f32", "tf32", "f64-emulated"] | None
    kernel: Literal["cublas", "tiled"] | None
    grid_size: int | None
    block_size: int | None


def _operand(value: Any, name: str) -> Any:
    return value if is_path(value) or is_frame(value) or is_sparse(value) else array_of(value, name)


def _signed_beside(value: Any, other: object) -> Any:
    """A job takes booleans as unsigned bytes, which would widen a product with signed ones."""
    is_boolean = isinstance(value, np.ndarray) and value.dtype == np.bool_
    return value.view(np.int8) if is_boolean and getattr(other, "dtype", None) == np.int8 else value


def _dtype_of(value: Any) -> np.dtype[Any] | None:
    dtypes = [*value.dtypes] if is_frame(value) and value.ndim == 2 else [getattr(value, "dtype", None)]
    are_numbers = dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
    return np.result_type(*set(dtypes)) if are_numbers else None


def _narrow_type(a: object, b: object) -> np.dtype[Any] | None:
    """Returns NumPy's type for the product if it is one in which the job does not compute."""
    left, right = _dtype_of(a), _dtype_of(b)
    promoted = None if left is None or right is None else np.result_type(left, right)
    return promoted if promoted is not None and promoted.name in ("bool", "float16") else None


@overload
def matmul(
    a: object, b: object, out: None = None, *, dtype: DTypeLike | None = None, **options: Unpack[MatmulOptions]
) -> NDArray[Any]: ...
@overload
def matmul(
    a: object, b: object, out: PathLike, *, dtype: DTypeLike | None = None, **options: Unpack[MatmulOptions]
) -> Path | str: ...
def matmul(
    a: object,
    b: object,
    out: PathLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    **options: Unpack[MatmulOptions],
) -> Any:
    """Returns `a @ b`, checked. Each operand is a matrix or a vector: an array, a frame, or the path of a file.

    With `out`, the product goes to that file without being held in memory, and its Path is returned.

    The dtype follows NumPy, unless `dtype` is float32 or float64. Integers give the exact product, or raise ValueError
    where NumPy would wrap around and where a sum may pass 2**53. The other keywords are those of bsp.JobOptions and the
    flags of `bsp-submit matmul`.
    """
    require_known(options, MatmulOptions, "matmul")
    a, b = _operand(a, "a"), _operand(b, "b")
    narrow = _narrow_type(a, b) if dtype is None else None
    a, b = _signed_beside(a, b), _signed_beside(b, a)
    with Loans() as loans:
        product = loans.output(out, "product")
        own = {
            "matrix_a": loans.matrix(a, "a"),
            "matrix_b": loans.matrix(b, "b"),
            "output": product,
            "dtype": "f64" if narrow == np.bool_ else result_type(dtype),
            "like_numpy": True,
        }
        figures = run_job("bsp/matmul", own | options, loans).figures
        result = loans.array(product)
    if out is not None:
        return result
    result = result if narrow is None else result.astype(narrow)
    return result[0] if figures["dimensions"] == [0] else result
