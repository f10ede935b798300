"""The Python package, with default settings unless a row says otherwise."""

import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, alternate, flushed, in_process, in_turns, mpirun, printed, whole_process
from linear_algebra import blobs, mixed_columns, normal, saved
from results import Figure, Row, shown


def importing(_folder: Path, runs: int) -> Iterator[Figure]:
    for statement, work in [
        ("import bsp", "`import bsp`"),
        ("from bsp import *", "`from bsp import *`, which loads all"),
    ]:
        code = f"import numpy, time; start = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
        yield Figure(f"{work}, after NumPy", shown(in_turns([printed(sys.executable, "-c", code)], 2 * runs)[0]))


def product(_folder: Path, runs: int) -> Iterator[Row]:
    """Each side has a process of its own, because OpenBLAS's threads spin for a while after a product."""
    for dtype in ["float32", "float64"]:
        code = (
            f"import bsp, numpy, time; a, b = numpy.random.default_rng(0).standard_normal((2, 4096, 4096), '{dtype}')\n"
            "for _ in range(2): start = time.perf_counter(); c = {}; seconds = time.perf_counter() - start; del c\n"
            "print(seconds)"
        )
        ours, theirs = (printed(sys.executable, "-c", code.format(call)) for call in ["bsp.matmul(a, b)", "a @ b"])
        yield Row(f"`bsp.matmul` of arrays, n=4096, {dtype}, checked", "`a @ b`", *alternate(ours, theirs, runs))


def arrays(folder: Path, runs: int) -> Iterator[Row]:
    """The data are those of the section on linear algebra. The job on files writes its largest result to one."""
    import bsp

    queries = normal(10_000, 384, 1)
    jobs: list[tuple[str, Callable[[], Any], Callable[..., object], str]] = [
        ("`bsp.knn`", lambda: normal(200_000, 384), functools.partial(bsp.knn, k=10, queries=queries), "out"),
        ("`bsp.kmeans`", blobs, functools.partial(bsp.kmeans, k=256, iterations=20), "labels"),
        ("`bsp.pca`", mixed_columns, functools.partial(bsp.pca, k=64), "out"),
    ]
    for name, make, job, keyword in jobs:
        array = make()
        shared = bsp.empty(array.shape, array.dtype)
        np.copyto(shared, array)
        result = folder / "result.npy"
        on_files = functools.partial(job, saved(folder / "x.npy", array), **{keyword: result})
        timers = [in_process(functools.partial(job, array)), in_process(functools.partial(job, shared))]
        copied, in_place, files = in_turns([*timers, flushed(in_process(on_files), result)], min(runs, 5))
        yield Row(f"{name} of an array of {array.shape[0]:,} x {array.shape[1]}", "itself on files", copied, files)
        yield Row("the same from `bsp.empty`", "itself on files", in_place, files)


def empty_app(_folder: Path, runs: int) -> Iterator[Row]:
    ours = "from bsp import run", "run(lambda peer: None, peers=2)"
    command = whole_process(sys.executable, "-c", "; ".join(ours))
    mpi = whole_process(*mpirun(), sys.executable, "-c", "from mpi4py import MPI")
    yield Row("a script with an empty `bsp.run` on 2 peers", "`mpirun` with mpi4py", *alternate(command, mpi, runs))
    dask = (
        "from distributed import Client, LocalCluster",
        "with LocalCluster(n_workers=2, dashboard_address=None) as cluster, Client(cluster) as client: client.run(int)",
    )
    timed = "import time\n{}\nstart = time.perf_counter()\n{}\nprint(time.perf_counter() - start)"
    own, theirs = (printed(sys.executable, "-c", timed.format(*lines)) for lines in (ours, dask))
    yield Row("the call alone, after the imports of both", "a Dask LocalCluster", *alternate(own, theirs, runs))


def apps(_folder: Path, runs: int) -> Iterator[Row]:
    program = [sys.executable, HERE / "python_apps.py"]
    for work, beside, words in [
        (
            'a superstep with a small dict for each of 2 peers, `transport="shm"`',
            "mpi4py's `alltoall`",
            ["object", "shm"],
        ),
        ("`all_reduce` of 64 MiB into `out`", "mpi4py's `Allreduce`", ["sum"]),
        ("a step of the heat equation, 4096 x 4096", "the same NumPy code on mpi4py", ["heat"]),
    ]:
        ours, theirs = printed(*program, "bsp", *words), printed(*mpirun(), *program, "mpi", words[0])
        yield Row(work, beside, *alternate(ours, theirs, runs))
