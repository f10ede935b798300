"""Matmul from file to file, with default settings unless a row says otherwise."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from harness import HERE, SUBMIT, Timer, alternate, generated, in_turns, mpirun, printed, run, whole_process
from results import Figure, Row

NUMPY_MATMUL = """
import sys, time, numpy as np
a, b, c = sys.argv[1:]
start = time.perf_counter()
np.save(c, np.load(a, mmap_mode="r") @ np.load(b, mmap_mode="r"))
print(time.perf_counter() - start)
"""
NUMPY = f"NumPy {np.__version__}"
STRASSEN = "--algorithm strassen"
TWO_PEERS = "--peers 2"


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

    def python(self, *program: object, settings: Sequence[str] = (), whole: bool = False) -> Timer:
        """Unless `whole` is set, this is the time that the program prints, which leaves out its start-up."""
        command = ["env", *settings, sys.executable, *program, self.a, self.b, self.reference]
        return (whole_process if whole else printed)(*command, writes=self.reference)

    def error(self) -> float:
        """The largest difference from the other system's C, relative to the largest entry."""
        ours, theirs = np.load(self.c), np.load(self.reference)
        error = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
        assert ours.dtype == theirs.dtype
        assert error < (1e-12 if self.dtype == "f64" else 1e-4)
        return error

    def beside_numpy(self, runs: int, *variants: str, settings: Sequence[str] = ()) -> Iterator[Row | Figure]:
        """Times the job with each of `variants` as its flags."""
        timers = [
            self.python("-c", NUMPY_MATMUL, settings=settings),
            *(self.default(*flags.split()) for flags in variants),
        ]
        numpy, *ours = in_turns(timers, runs)
        error = self.error()
        for flags, seconds in zip(variants, ours, strict=True):
            yield Row(f"{self.name}, `{flags}`" if flags else self.name, ", ".join([NUMPY, *settings]), seconds, numpy)
        if variants[-1] == STRASSEN:
            yield Figure(
                f"Strassen's largest difference from NumPy at {self.name}", f"{error:.0e} of the largest entry"
            )


def square(folder: Path, runs: int) -> Iterator[Row | Figure]:
    small = Product(folder, 1024, 1024, 1024)
    yield from small.beside_numpy(3 * runs, "")
    times = alternate(small.default(), small.python("-c", NUMPY_MATMUL, whole=True), 3 * runs)
    yield Row(small.name, "the same with Python's start-up", *times)
    yield from Product(folder, 4096, 4096, 4096).beside_numpy(runs, "", TWO_PEERS, STRASSEN)


def large(folder: Path, runs: int) -> Iterator[Row | Figure]:
    yield from Product(folder, 8192, 8192, 8192).beside_numpy(min(runs, 3), "", TWO_PEERS, STRASSEN)


def single(folder: Path, runs: int) -> Iterator[Row | Figure]:
    yield from Product(folder, 4096, 4096, 4096, "f32").beside_numpy(runs, "", TWO_PEERS)
    yield from Product(folder, 8192, 8192, 8192, "f32").beside_numpy(min(runs, 3), "", TWO_PEERS)


def tall(folder: Path, runs: int) -> Iterator[Row | Figure]:
    product = Product(folder, 1_000_000, 384, 64, "f32")
    yield from product.beside_numpy(runs, "")
    halves = generated(folder / "halves.npy", 1_000_000, 384, 1, "f16")
    times = alternate(product.default(a=halves), product.default(), runs)
    yield Row("the same from a float16 file", "bsp from float32", *times)


def uneven(folder: Path, runs: int) -> Iterator[Row | Figure]:
    for dtype in ["f64", "f32"]:
        yield from Product(folder, 4099, 4001, 4211, dtype).beside_numpy(runs, "")


def skinny(folder: Path, runs: int) -> Iterator[Row | Figure]:
    for m, k, n in [(200_000, 256, 256), (256, 200_000, 256)]:
        yield from Product(folder, m, k, n).beside_numpy(runs, "")


def avx2(folder: Path, runs: int) -> Iterator[Row | Figure]:
    """Holds both sides to AVX2, as on a processor without AVX-512."""
    for dtype in ["f64", "f32"]:
        product = Product(folder, 4096, 4096, 4096, dtype)
        yield from product.beside_numpy(runs, "-D bsp.cpu.kernel=avx2", settings=["OPENBLAS_CORETYPE=Haswell"])


def distributed(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 4096, 4096, 4096)
    run("mpicc", "-O2", HERE / "pdgemm.c", "-o", folder / "pdgemm", "-lscalapack-openmpi")
    # Debian's OpenBLAS takes some recent processors for old ones, so it is told which kernels suit.
    kernels = "SkylakeX" if "avx512f" in Path("/proc/cpuinfo").read_text() else "Haswell"
    settings = ["-x", "OPENBLAS_NUM_THREADS=1", "-x", f"OPENBLAS_CORETYPE={kernels}"]
    pdgemm = printed(*mpirun(), *settings, folder / "pdgemm", 4096)
    ours, dask, scalapack = in_turns([product.ours(), product.python(HERE / "dask_matmul.py"), pdgemm], min(runs, 5))
    product.error()
    yield Row(f"{product.name}, `{TWO_PEERS}`", "Dask, on 2 workers that are running", ours, dask)
    yield Row(f"{product.name}, `{TWO_PEERS}`", "ScaLAPACK's pdgemm, in memory", ours, scalapack)


def overheads(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 4096, 4096, 4096)
    recording = product.ours("--report", folder / "report.html", "--trace", folder / "trace.json")
    plain, kept, recorded = in_turns(
        [product.ours(), product.ours("--checkpoint-dir", folder / "kept"), recording], runs
    )
    yield Row("the same with `--checkpoint-dir`", "without", kept, plain)
    yield Row("the same with `--report` and `--trace`", "without", recorded, plain)


def bounded(folder: Path, runs: int) -> Iterator[Row]:
    product = Product(folder, 8192, 8192, 8192)
    report = folder / "report.json"
    times = alternate(product.ours("--memory", "256M", "--report", report), product.ours(), min(runs, 2))
    peak = json.loads(report.read_text())["counters"]["bsp.memory.peak"]
    yield Row(f"f64, n=8192, `--memory 256M`, with a peak of {peak >> 20} MiB", "without", *times)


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
