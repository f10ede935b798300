"""The CPU kernels alone, in memory and on all cores."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, run
from results import Row

SIZE = 4096
# OpenBLAS is given its best kernels for the same instructions.
OPENBLAS_KERNELS = {"avx512": "SkylakeX", "avx2": "Haswell"}


def alone(_folder: Path, runs: int) -> Iterator[Row]:
    has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
    threads = len(os.sched_getaffinity(0))
    for kernel in ["avx512", "avx2"] if has_avx512 else ["avx2"]:
        for dtype in ["f64", "f32"]:
            program = ["env", f"OPENBLAS_CORETYPE={OPENBLAS_KERNELS[kernel]}", BUILD / "tests/bench/bench_cpu_gemm"]
            library, *lines = run(*program, kernel, dtype, SIZE, SIZE, SIZE, threads, runs).splitlines()
            ours, openblas, peak = ([float(line.split()[column]) for line in lines] for column in range(3))
            work = f"the {kernel} kernel, {dtype}, n={SIZE}"
            yield Row(work, library, ours, openblas)
            yield Row(work, "as many bare FMA instructions", ours, peak)
