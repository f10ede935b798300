"""The source files of the user's own modules, as opposed to those of Python and of installed packages."""

import ast
import hashlib
import importlib.util
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_INSTALLED = [Path(__file__).parent, *(Path(sysconfig.get_path(name)) for name in ["stdlib", "purelib", "platlib"])]


def _is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & {*path.parts}) or any(map(path.is_relative_to, _INSTALLED))


def _files_of(package: str) -> list[Path]:
    """Returns the files of a top-level module or package if it is the user's, without importing it."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    folders = [Path(folder) for folder in spec.submodule_search_locations or []]
    if not folders:
        return [Path(spec.origin)] if spec.has_location and spec.origin and not _is_installed(Path(spec.origin)) else []
    return [file for folder in folders if not _is_installed(folder) for file in sorted(folder.rglob("*.py"))]


def _imports_of(source: bytes) -> Iterator[str]:
    """A relative import stays inside its package, all of whose files count anyway."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0 and node.module:
                yield node.module


def checksum_of_modules(names: Iterable[str]) -> str:
    """Covers the user's files behind those modules and behind all that they import, as the peers will read them."""
    sums: dict[str, list[bytes]] = {"__main__": []}
    waiting = [*names]
    while waiting:
        package = waiting.pop().partition(".")[0]
        if package in sums:
            continue
        sources = [file.read_bytes() for file in _files_of(package)]
        sums[package] = [hashlib.sha256(source).digest() for source in sources]
        waiting += (name for source in sources for name in _imports_of(source))
    return hashlib.sha256(b"".join(digest for package in sorted(sums) for digest in sums[package])).hexdigest()
