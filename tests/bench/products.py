"""Matmul from file to file, with default settings unless a row says otherwise."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import (
    HERE,
    MPIRUN,
    SUBMIT,
    Figure,
    Row,
    Timer,
    alternate,
    generated,
    in_turns,
    printed,
    run,
    whole_process,
)

NUMPY_MATMUL = """
import sys, numpy as np
a, b, c = sys.argv[1:]
np.save(c, np.load(a, mmap_mode="r") @ np.load(b, mmap_mode="r"))
"""
NUMPY = f"NumPy {np.__version__}"


class Product:
    def __init__(self, folder: Path, m: int, k: int, n: int) -> None:
        self.a, self.b = generated(folder / "a.npy", m, k, seed=1), generated(folder / "b.npy", k, n, seed=2)
        self.c, self.reference = folder / "c.npy", folder / "reference.npy"

    def ours(self, *flags: object) -> Timer:
        return whole_process(
            SUBMIT, "matmul", "-a", self.a, "-b", self.b, "-o", self.c, "--peers", 2, *flags, writes=self.c
        )

    def python(self, *program: object) -> Timer:
        return whole_process(sys.executable, *program, self.a, self.b, self.reference, writes=self.reference)

    def error(self) -> float:
        """The largest difference from the other system's C, relative to the largest entry."""
        ours, theirs = np.load(self.c), np.load(self.reference)
        error = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
        assert error < 1e-12
        return error


def square(folder: Path, runs: int, size: int, classic_target: float, strassen_target: float) -> Iterator[Row]:
    product = Product(folder, size, size, size)
    timers = [product.python("-c", NUMPY_MATMUL), product.ours(), product.ours("--algorithm", "strassen")]
    numpy, classic, strassen = in_turns(timers, runs)
    yield Row(f"matmul, n={size}", NUMPY, classic, numpy, classic_target)
    yield Row(f"the same with Strassen (error {product.error():.0e})", NUMPY, strassen, numpy, strassen_target)


def matmul(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 1024, 1024, 1024)
    yield Row("matmul, n=1024", NUMPY, *alternate(product.ours(), product.python("-c", NUMPY_MATMUL), runs), 0.45)
    product.error()
    yield from square(folder, runs, 4096, 0.92, 0.82)


def large(folder: Path, runs: int) -> Iterator[Row]:
    yield from square(folder, min(runs, 3), 8192, 0.95, 0.75)


def skinny(folder: Path, runs: int) -> Iterator[Row]:
    for m, k, n in [(200_000, 256, 256), (256, 200_000, 256)]:
        product = Product(folder, m, k, n)
        copy = whole_process(
            "dd",
            f"if={product.reference}",
            f"of={folder / 'copy'}",
            "bs=4M",
            "conv=fsync",
            "status=none",
            writes=folder / "copy",
        )
        numpy, ours, copying = in_turns([product.python("-c", NUMPY_MATMUL), product.ours(), copy], runs)
        product.error()
        beside, theirs = max(
            [(NUMPY, numpy), ("a durable copy of C", copying)], key=lambda pair: float(np.median(pair[1]))
        )
        yield Row(f"matmul, {m} x {k} by {k} x {n}", beside, ours, theirs, 1)


def rivals(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 4096, 4096, 4096)
    run("mpicc", "-O2", HERE / "pdgemm.c", "-o", folder / "pdgemm", "-lscalapack-openmpi")
    pdgemm = printed(*MPIRUN, "-x", "OPENBLAS_NUM_THREADS=1", folder / "pdgemm", 4096)
    ours, dask, scalapack = in_turns([product.ours(), product.python(HERE / "dask_matmul.py"), pdgemm], min(runs, 5))
    product.error()
    yield Row("matmul, n=4096", "Dask, 2 workers", ours, dask, 0.45)
    yield Row("matmul, n=4096", "ScaLAPACK's pdgemm, in memory", ours, scalapack, 0.70)


def overheads(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 4096, 4096, 4096)
    recording = product.ours("--report", folder / "report.html", "--trace", folder / "trace.json")
    plain, kept, recorded = in_turns(
        [product.ours(), product.ours("--checkpoint-dir", folder / "kept"), recording], runs
    )
    yield Row("matmul, n=4096, with `--checkpoint-dir`", "without", kept, plain, 1.05)
    yield Row("matmul, n=4096, with `--report` and `--trace`", "without", recorded, plain, 1.02)


def bounded(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 8192, 8192, 8192)
    report = folder / "report.json"
    times = alternate(product.ours("--memory", "256M", "--report", report), product.ours(), min(runs, 2))
    peak = json.loads(report.read_text())["counters"]["bsp.memory.peak"]
    yield Row(f"matmul, n=8192, with `--memory 256M` (peak {peak >> 20}M)", "without", *times, 1.15)


def capped(folder: Path, _runs: int) -> Iterator[Figure]:
    """Runs in a cgroup whose limit also covers the page cache."""
    cap = 256 << 20
    version_1 = Path("/sys/fs/cgroup/memory")
    group = (version_1 if version_1.exists() else version_1.parent) / f"bsp-bench-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        yield Figure("matmul under a hard cap of 256 MiB", f"skipped: {error.strerror}")
        return
    try:
        (group / ("memory.limit_in_bytes" if version_1.exists() else "memory.max")).write_text(str(cap))
        product = Product(folder, 2048, 32768, 2048)
        for path in [product.a, product.b]:
            run("dd", f"if={path}", "iflag=nocache", "count=0", "status=none")
        enter = ["sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "-"]
        seconds = whole_process(
            *enter, SUBMIT, "matmul", "-a", product.a, "-b", product.b, "-o", product.c, "--peers", 2
        )()
        yield Figure("matmul of 1 GiB of inputs under a hard cap of 256 MiB", f"verified in {seconds:.3g} s")
    finally:
        group.rmdir()
