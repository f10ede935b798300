"""Reading cached files. bsp is timed as a whole process, and the other side without its start-up."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
import scipy.io
import scipy.sparse
from harness import (
    BSP,
    BUILD,
    HERE,
    SUBMIT,
    Timer,
    alternate,
    generated,
    in_process,
    peak_memory,
    printed,
    whole_process,
)
from results import Row


def binary(folder: Path, runs: int) -> Iterator[Row]:
    rows = generated(folder / "m.rows", 8192, 8192)
    scan = BUILD / "tests/bench/bench_scan"
    times = alternate(printed(scan, "checked", rows), printed(scan, "bare", rows), runs)
    yield Row("a scan of 512 MiB of `.rows`, with checksums", "a bare mmap scan", *times)

    seq = generated(folder / "m.seq", 4096, 4096)
    java = ["java", "-cp", str(Path(pyspark.__file__).parent / "jars/*"), str(HERE.parent / "hadoop/SeqRead.java")]
    with subprocess.Popen([*java, str(seq)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:

        def hadoop() -> float:
            assert reader.stdin and reader.stdout
            print(file=reader.stdin, flush=True)
            return float(reader.stdout.readline())

        times = alternate(whole_process(BSP, "info", seq), hadoop, runs)
    yield Row("a plain SequenceFile, n=4096", "Hadoop's reader", *times)

    def matmul(kind: str) -> Timer:
        a, b = (generated(folder / f"{seed}.{kind}", 4096, 4096, seed) for seed in [1, 2])
        c = folder / "c.rows"
        return whole_process(SUBMIT, "matmul", "-a", a, "-b", b, "-o", c, "--peers", 2, writes=c)

    yield Row("matmul from `.seq`, n=4096", "the same from `.rows`", *alternate(matmul("seq"), matmul("rows"), runs))


def text(folder: Path, runs: int) -> Iterator[Row]:
    csv = generated(folder / "m.csv", 5000, 1000)
    times = alternate(whole_process(BSP, "info", csv), in_process(lambda: pd.read_csv(csv, header=None)), runs)
    yield Row("CSV, 5 million values", f"pandas {pd.__version__}", *times)

    mtx = folder / "m.mtx"
    dense = np.random.default_rng(1).standard_normal((2000, 2000))
    for kind, matrix in [("array", dense), ("coordinate", scipy.sparse.coo_array(np.where(dense > 0, dense, 0)))]:
        scipy.io.mmwrite(mtx, matrix)
        times = alternate(whole_process(BSP, "info", mtx), in_process(lambda: scipy.io.mmread(mtx)), runs)
        yield Row(f"Matrix Market {kind}, n=2000", f"SciPy {scipy.__version__}", *times)


def growth(folder: Path, runs: int) -> Iterator[Row]:
    for kind in ["seq", "csv", "mtx"]:
        large, small = (generated(folder / f"{rows}.{kind}", rows, 1000) for rows in [20_000, 2000])
        times = alternate(whole_process(BSP, "info", large), whole_process(BSP, "info", small), runs)
        memory = peak_memory(BSP, "info", large) / peak_memory(BSP, "info", small)
        yield Row(f"`.{kind}`, 20 million values ({memory:.1f} times the memory)", "a tenth of them", *times)
