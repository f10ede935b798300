"""The keywords that every job takes, and how keywords become flags."""

import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from bsp._loans import existing, writable

T = TypeVar("T")
PathLike: TypeAlias = str | os.PathLike[str]
ForEachFile: TypeAlias = T | Mapping[Any, T]


class JobOptions(TypedDict, total=False):
    """The keywords of every job. Most are the flags of `bsp-submit`, with `_` for `-`, and None leaves the default.

    The keywords for text, from `separator` to `skip_lines`, also take a dict from paths to values.
    """

    peers: int | None
    threads: int | None
    memory: int | str | None
    """For each process, in bytes or like "8G"."""
    scratch_dir: PathLike | None
    transport: Literal["zmq", "shm"] | None
    checkpoint_dir: PathLike | None
    checkpoint_interval: int | str | None
    """A number of rounds, or a time such as "30s"."""
    resume: bool
    report: PathLike | bool | None
    """A `.html` or `.json` path. A notebook also shows a page, and there True needs no path."""
    trace: PathLike | None
    launcher: Literal["local", "slurm", "mpirun", "ssh", "external"] | None
    hosts: PathLike | None
    interface: str | None
    conf: PathLike | Sequence[PathLike] | None
    config: Mapping[str, object] | None
    """Configuration keys, as `-D` sets them."""
    wrap: str | None
    debug: bool
    debug_peer: int | None
    quiet: bool
    """Hides the progress bar and the peers' log. With False, a shipped job also prints its summary."""
    read_mode: Literal["mmap", "read", "direct"] | None
    lock_memory: bool
    separator: ForEachFile[str] | None
    decimal: ForEachFile[str] | None
    header_row: ForEachFile[bool] | None
    label_column: ForEachFile[bool] | None
    columns: ForEachFile[str | Sequence[str | int]] | None
    """A list of names or of positions in the file from 0, or else the flag's own text, which counts from 1."""
    empty_cells: ForEachFile[Literal["nan", "skip"]] | None
    skip_lines: ForEachFile[int] | None
    seq_class: Literal["hama", "mahout"] | None
    seq_codec: str | None
    seq_unit: Literal["block", "record"] | None


class DeviceOptions(JobOptions, total=False):
    """The keywords of a job that can use GPUs."""

    backend: Literal["auto", "cpu", "cuda", "openmp"] | None
    device: int | str | Sequence[int] | None


_SWITCHES = {"resume", "debug", "quiet", "lock_memory", "transpose_a", "transpose_b", "output_parts", "undirected"}
_SWITCHES |= {"adjacency", "intercept", "like_numpy", "integer_labels", "triples", "metis", "weighted"}
TEXT_KEYWORDS = {"separator", "decimal", "header_row", "label_column", "columns", "empty_cells", "skip_lines"}


def require_known(options: Mapping[str, object], known: type, function: str) -> None:
    for keyword in options.keys() - known.__annotations__.keys():
        import difflib

        close = difflib.get_close_matches(keyword, known.__annotations__, 1)
        advice = f"; did you mean {close[0]!r}?" if close else ""
        raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}{advice}")


def columns_text(columns: Any) -> str:
    if isinstance(columns, str):
        return columns
    chosen = [*columns]
    if not chosen or any(not isinstance(column, str) and operator.index(column) < 0 for column in chosen):
        raise ValueError("`columns` needs some names, or positions from 0")
    return ",".join(column if isinstance(column, str) else f"@{operator.index(column) + 1}" for column in chosen)


def _text_of(keyword: str, value: Any) -> str:
    if keyword == "columns":
        return columns_text(value)
    if keyword == "separator":
        return {"\t": "tab", " ": "space"}.get(value, str(value))
    if keyword == "hosts":
        return existing(value)
    if keyword in ("report", "trace"):
        return writable(value)
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, os.PathLike) or keyword.endswith("_dir"):
        return str(os.path.expanduser(value))  # noqa: PTH111
    return str(value).lower() if isinstance(value, bool) else str(value)


def flags_for(keywords: Mapping[str, Any]) -> Iterator[str]:
    """Each flag is one word with its value, so that a value cannot pass for a flag."""
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        if value is None:
            continue
        if keyword in _SWITCHES:
            yield from [flag] if value else []
        elif keyword == "config":
            yield from (f"-D{key}={_text_of('', setting)}" for key, setting in value.items())
        elif keyword == "checkpoint_interval":
            yield f"-Dbsp.checkpoint.interval={value}"
        elif keyword == "conf":
            yield from (f"{flag}={existing(path)}" for path in (value if isinstance(value, list | tuple) else [value]))
        elif keyword in TEXT_KEYWORDS and isinstance(value, Mapping):
            yield from (f"{flag}={existing(path)}={_text_of(keyword, setting)}" for path, setting in value.items())
        else:
            yield f"{flag}={_text_of(keyword, value)}"
