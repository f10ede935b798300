"""Runs bsp beside other systems, and prints medians and their ratios. Keep the machine otherwise idle."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import reading
from harness import BSP, BUILD, SUBMIT, Row, alternate, run, whole_process

NUMPY_MATMUL = """
import sys, numpy as np
a, b, c = sys.argv[1:]
np.save(c, np.load(a, mmap_mode="r") @ np.load(b, mmap_mode="r"))
"""


def matmul(folder: Path, runs: int) -> Iterator[Row]:
    a, b, ours, theirs = (folder / f"{name}.npy" for name in ["a", "b", "ours", "theirs"])
    for size, target in [(1024, 0.70), (4096, 1.10)]:
        run(BSP, "generate", a, "--size", size, "--seed", 1)
        run(BSP, "generate", b, "--size", size, "--seed", 2)
        times = alternate(
            whole_process(SUBMIT, "matmul", "-a", a, "-b", b, "-o", ours, "--peers", 2, writes=ours),
            whole_process(sys.executable, "-c", NUMPY_MATMUL, a, b, theirs, writes=theirs),
            runs,
        )
        np.testing.assert_allclose(np.load(ours), np.load(theirs), rtol=0, atol=1e-10)
        yield Row(f"matmul, file to file, n={size}", f"NumPy {np.__version__}", *times, target)


def messages(_folder: Path, runs: int) -> Iterator[Row]:
    lines = [
        line.split()
        for line in run(BUILD / "tests/bench/bench_messages", "--peers", 2, "--runs", runs + 1).splitlines()
    ]
    single, packed = ([float(seconds) for way, seconds, _ in lines[2:] if way == name] for name in ["single", "packed"])
    allocations = max(int(count) for way, _, count in lines if way == "single")
    yield Row(
        f"10 million 8-byte messages each way ({allocations} allocations)",
        "one vector, packed by hand",
        single,
        packed,
        3,
    )


def start(folder: Path, runs: int) -> Iterator[Row]:
    run("mpicc", "-O2", Path(__file__).with_name("empty_mpi.c"), "-o", folder / "empty_mpi")
    mpirun = ["mpirun", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
    times = alternate(
        whole_process(SUBMIT, BUILD / "tests/bench/bench_empty", "--peers", 2),
        whole_process(*mpirun, "-np", 2, folder / "empty_mpi"),
        runs,
    )
    yield Row("an empty job, start to exit", "mpirun -np 2", *times, 0.15)


BENCHMARKS: dict[str, Callable[[Path, int], Iterator[Row]]] = {
    "matmul": matmul,
    "messages": messages,
    "start": start,
    "binary": reading.binary,
    "text": reading.text,
    "growth": reading.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument("--runs", type=int, default=11, help="timed runs of each system")
    parser.add_argument("--dir", type=Path, default=BUILD, help="where the files go")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark called {unknown.pop()}")
    print(Row.HEADER)
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(dir=arguments.dir) as folder:
            for row in BENCHMARKS[name](Path(folder), arguments.runs):
                print(row, flush=True)


if __name__ == "__main__":
    main()
