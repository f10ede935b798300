"""The arrays that a job reads and the results that it writes, when they have no path."""

from __future__ import annotations

import errno
import io
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from bsp import _native
from bsp._errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def is_url(word: str) -> bool:
    return re.match(r"[A-Za-z0-9]{2,}://", word) is not None


def stored_at(word: str) -> Path | str:
    """Returns the path of a result for its caller. A Path would drop a slash from a URL, so that stays a string."""
    return word if is_url(word) else Path(word)


def _word_for(path: str | os.PathLike[str]) -> str:
    """The names that stand for arrays start with "<", so a path may not."""
    word = os.path.expanduser(path)  # noqa: PTH111 - a Path would drop a final slash
    word = re.sub(r"^(s3|https?):/(?!/)", r"\1://", word)  # What a Path has made of a URL.
    if not word:
        raise InputError("a path is empty")
    return f"./{word}" if word.startswith("<") else word


def existing(path: str | os.PathLike[str]) -> str:
    """Returns the path of an input, which may end in :NAME, or raises FileNotFoundError. A URL is not looked up."""
    word = _word_for(path)
    files = (word[:place] for place, letter in enumerate(word) if letter == ":" and place > 0)
    if not is_url(word) and not any(Path(file).exists() for file in files):
        Path(word).stat()
    return word


def writable(path: object) -> str:
    """Returns the path of an output, or raises FileNotFoundError if its directory is missing."""
    if not is_path(path):
        raise TypeError(f"an output is a path or None, and not {type(path).__name__}")
    word = _word_for(path)
    # The name of an array, as in out.h5:group/name, may have slashes too.
    file = re.sub(r"(\.(h5|hdf5|parquet|safetensors)):.*", r"\1", word, flags=re.IGNORECASE)
    if not is_url(word) and not (folder := Path(file).parent).exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(folder))
    return word


class Loans(ExitStack):
    """What one job borrows. Each call returns the word that stands for it on the job's command line."""

    def __init__(self) -> None:
        super().__init__()
        self.matrices: dict[str, tuple[int, _native.Window]] = {}
        self.outputs: dict[str, int] = {}

    def matrix(self, value: object, name: str) -> str:
        """Takes a path, or anything that can be a matrix. It is copied only if no file lies behind it."""
        if is_path(value):
            return existing(value)
        from bsp._arrays import matrix_of

        word = f"<{name}>"
        array = matrix_of(value, name)
        self.matrices[word] = self._in_place(array) or self._copied(array)
        return word

    def output(self, path: object, name: str, extension: str = ".npy") -> str:
        """Takes a path, or None for a result in memory."""
        if path is not None:
            return writable(path)
        word = f"<{name}>{extension}"
        _memory, descriptor = _native.new_memory_file(0, 1)  # Some builds of Python have no os.memfd_create.
        self.outputs[word] = os.dup(descriptor)
        self.callback(os.close, self.outputs[word])
        return word

    def array(self, word: str) -> Any:
        """Maps a `.npy` result of the job that has run, or returns its Path if it has one."""
        if word not in self.outputs:
            return stored_at(word)
        import numpy as np

        descriptor = self.outputs[word]
        memory = _native.map_privately(descriptor, os.fstat(descriptor).st_size)
        header = io.BytesIO(os.pread(descriptor, 4096, 0))
        np.lib.format.read_magic(header)
        shape, _, dtype = np.lib.format.read_array_header_1_0(header)
        return np.ndarray(shape, dtype, memory, header.tell())

    def path_of(self, word: str) -> str:
        """Returns a path by which this process can read an output."""
        return f"/proc/self/fd/{self.outputs[word]}" if word in self.outputs else word

    def _in_place(self, array: NDArray[Any]) -> tuple[int, _native.Window] | None:
        from bsp._arrays import window_of
        from bsp._backing import open_file_behind

        owner: Any = array
        while isinstance(getattr(owner, "base", None), type(array)):
            owner = owner.base
        window = window_of(array)
        if window is None or array.size == 0 or owner.flags.owndata:
            return None
        last = sum((length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True))
        found = open_file_behind(window.offset, window.offset + last + array.itemsize)
        if found is None:
            return None
        descriptor, window.offset = found
        self.callback(os.close, descriptor)
        return descriptor, window

    def _copied(self, array: NDArray[Any]) -> tuple[int, _native.Window]:
        import numpy as np

        from bsp._arrays import require_memory, threads, window_of

        require_memory(array.nbytes)
        dtype = array.dtype.newbyteorder("=")
        source = window_of(array.reshape(1, -1) if array.flags.c_contiguous and array.size else array)
        if source is None:
            memory, descriptor = _native.new_memory_file(array.nbytes, threads())
        else:
            memory, descriptor = _native.copy_to_memory_file(source, threads())
        copy: NDArray[Any] = np.ndarray(array.shape, dtype, memory)
        if source is None:
            copy[...] = array
        window = window_of(copy)
        assert window is not None
        window.offset = 0
        self.callback(os.close, descriptor := os.dup(descriptor))
        return descriptor, window
