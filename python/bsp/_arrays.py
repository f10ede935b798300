"""Between NumPy's arrays and bsp's matrices."""

import math
import operator
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bsp import _native
from bsp._errors import InputError

_TYPE_NAMES = {
    **{f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
}
_DTYPE_NAMES = {ours: theirs for theirs, ours in _TYPE_NAMES.items()}


def threads() -> int:
    """The threads for work in the caller's own process."""
    return min(len(os.sched_getaffinity(0)), 8)


def type_name(dtype: DTypeLike) -> str:
    """Returns bsp's name, such as "f32", for that name or for anything that NumPy takes as a dtype.

    "i8" and "u8" mean eight bytes, as they do everywhere else in Python.
    """
    if isinstance(dtype, str) and dtype in _DTYPE_NAMES and dtype not in ("i8", "u8"):
        return dtype
    name = dtype if isinstance(dtype, str) and dtype in _TYPE_NAMES else np.dtype(dtype).name
    if name not in _TYPE_NAMES:
        raise InputError(f"a matrix holds integers or real numbers of up to 64 bits, and not {name}")
    return _TYPE_NAMES[name]


def dtype_named(name: str) -> np.dtype[Any]:
    """Undoes type_name()."""
    if name != "bf16":
        return np.dtype(_DTYPE_NAMES[name])
    try:
        import ml_dtypes
    except ImportError:
        raise InputError("NumPy has no bfloat16 until the package ml_dtypes is installed") from None
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def available_memory() -> int:
    sizes = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * (int(sizes["MemAvailable:"]) + int(sizes["SwapFree:"]))


def require_memory(size: int) -> None:
    """Shared memory is never refused, so too much of it would have the kernel kill some process."""
    if size > 64 << 20 and size > (available := available_memory()):
        raise MemoryError(
            f"an array of {size >> 20} MiB does not fit in the {available >> 20} MiB that are free; "
            "a job reads a path or a memmap without holding it"
        )


def empty(shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> NDArray[Any]:
    """Returns a new array that jobs read where it lies, as they do its slices and its transpose.

    Its memory is taken at once, and a forked process shares it. The array keeps one file descriptor open.
    """
    dimensions = tuple(map(operator.index, shape)) if isinstance(shape, tuple | list) else (operator.index(shape),)
    kind = np.dtype(dtype)
    if kind.hasobject or min(dimensions, default=0) < 0:
        raise InputError(f"there can be no shared array of the shape {dimensions} and the dtype {kind}")
    size = math.prod(dimensions) * kind.itemsize
    require_memory(size)
    memory, _ = _native.new_memory_file(size, threads())
    return np.ndarray(dimensions, kind, memory)


def window_of(array: NDArray[Any]) -> _native.Window | None:
    """Describes an array from matrix_of() by its address, or returns None if neither its rows nor its columns are runs.

    The window is valid only while the array lives.
    """
    grid = array if array.ndim == 2 else array[:, None]
    window = _native.Window(
        array.__array_interface__["data"][0], len(grid), grid.shape[1], _TYPE_NAMES[array.dtype.name]
    )
    window.big_endian = not array.dtype.isnative
    window.one_dimensional = array.ndim == 1
    if array.flags.c_contiguous:
        return window
    for window.by_columns in (False, True):
        (_, length), (stride, step) = (
            (grid.T.shape, grid.T.strides) if window.by_columns else (grid.shape, grid.strides)
        )
        if (
            (length == 1 or step == array.itemsize)
            and stride % array.itemsize == 0
            and stride >= length * array.itemsize
        ):
            window.stride = stride // array.itemsize
            return window
    return None


def described(array: NDArray[Any]) -> tuple[NDArray[Any], _native.Window]:
    """Returns the array, or a copy if window_of() cannot describe it, and the window."""
    window = window_of(array)
    return described(array.copy()) if window is None else (array, window)


def view_of(memory: _native.Memory, window: _native.Window) -> NDArray[Any]:
    """Returns the array whose entries start at the first byte of `memory`."""
    dtype = dtype_named(window.type)
    dtype = dtype.newbyteorder() if window.big_endian else dtype
    strides = (window.stride * dtype.itemsize, dtype.itemsize)[:: -1 if window.by_columns else 1]
    array: NDArray[Any] = np.ndarray(window.shape, dtype, memory, strides=strides if all(window.shape) else None)
    return array[:, 0] if window.one_dimensional else array


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def array_of(value: Any, name: str) -> NDArray[Any]:
    """Returns an array of any type and shape that shares the memory of `value` where it can."""
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries; fill them, or drop their rows")
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] not in (1, 3):
        raise InputError(f"{name} lies on a device; move it to the CPU first")
    try:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is not an array: {error}") from None


def matrix_of(value: Any, name: str) -> NDArray[Any]:
    """Returns `value` as an array of one or two dimensions in one of bsp's types, or raises InputError.

    What has to be built, such as the array of a frame, is built in memory that a job can read without another copy.
    """
    if is_frame(value):
        from bsp._frames import matrix_of_frame

        return matrix_of_frame(value, name)
    if is_sparse(value):
        dense = empty(value.shape, value.dtype)
        value = value.toarray(out=dense)
    array = array_of(value, name)
    if array.ndim not in (1, 2):
        what = f"an array of {array.ndim} dimensions" if array.ndim else f"a single {type(value).__name__}"
        raise InputError(f"{name} is {what}, and not a matrix")
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    if array.dtype.kind == "f" and array.itemsize > 8:
        doubles = empty(array.shape)
        doubles[...] = array
        return doubles
    if array.dtype.name not in _TYPE_NAMES:
        raise InputError(f"{name} holds values of the dtype {array.dtype}, and not real numbers")
    return array
