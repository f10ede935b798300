"""Apps in Python: one function that every peer calls."""

from __future__ import annotations

import os
import pickle
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple, Unpack

from bsp import _call, _job, _native
from bsp._declarations import Lines, Matrix, Records, stored_names
from bsp._errors import InputError
from bsp._loans import Loans, existing, is_path, stored_at
from bsp._options import DeviceOptions, require_known

if TYPE_CHECKING:
    from bsp._peer import Peer

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MASTER = "bsp-python-master"


class Results(list[T]):
    """What each peer's function has returned, in order. It is a list, with three more attributes."""

    __module__ = "bsp"

    outputs: dict[str, Any]
    """Each declared output by its name: an array or a list, or its Path if it has one."""
    counters: dict[str, int]
    """The sums of the peers' counters, with bsp's own under names that start with "bsp."."""
    reports: dict[str, list[Any]]
    """What the peers passed to Peer.report(), by peer and then in order."""


class _Declared:
    """The inputs or the outputs of a job, as the master and as the peers need them."""

    def __init__(self) -> None:
        self.for_master: list[_native.Declaration] = []
        self.for_peers: dict[str, types.SimpleNamespace] = {}
        self.words: dict[str, str] = {}

    def add(self, name: str, declared: object, words: list[str]) -> None:
        kind = "lines" if isinstance(declared, Lines) else "records" if isinstance(declared, Records) else "matrix"
        entry = _native.Declaration(name, getattr(_native.Kind, kind), words)
        if isinstance(declared, Records):
            entry.key, entry.value = stored_names(declared)
        if isinstance(declared, Matrix):
            entry.matrix = _window_for(declared, name)
        self.for_master.append(entry)
        is_vector = entry.matrix.one_dimensional
        self.for_peers[name] = types.SimpleNamespace(kind=kind, key=entry.key, value=entry.value, is_vector=is_vector)
        self.words[name] = words[0]


def _window_for(output: Matrix, name: str) -> _native.Window:
    from bsp._arrays import type_name

    shape = tuple(output.shape) if isinstance(output.shape, tuple | list) else (output.shape,)
    if len(shape) not in (1, 2) or min(shape) < 0:
        raise InputError(f"the output {name!r} cannot have the shape {shape}")
    window = _native.Window(0, shape[0], shape[1] if len(shape) == 2 else 1, type_name(output.dtype))
    window.one_dimensional = len(shape) == 1
    return window


def _declare_inputs(inputs: Mapping[str, object], loans: Loans) -> _Declared:
    declared = _Declared()
    for name, source in inputs.items():
        if not isinstance(source, Lines | Records):
            declared.add(name, None, [loans.matrix(source, name)])
        elif not source.path:
            raise InputError(f"the input {name!r} needs a path")
        else:
            paths: Any = [source.path] if is_path(source.path) else source.path
            declared.add(name, source, [existing(path) for path in paths])
    return declared


def _declare_outputs(outputs: Mapping[str, Matrix | Lines | Records], loans: Loans) -> _Declared:
    declared = _Declared()
    for name, output in outputs.items():
        if not isinstance(output, Matrix | Lines | Records):
            raise TypeError(f"the output {name!r} must be a bsp.Matrix, a bsp.Lines or a bsp.Records")
        declared.add(name, output, [loans.output(output.path, name, ".npy" if isinstance(output, Matrix) else ".rows")])
    return declared


def _contents_of(output: Matrix | Lines | Records, word: str, loans: Loans) -> object:
    if output.path is not None:
        return stored_at(word)
    if isinstance(output, Matrix):
        from bsp._arrays import dtype_named, type_name

        return loans.array(word).view(dtype_named(type_name(output.dtype)))
    from bsp._files import read_records

    keys, values = (
        column if isinstance(column, list) else column.tolist() for column in read_records(loans.path_of(word))
    )
    return values if isinstance(output, Lines) else [*zip(keys, values, strict=True)]


def _planner(
    function: Any, arguments: tuple[object, ...], inputs: _Declared, outputs: _Declared, loans: Loans
) -> Callable[[str], bytes]:
    """Returns a function that makes the plan for the master, given the checksum of the code."""
    code, shared = _call.pickled(function, arguments, loans)
    arrays = [_native.Declaration(word, _native.Kind.matrix, [word]) for word in shared]
    search_path = [str(Path(folder).absolute()) for folder in sys.path]
    call = pickle.dumps((search_path, sys.argv, inputs.for_peers, outputs.for_peers, len(shared), code))
    optimisation = ["-O"] * sys.flags.optimize
    command = [sys.executable, "-P", "-u", *optimisation, str(_job.PACKAGE / "_peer_main.py")]
    # With a seed of its own, each peer would find another hash() for a str, and another order in a set.
    seed = os.environ.get("PYTHONHASHSEED", "")
    environment = {"PYTHONHASHSEED": seed if seed.isdigit() else "0", "PYTHONIOENCODING": "utf-8:backslashreplace"}
    read, written = inputs.for_master + arrays, outputs.for_master
    return lambda checksum: _native.encode_plan(command, environment, checksum, read, written, call)


def run(
    function: Callable[[Peer, *Arguments], T],
    /,
    *arguments: *Arguments,
    inputs: Mapping[str, object] | None = None,
    outputs: Mapping[str, Matrix | Lines | Records] | None = None,
    **options: Unpack[DeviceOptions],
) -> Results[T]:
    """Calls `function(peer, *arguments)` in each of the job's processes, and returns what they return, in order.

    There is a peer for each core unless `peers` is given. The function may be any that cloudpickle can carry. Each peer
    gets a copy of the arguments and of the variables that it uses, except that arrays of numbers from 1 MiB up are
    shared by all and are read-only.

    `inputs` maps names to matrices, which are arrays or paths, or to bsp.Lines or bsp.Records. `outputs` maps names to
    bsp.Matrix, bsp.Lines or bsp.Records. The other keywords are those of bsp.JobOptions, and `backend` and `device`.

    An exception in a peer raises bsp.JobError. If a peer dies, the job starts again from its last checkpoint.
    """
    require_known(options, DeviceOptions, "run")
    if not callable(function):
        raise TypeError(f"run() needs a function, and not {type(function).__name__}")
    keywords: dict[str, Any] = dict(options)
    name = getattr(function, "__name__", "").strip("<>")
    keywords["config"] = {"bsp.job.name": name if name.isidentifier() else "python", **(options.get("config") or {})}
    with Loans() as loans:
        written = _declare_outputs(outputs or {}, loans)
        read = _declare_inputs(inputs or {}, loans)
        call = (function, arguments)
        plan_with = _planner(function, arguments, read, written, loans)
        # The checksum takes a pass over all arguments, so it is left out unless the job keeps its work in a folder.
        job = _job.run_job(
            MASTER, keywords, loans, plan=plan_with(_checksum_of(call) if _job.keeps_work(keywords) else "")
        )
        if "needs a checksum" in job.figures:
            job = _job.run_job(MASTER, keywords, loans, plan=plan_with(_checksum_of(call)))
        results: Results[T] = Results()
        results.counters, results.reports = job.counters, {}
        for _peer, label, value in job.reports():
            (results.reports.setdefault(label, []) if label else results).append(value)
        results.outputs = {
            label: _contents_of(output, written.words[label], loans) for label, output in (outputs or {}).items()
        }
        return results


def _checksum_of(call: object) -> str:
    from bsp._checksum import checksum

    return checksum(call)
