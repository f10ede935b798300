"""Matmul from file to file, with default settings unless a row says otherwise."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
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
STRASSEN = "--algorithm strassen"


class Product:
    def __init__(self, folder: Path, m: int, k: int, n: int, dtype: str = "f64") -> None:
        self.a, self.b = generated(folder / "a.npy", m, k, 1, dtype), generated(folder / "b.npy", k, n, 2, dtype)
        self.c, self.reference = folder / "c.npy", folder / "reference.npy"
        self.dtype = dtype
        self.name = f"{dtype}, n={n}" if m == k == n else f"{dtype}, {m} x {k} by {k} x {n}"

    def default(self, *flags: object, a: Path | None = None) -> Timer:
        typed = [] if self.dtype == "f64" else ["--dtype", self.dtype]
        return whole_process(
            SUBMIT, "matmul", "-a", a or self.a, "-b", self.b, "-o", self.c, *typed, *flags, writes=self.c
        )

    def ours(self, *flags: object) -> Timer:
        return self.default("--peers", 2, *flags)

    def python(self, *program: object, settings: Sequence[str] = ()) -> Timer:
        command = ["env", *settings, sys.executable, *program, self.a, self.b, self.reference]
        return whole_process(*command, writes=self.reference)

    def error(self) -> float:
        """The largest difference from the other system's C, relative to the largest entry."""
        ours, theirs = np.load(self.c), np.load(self.reference)
        error = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
        assert ours.dtype == theirs.dtype
        assert error < (1e-12 if self.dtype == "f64" else 1e-4)
        return error

    def beside_numpy(
        self, runs: int, targets: dict[str, float], settings: Sequence[str] = ()
    ) -> Iterator[Row | Figure]:
        """Times the job with each key of `targets` as its flags, with the default peers and with two."""
        jobs = [
            (f"{flags} {peers}".split(), target) for flags, target in targets.items() for peers in ["", "--peers 2"]
        ]
        timers = [self.python("-c", NUMPY_MATMUL, settings=settings), *(self.default(*flags) for flags, _ in jobs)]
        numpy, *ours = in_turns(timers, runs)
        error = self.error()
        for (flags, target), seconds in zip(jobs, ours, strict=True):
            work = f"{self.name}, `{' '.join(flags)}`" if flags else self.name
            yield Row(work, " ".join([NUMPY, *settings]), seconds, numpy, target)
        yield Figure("the last one's largest difference, relative to the largest entry", f"{error:.0e}")


def matmul(folder: Path, runs: int) -> Iterator[Row | Figure]:
    yield from Product(folder, 1024, 1024, 1024).beside_numpy(3 * runs, {"": 0.35})
    yield from Product(folder, 4096, 4096, 4096).beside_numpy(runs, {"": 0.85, STRASSEN: 0.78})


def large(folder: Path, runs: int) -> Iterator[Row | Figure]:
    yield from Product(folder, 8192, 8192, 8192).beside_numpy(min(runs, 3), {"": 0.90, STRASSEN: 0.68})


def single(folder: Path, runs: int) -> Iterator[Row | Figure]:
    yield from Product(folder, 4096, 4096, 4096, "f32").beside_numpy(runs, {"": 0.90})
    yield from Product(folder, 8192, 8192, 8192, "f32").beside_numpy(min(runs, 3), {"": 0.90})


def tall(folder: Path, runs: int) -> Iterator[Row | Figure]:
    product = Product(folder, 1_000_000, 384, 64, "f32")
    yield from product.beside_numpy(runs, {"": 0.90})
    halves = generated(folder / "halves.npy", 1_000_000, 384, 1, "f16")
    for flags in [[], ["--peers", "2"]]:
        times = alternate(product.default(*flags, a=halves), product.default(*flags), runs)
        yield Row(" ".join(["the same from a float16 file", *flags]), "from float32", *times, 1)


def uneven(folder: Path, runs: int) -> Iterator[Row | Figure]:
    for dtype, target in [("f64", 0.85), ("f32", 0.90)]:
        yield from Product(folder, 4099, 4001, 4211, dtype).beside_numpy(runs, {"": target})


def avx2(folder: Path, runs: int) -> Iterator[Row | Figure]:
    """Holds both sides to AVX2, as on a processor without AVX-512."""
    for dtype, target in [("f64", 0.85), ("f32", 0.90)]:
        product = Product(folder, 4096, 4096, 4096, dtype)
        yield from product.beside_numpy(runs, {"-D bsp.cpu.kernel=avx2": target}, ["OPENBLAS_CORETYPE=Haswell"])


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
