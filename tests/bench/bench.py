"""Runs bsp beside other systems on the same cores, and prints medians, their spread and their ratios.

Keep the machine otherwise idle.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import chart
import collectives
import cpu_kernels
import graphs
import linear_algebra
import network
import products
import python_package
import reading
import runtime
import sorting
import stores
from harness import BUILD, processor
from results import Figure, Row, write_section

Group = Callable[[Path, int], Iterator[Row | Figure]]

# Each of these is a section of docs/performance.md.
SECTIONS: dict[str, list[Group]] = {
    "products": [
        products.square,
        products.large,
        products.single,
        products.tall,
        products.uneven,
        products.skinny,
        products.avx2,
    ],
    "kernels": [cpu_kernels.alone],
    "rivals": [products.distributed, products.overheads, products.bounded, products.capped],
    "linalg": [
        linear_algebra.neighbours,
        linear_algebra.embeddings,
        linear_algebra.hard,
        linear_algebra.clusters,
        linear_algebra.components,
        linear_algebra.fits,
    ],
    "runtime": [runtime.supersteps, runtime.messages, runtime.start, runtime.peers, runtime.restart],
    "collectives": [collectives.numbers, collectives.sums, collectives.moves],
    "python": [
        python_package.importing,
        python_package.product,
        python_package.arrays,
        python_package.empty_app,
        python_package.apps,
    ],
    "network": [network.shaped],
    "reading": [reading.binary, reading.text, reading.growth],
    "stores": [stores.containers, stores.bucket, stores.one_pass],
    "sorting": [sorting.sort, sorting.budgets],
    "graphs": [
        graphs.algorithms,
        graphs.on_a_grid,
        graphs.plain_loops,
        graphs.eight_peers,
        graphs.loading,
        graphs.libraries,
        graphs.scales,
    ],
}
CHOICES = SECTIONS | {group.__name__: [group] for groups in SECTIONS.values() for group in groups}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    listed = "; ".join(f"{name} ({', '.join(group.__name__ for group in groups)})" for name, groups in SECTIONS.items())
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"a section or a group in it: {listed}. By default, all"
    )
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each system; the longest rows take fewer")
    parser.add_argument("--cores", type=int, default=2, help="the number of cores that both sides are held to")
    parser.add_argument("--dir", type=Path, default=BUILD, help="where the files go")
    parser.add_argument("--write", action="store_true", help="put the sections into docs/performance.md and its chart")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SECTIONS if arguments.write else CHOICES):
        parser.error(f"there is no {'section' if arguments.write else 'benchmark'} called {unknown.pop()}")
    if not 2 <= arguments.cores <= len(os.sched_getaffinity(0)):
        parser.error("--cores must be at least 2, and at most the number that this process may use")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    # These would hold one side to other kernels or fewer threads than it would choose for itself.
    for setting in ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"]:
        os.environ.pop(setting, None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    sys.path.insert(0, str(BUILD / "python"))
    os.environ["PYTHONPATH"] = sys.path[0]
    print(f"On {processor()}\n\n{Row.HEADER}")
    for name in arguments.names or SECTIONS:
        results = []
        for group in CHOICES[name]:
            with tempfile.TemporaryDirectory(dir=arguments.dir) as folder:
                os.environ["XDG_STATE_HOME"] = folder  # Keeps these jobs out of the user's list.
                for result in group(Path(folder), arguments.runs):
                    print(result, flush=True)
                    results.append(result)
        if arguments.write:
            write_section(name, processor(), results)
    if arguments.write:
        chart.draw()


if __name__ == "__main__":
    main()
