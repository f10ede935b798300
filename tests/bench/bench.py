"""Runs bsp beside other systems, and prints medians and their ratios. Keep the machine otherwise idle."""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cpu_kernels
import graphs
import products
import reading
import runtime
import sorting
from harness import BUILD, Figure, Row, processor

Benchmark = Callable[[Path, int], Iterator[Row | Figure]]

ALL: list[Benchmark] = [products.matmul, products.large, products.single, products.tall, products.uneven, products.avx2]
ALL += [cpu_kernels.kernels, products.skinny, products.rivals]
ALL += [products.overheads, products.bounded, products.capped]
ALL += [runtime.start, runtime.messages, runtime.supersteps, runtime.peers, runtime.restart]
ALL += [reading.binary, reading.text, reading.growth]
ALL += [sorting.sort, sorting.budgets]
ALL += [graphs.iterations, graphs.libraries, graphs.scales]
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in ALL}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each system; the longest rows take fewer")
    parser.add_argument("--dir", type=Path, default=BUILD, help="where the files go")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark called {unknown.pop()}")
    # These two would hold OpenBLAS, and so NumPy, to other kernels than the best that it has for this processor.
    for setting in ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]:
        os.environ.pop(setting, None)
    print(f"On {processor()}\n\n{Row.HEADER}")
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(dir=arguments.dir) as folder:
            os.environ["XDG_STATE_HOME"] = folder  # Keeps these jobs out of the user's list.
            for row in BENCHMARKS[name](Path(folder), arguments.runs):
                print(row, flush=True)


if __name__ == "__main__":
    main()
