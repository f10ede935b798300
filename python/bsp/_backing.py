"""Finds the file behind an array, so that a job can map it too.

It asks the kernel, and not the array: a memmap's name may have been given to another file since, and what was written
to one in mode "c" is not in its file.
"""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Mapping(NamedTuple):
    start: int
    end: int
    is_shared: bool
    offset: int
    device: bytes
    inode: int
    path: bytes


def _mappings() -> Iterator[_Mapping]:
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, permissions, offset, device, inode, *path = line.split(maxsplit=5)
        if inode != b"0":
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            yield _Mapping(start, end, permissions.endswith(b"s"), int(offset, 16), device, int(inode), b"".join(path))


def _mapping_of(start: int, end: int) -> _Mapping | None:
    """Returns the shared mapping that holds those addresses. The kernel may list it in several pieces."""
    found = None
    for piece in _mappings():
        if piece.start <= start < piece.end:
            found = piece
        elif found and piece == found._replace(
            start=found.end, end=piece.end, offset=found.offset + found.end - found.start
        ):
            found = found._replace(end=piece.end)
        if found and end <= found.end:
            return found if found.is_shared else None
    return None


def _candidates(mapping: _Mapping) -> Iterator[bytes]:
    """A file that has no name any more can still be opened through a descriptor of this process."""
    yield mapping.path
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if link.stat().st_ino == mapping.inode:
                yield bytes(link)


def _is_file_of(descriptor: int, mapping: _Mapping) -> bool:
    """Maps the file to compare it. On btrfs and overlayfs, stat() gives other numbers than the list of mappings."""
    import numpy as np

    with mmap.mmap(descriptor, 1, prot=mmap.PROT_READ) as probe:
        address = np.frombuffer(probe, np.uint8).__array_interface__["data"][0]
        own = _mapping_of(address, address + 1)
    return own is not None and (own.device, own.inode) == (mapping.device, mapping.inode)


def open_file_behind(start: int, end: int) -> tuple[int, int] | None:
    """Opens the regular file that is mapped at those addresses. Returns it, and the offset of `start` in it."""
    mapping = _mapping_of(start, end)
    for path in _candidates(mapping) if mapping else ():
        with suppress(OSError, ValueError):
            if not Path(os.fsdecode(path)).is_file():
                continue
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - the path is bytes
                if mapping and _is_file_of(file.fileno(), mapping):
                    return os.dup(file.fileno()), mapping.offset + start - mapping.start
    return None
